// A spin lock guards a plain counter, but no fence ties the counter to the lock, so a holder may see an old value.
// devices: cpu
#include <cstdio>
__device__ int lock;
__global__ void count(int *counter) {
    for (int round = 0; round < 20; round++) {
        while (atomicCAS(&lock, 0, 1) != 0) {}
#ifdef FIXED
        __threadfence();
#endif
        *counter += 1; // expect: data-race warning
#ifdef FIXED
        __threadfence();
#endif
        atomicExch(&lock, 0);
    }
}
int main() {
    int counter = 0, *d_counter;
    cudaMalloc(&d_counter, sizeof counter);
    cudaMemset(d_counter, 0, sizeof counter);
    count<<<200, 1>>>(d_counter);
    cudaMemcpy(&counter, d_counter, sizeof counter, cudaMemcpyDeviceToHost);
    cudaFree(d_counter);
    bool good = counter == 200 * 20;
    puts(good ? "ok" : "wrong");
    return !good;
}
