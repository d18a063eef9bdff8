// A prefetch in a blocking stream follows a kernel in the legacy stream, so waiting for that stream waits for both.
// toolkit: 13
#include <cstdio>
__global__ void number(int *v) { v[threadIdx.x] = threadIdx.x; }
int main() {
    const int n = 256;
    int *v;
    cudaStream_t s;
    cudaStreamCreate(&s);
    cudaMallocManaged(&v, n * sizeof(int));
    number<<<1, n>>>(v);
    const cudaMemLocation host = {cudaMemLocationTypeHost, 0};
    bool good = cudaMemPrefetchAsync(v, n * sizeof(int), host, 0, s) == cudaSuccess;
    cudaStreamSynchronize(s);
    for (int i = 0; i < n; i++) good &= v[i] == i;
    cudaFree(v);
    cudaStreamDestroy(s);
    puts(good ? "ok" : "wrong");
    return !good;
}
