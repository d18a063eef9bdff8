// A kernel's blocks come in clusters of two by two, and its grid is three wide.
// nvcc: -arch=sm_90
// toolkit: 12
// not on the fake GPU: it does not hold a launch to the kernel's shape
// says: no multiple of the kernel's cluster size
#include <cooperative_groups.h>

#include <cstdio>

namespace cg = cooperative_groups;

__global__ void __cluster_dims__(2, 2, 1) Number(int* out) {
  const cg::grid_group grid = cg::this_grid();
  const cg::cluster_group cluster = cg::this_cluster();
  out[grid.block_rank()] = 1000 * grid.num_clusters() + 100 * grid.cluster_rank() +
                           10 * cluster.block_index().y + cluster.block_rank();
}

int main() {
  int* out;
  cudaMallocManaged(&out, 8 * sizeof(int));
#ifdef FIXED
  Number<<<dim3(4, 2), 1>>>(out);
#else
  Number<<<dim3(3, 2), 1>>>(out);  // expect: invalid-launch
#endif
  cudaDeviceSynchronize();
  puts(out[1] == 2001 && out[2] == 2100 && out[7] == 2113 ? "ok" : "wrong");
  cudaFree(out);
}
