// The host relies on cudaFree to wait for a kernel, but for stream-ordered memory it waits for nothing.
#include <cstdio>
__global__ void number(int *v) { v[threadIdx.x] = threadIdx.x; }
int main() {
    const int n = 64;
    int *v, *spare;
    cudaStream_t s;
    cudaStreamCreate(&s);
    cudaMallocManaged(&v, n * sizeof(int));
    cudaMallocAsync(&spare, n * sizeof(int), s);
    number<<<1, n, 0, s>>>(spare);
    cudaStreamSynchronize(s);
    number<<<1, n, 0, s>>>(v);
    cudaFree(spare);
#ifdef FIXED
    cudaStreamSynchronize(s);
#endif
    bool good = true;
    for (int i = 0; i < n; i++) good &= v[i] == i; // expect: missing-sync
    cudaFree(v);
    cudaStreamDestroy(s);
    puts(good ? "ok" : "wrong");
    return !good;
}
