// The rod is never uploaded, so everything but the two ends the kernel sets comes back unwritten.
// devices: cpu
// status: 1
#include <cstdio>
#include <vector>
__global__ void fix_ends(float *rod, int n) {
    rod[0] = 100.0f;
    rod[n - 1] = 5.0f;
}
int main() {
    const int n = 1000;
    std::vector<float> rod(n, 20.0f);
    float *d_rod;
    cudaMalloc(&d_rod, n * sizeof(float));
#ifdef FIXED
    cudaMemcpy(d_rod, rod.data(), n * sizeof(float), cudaMemcpyHostToDevice);
#endif
    fix_ends<<<1, 1>>>(d_rod, n);
    cudaMemcpy(rod.data(), d_rod, n * sizeof(float), cudaMemcpyDeviceToHost); // expect: uninitialized-read warning
    cudaFree(d_rod);
    bool good = rod[0] == 100.0f && rod[n - 1] == 5.0f;
    for (int i = 1; i < n - 1; i++) good &= rod[i] == 20.0f;
    puts(good ? "ok" : "wrong");
    return !good;
}
