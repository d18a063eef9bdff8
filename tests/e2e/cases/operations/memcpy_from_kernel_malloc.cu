// cudaMemcpy is given memory from a kernel's malloc, which only kernels may use.
// says: only kernels can use
// not on the fake GPU: its heap lies among the allocations
#include <cstdio>
const int n = 16;
__global__ void build(int **list) {
    *list = (int *)malloc(n * sizeof(int));
    for (int i = 0; i < n; i++) (*list)[i] = i * i;
}
__global__ void export_list(int *const *list, int *out) { out[threadIdx.x] = (*list)[threadIdx.x]; }
__global__ void destroy(int **list) { free(*list); }
int main() {
    int **d_list, *d_items, items[n] = {};
    cudaMalloc(&d_list, sizeof(int *));
    build<<<1, 1>>>(d_list);
#ifdef FIXED
    cudaMalloc(&d_items, sizeof items);
    export_list<<<1, n>>>(d_list, d_items);
    cudaMemcpy(items, d_items, sizeof items, cudaMemcpyDeviceToHost);
    cudaFree(d_items);
#else
    cudaMemcpy(&d_items, d_list, sizeof(int *), cudaMemcpyDeviceToHost);
    cudaMemcpy(items, d_items, sizeof items, cudaMemcpyDeviceToHost); // expect: invalid-pointer
#endif
    destroy<<<1, 1>>>(d_list);
    cudaDeviceSynchronize();
    cudaFree(d_list);
    bool good = true;
    for (int i = 0; i < n; i++) good &= items[i] == i * i;
    puts(good ? "ok" : "wrong");
    return !good;
}
