// Each lane passes the mask of the lanes below it to __ballot_sync, so no caller is in its own mask.
#include <cstdio>
__global__ void rank_odd(int *rank) {
    unsigned below = (1u << threadIdx.x) - 1;
    bool odd = threadIdx.x % 2;
#ifdef FIXED
    unsigned votes = __ballot_sync(0xffffffff, odd) & below;
#else
    unsigned votes = __ballot_sync(below, odd); // expect: barrier-divergence
#endif
    rank[threadIdx.x] = __popc(votes);
}
int main() {
    int rank[32] = {}, *d_rank;
    cudaMalloc(&d_rank, sizeof rank);
    rank_odd<<<1, 32>>>(d_rank);
    bool good = cudaMemcpy(rank, d_rank, sizeof rank, cudaMemcpyDeviceToHost) == cudaSuccess;
    for (int i = 0; i < 32; i++) good = good && rank[i] == i / 2;
    cudaFree(d_rank);
    puts(good ? "ok" : "wrong");
}
