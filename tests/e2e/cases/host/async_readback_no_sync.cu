// The target of an asynchronous download is read before the stream is synchronised.
// devices: cpu
#include <cstdio>
__global__ void count_primes(int *count, int below) {
    int found = 0;
    for (int c = 2 + threadIdx.x; c < below; c += blockDim.x) {
        int d = 2;
        while (d * d <= c && c % d) d++;
        found += d * d > c;
    }
    atomicAdd(count, found);
}
int main() {
    cudaStream_t s;
    int *count, *d_count;
    cudaStreamCreate(&s);
    cudaMallocHost(&count, sizeof(int));
    cudaMalloc(&d_count, sizeof(int));
    *count = 0;
    cudaMemsetAsync(d_count, 0, sizeof(int), s);
    count_primes<<<1, 32, 0, s>>>(d_count, 10000);
    cudaMemcpyAsync(count, d_count, sizeof(int), cudaMemcpyDeviceToHost, s);
#ifdef FIXED
    cudaStreamSynchronize(s);
#endif
    int primes = *count; // expect: missing-sync
    cudaDeviceSynchronize();
    cudaFree(d_count);
    cudaFreeHost(count);
    cudaStreamDestroy(s);
    bool good = primes == 1229;
    puts(good ? "ok" : "wrong");
    return !good;
}
