// What the CPU device cannot do ends the run as incomplete, before the program sees a wrong result.
// devices: cpu
// status: 125
// says: does not support thread block clusters
// never says: went on
// summary: incomplete
#include <cstdio>

__global__ void idle() {}

int main() {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config{2, 1, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&config, idle);
  fputs("went on\n", stderr);
}
