// A plain cudaMemcpy fetches the result of a kernel in a non-blocking stream, for which it does not wait.
#include <cstdio>
__global__ void cubes(int *v) { v[threadIdx.x] = threadIdx.x * threadIdx.x * threadIdx.x; }
int main() {
    const int n = 32;
    int *d_v, v[n];
    cudaStream_t s;
    cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
    cudaMalloc(&d_v, sizeof v);
    cubes<<<1, n, 0, s>>>(d_v);
#ifdef FIXED
    cudaStreamSynchronize(s);
#endif
    cudaMemcpy(v, d_v, sizeof v, cudaMemcpyDeviceToHost); // expect: stream-race
    cudaFree(d_v);
    cudaStreamDestroy(s);
    bool good = v[3] == 27;
    puts(good ? "ok" : "wrong");
    return !good;
}
