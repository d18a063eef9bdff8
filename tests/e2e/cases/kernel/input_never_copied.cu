// One of the two inputs is allocated on the device but never copied there.
// devices: cpu
#include <cstdio>
#include <vector>

__global__ void momentum(const float *mass, const float *speed, float *result, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float m = mass[i];
    float v = speed[i];  // expect: uninitialized-read
    result[i] = m * v;
}

int main() {
    const int n = 1500;
    const size_t bytes = n * sizeof(float);
    std::vector<float> mass(n), speed(n), result(n);
    for (int i = 0; i < n; i++) {
        mass[i] = 1 + i % 5;
        speed[i] = 2 + i % 13;
    }
    float *d_mass, *d_speed, *d_result;
    cudaMalloc(&d_mass, bytes);
    cudaMalloc(&d_speed, bytes);
    cudaMalloc(&d_result, bytes);
    cudaMemcpy(d_mass, mass.data(), bytes, cudaMemcpyHostToDevice);
#ifdef FIXED
    cudaMemcpy(d_speed, speed.data(), bytes, cudaMemcpyHostToDevice);
#endif

    momentum<<<(n + 255) / 256, 256>>>(d_mass, d_speed, d_result, n);

    bool good = cudaMemcpy(result.data(), d_result, bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
    for (int i = 0; i < n; i++) good = good && result[i] == mass[i] * speed[i];
    cudaFree(d_mass);
    cudaFree(d_speed);
    cudaFree(d_result);
    puts(good ? "ok" : "wrong result");
    return good ? 0 : 1;
}
