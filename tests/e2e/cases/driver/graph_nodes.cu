// A graph is built, changed and launched with the driver API.
// Its twin is built with FIXED.
// libraries: cuda
#include "parts/driver.h"

int main() {
  CUcontext context = UsePrimaryContext();
  CUdeviceptr values = 0;
  DRIVER(cuMemAlloc(&values, 16 * sizeof(int)));
  CUgraph graph = nullptr;
  CUgraphNode fill = nullptr, kernel = nullptr;
  DRIVER(cuGraphCreate(&graph, 0));
  const CUDA_MEMSET_NODE_PARAMS nines = {values, 0, 9, sizeof(int), 16, 1};
  DRIVER(cuGraphAddMemsetNode(&fill, graph, nullptr, 0, &nines, context));
  int first = 100;
  void* arguments[] = {&values, &first};
  CUDA_KERNEL_NODE_PARAMS node = {LoadKernel(kRampPtx, "ramp"), 1, 1, 1, 8, 1, 1, 0, arguments};
  DRIVER(cuGraphAddKernelNode(&kernel, graph, &fill, 1, &node));
  CUDA_KERNEL_NODE_PARAMS held = {};
  DRIVER(cuGraphKernelNodeGetParams(kernel, &held));
  MUST(held.func == node.func && held.blockDimX == 8 && *(int*)held.kernelParams[1] == first);

  CUgraphExec executable = nullptr;
  DRIVER(cuGraphInstantiateWithFlags(&executable, graph, 0));
  DRIVER(cuGraphLaunch(executable, nullptr));
  MUST(IntAt(values, 7) == 107 && IntAt(values, 8) == 9);
  node.blockDimX = 16 + kExtra;
  cuGraphExecKernelNodeSetParams(executable, kernel, &node);  // expect: out-of-bounds
  DRIVER(cuGraphLaunch(executable, nullptr));
  MUST(IntAt(values, 15) == 115);
  DRIVER(cuGraphExecDestroy(executable));
  DRIVER(cuGraphDestroy(graph));
  DRIVER(cuMemFree(values));
  puts("ok");
}
