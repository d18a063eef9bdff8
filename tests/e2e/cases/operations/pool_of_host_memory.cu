// A stream-ordered pool hands out pinned host memory, which the host fills and uses as the host side of copies.
// toolkit: 13
// not on the fake GPU: it has only the default pool
#include <cstdio>
__global__ void twice(int *v) { v[threadIdx.x] *= 2; }
int main() {
    const int n = 128;
    const size_t bytes = n * sizeof(int);
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeHost, 0};
    cudaMemPool_t pool;
    if (cudaError_t status = cudaMemPoolCreate(&pool, &properties)) {
        printf("no pool: %s\n", cudaGetErrorName(status));
        return 1;
    }
    const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
    cudaMemPoolSetAccess(pool, &access, 1);
    int *v, *d_v;
    cudaStream_t s;
    cudaStreamCreate(&s);
    cudaMalloc(&d_v, bytes);
    cudaMallocFromPoolAsync(&v, bytes, pool, s);
    cudaStreamSynchronize(s);
    for (int i = 0; i < n; i++) v[i] = i;
    cudaMemcpyAsync(d_v, v, bytes, cudaMemcpyHostToDevice, s);
    twice<<<1, n, 0, s>>>(d_v);
    cudaMemcpyAsync(v, d_v, bytes, cudaMemcpyDeviceToHost, s);
    cudaStreamSynchronize(s);
    bool good = true;
    for (int i = 0; i < n; i++) good &= v[i] == 2 * i;
    cudaFreeAsync(v, s);
    cudaStreamSynchronize(s);
    cudaMemPoolDestroy(pool);
    cudaFree(d_v);
    cudaStreamDestroy(s);
    puts(good ? "ok" : "wrong");
    return !good;
}
