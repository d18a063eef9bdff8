// The host searches a managed array while the kernel that fills it may still be running.
// devices: cpu
#include <cstdio>
__global__ void collatz(int *steps) {
    int count = 0;
    for (long x = threadIdx.x + 1; x != 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
    steps[threadIdx.x] = count;
}
int main() {
    const int n = 100;
    int *steps;
    cudaMallocManaged(&steps, n * sizeof(int));
    for (int i = 0; i < n; i++) steps[i] = 0;
    collatz<<<1, n>>>(steps);
#ifdef FIXED
    cudaDeviceSynchronize();
#endif
    int longest = 0;
    for (int i = 0; i < n; i++) {
        int s = steps[i]; // expect: missing-sync
        if (s > longest) longest = s;
    }
    cudaDeviceSynchronize();
    cudaFree(steps);
    bool good = longest == 118;
    puts(good ? "ok" : "wrong");
    return !good;
}
