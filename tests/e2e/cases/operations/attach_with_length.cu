// Managed buffers are attached to a stream with their exact size as the length, which is as legal as zero.
// not on the fake GPU: it has no attach
#include <cstdio>
#include <initializer_list>
__global__ void number(int *v, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) v[i] = i;
}
int main() {
    cudaStream_t s;
    cudaStreamCreate(&s);
    bool good = true;
    for (int n : {250, 1024, 16384}) {
        int *v;
        cudaMallocManaged(&v, n * sizeof(int));
        good &= cudaStreamAttachMemAsync(s, v, n * sizeof(int), cudaMemAttachSingle) == cudaSuccess;
        number<<<(n + 127) / 128, 128, 0, s>>>(v, n);
        cudaStreamSynchronize(s);
        for (int i = 0; i < n; i++) good &= v[i] == i;
        cudaFree(v);
    }
    cudaStreamDestroy(s);
    puts(good ? "ok" : "wrong");
    return !good;
}
