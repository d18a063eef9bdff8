// Work that the driver API captures runs at each launch of its graph.
// libraries: cuda
#include "parts/driver.h"

int main() {
  UsePrimaryContext();
  CUfunction ramp = LoadKernel(kRampPtx, "ramp");
  CUdeviceptr values = 0;
  int first = 4, *copy = nullptr;
  DRIVER(cuMemAlloc(&values, 8 * sizeof(int)));
  DRIVER(cuMemAllocHost((void**)&copy, 8 * sizeof(int)));
  CUstream stream = nullptr;
  CUevent start = nullptr, end = nullptr;
  DRIVER(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  DRIVER(cuEventCreate(&start, 0));
  DRIVER(cuEventCreate(&end, 0));
  DRIVER(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  void* arguments[] = {&values, &first};
  DRIVER(cuLaunchKernel(ramp, 1, 1, 1, 8, 1, 1, 0, stream, arguments, nullptr));
  DRIVER(cuMemcpyDtoHAsync(copy, values, 8 * sizeof(int), stream));
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  DRIVER(cuStreamEndCapture(stream, &graph));
  DRIVER(cuGraphInstantiateWithFlags(&executable, graph, 0));
  DRIVER(cuEventRecord(start, stream));
  DRIVER(cuGraphLaunch(executable, stream));
  DRIVER(cuEventRecord(end, stream));
#ifdef FIXED
  DRIVER(cuEventSynchronize(end));
#endif
  const int last = copy[7];  // expect: missing-sync
  float milliseconds = -1;
  DRIVER(cuStreamSynchronize(stream));
  DRIVER(cuEventElapsedTime(&milliseconds, start, end));
  DRIVER(cuMemFreeHost(copy));
  DRIVER(cuMemFree(values));
  puts(last == 11 && milliseconds >= 0 ? "ok" : "wrong");
}
