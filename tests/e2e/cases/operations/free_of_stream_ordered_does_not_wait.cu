// cudaFree of idle stream-ordered memory does not wait for the device, so the host may call it while a kernel
// waits for a signal that comes only afterwards. The kernel gives up after about a second.
// devices: gpu
#include <cstdio>
__global__ void await(const volatile int *signal, int *seen) {
    for (int tries = 0; tries < 1000 && *signal == 0; tries++) __nanosleep(1000000);
    *seen = *signal;
}
int main() {
    int *signal, *d_seen, *scratch, seen = 0;
    cudaStream_t waiter, other;
    cudaStreamCreateWithFlags(&waiter, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaHostAlloc(&signal, sizeof(int), cudaHostAllocMapped);
    *signal = 0;
    cudaMalloc(&d_seen, sizeof seen);
    cudaMallocAsync(&scratch, 256, other);
    cudaMemsetAsync(scratch, 0, 256, other);
    cudaStreamSynchronize(other);

    await<<<1, 1, 0, waiter>>>(signal, d_seen);
    bool good = cudaFree(scratch) == cudaSuccess;
    *(volatile int *)signal = 1;
    cudaStreamSynchronize(waiter);

    cudaMemcpy(&seen, d_seen, sizeof seen, cudaMemcpyDeviceToHost);
    cudaFree(d_seen);
    cudaFreeHost(signal);
    cudaStreamDestroy(waiter);
    cudaStreamDestroy(other);
    good &= seen == 1;
    puts(good ? "ok" : "wrong");
    return !good;
}
