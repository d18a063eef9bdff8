// On the fake, a wait covers the work that CUDA orders before it, and no other.
// devices: fake-gpu
#include <atomic>
#include <thread>

#include "parts/fake_gpu.h"

std::atomic<int> calls;
void Count(void*) { ++calls; }

void TestIdleBlockingStream() {
  CUstream stream;
  cudaEvent_t event;
  unsigned flags;
  DRIVER(cuStreamCreateWithPriority, &stream, CU_STREAM_DEFAULT, 0);
  DRIVER(cuStreamGetFlags, stream, &flags);
  MUST(flags == CU_STREAM_DEFAULT);
  CUDA(cudaEventCreate(&event));
  calls = 0;
  DRIVER(cuLaunchHostFunc, CU_STREAM_LEGACY, Count, nullptr);
  CUDA(cudaStreamQuery(stream));
  CUDA(cudaStreamSynchronize(stream));
  MUST(calls == 0);
  CUDA(cudaEventRecord(event, stream));
  CUDA(cudaStreamSynchronize(stream));
  MUST(calls == 1);

  CUDA(cudaLaunchHostFunc(stream, Count, nullptr));
  CUDA(cudaStreamDestroy(stream));
  CUDA(cudaStreamSynchronize(cudaStreamLegacy));
  MUST(calls == 2);
}

void TestPerThreadStreams() {
  cudaEvent_t event;
  CUDA(cudaEventCreate(&event));
  calls = 0;
  CUDA(cudaLaunchHostFunc(cudaStreamPerThread, Count, nullptr));
  CUDA(cudaEventRecord(event, cudaStreamPerThread));
  std::thread([&] {
    CUDA(cudaLaunchHostFunc(cudaStreamPerThread, Count, nullptr));
    CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    MUST(calls == 1);
    DRIVER(cuStreamWaitEvent, CU_STREAM_PER_THREAD, event, 0);
    CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    MUST(calls == 2);
  }).join();
}

void TestDriverCopies() {
  int *on_device, sent = 7, received = 0;
  CUDA(cudaMalloc(&on_device, sizeof(int)));
  DRIVER(cuMemcpyHtoD, reinterpret_cast<CUdeviceptr>(on_device), &sent, sizeof(int));
  DRIVER(cuMemcpyDtoH, &received, reinterpret_cast<CUdeviceptr>(on_device), sizeof(int));
  MUST(received == sent);
  CUDA(cudaFree(on_device));
}

int main() {
  TestDriverCopies();
  TestIdleBlockingStream();
  TestPerThreadStreams();
  puts("ok");
}
