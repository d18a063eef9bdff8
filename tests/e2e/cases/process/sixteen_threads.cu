// Correct: 16 threads allocate, copy, launch and free at once.
#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>
__global__ void add(int *v, int amount) { v[threadIdx.x] += amount; }
int main() {
    std::atomic<int> wrong{0};
    std::vector<std::thread> threads;
    for (int t = 0; t < 16; t++) threads.emplace_back([&wrong, t] {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        for (int round = 0; round < 100; round++) {
            std::vector<int> v(64, round);
            int *d_v;
            cudaMalloc(&d_v, 256);
            cudaMemcpy(d_v, v.data(), 256, cudaMemcpyHostToDevice);
            add<<<1, 64, 0, stream>>>(d_v, t);
            cudaMemcpy(v.data(), d_v, 256, cudaMemcpyDeviceToHost);
            wrong += cudaFree(d_v) != cudaSuccess || v[63] != round + t;
        }
        cudaStreamDestroy(stream);
    });
    for (std::thread &thread : threads) thread.join();
    puts(wrong == 0 ? "ok" : "wrong");
}
