// Each of the fake's devices has its own context, memory and variables, and they can work together.
// devices: fake-gpu
// cards: 2
#include <thread>

#include "parts/fake_gpu.h"

__device__ int total;

__global__ void add(const int* amount) { total += *amount; }
__global__ void set(int* value, int to) { *value = to; }

int* values[2];
cudaStream_t streams[2];
cudaEvent_t events[2];

int TotalOn(int device) {
  int result;
  CUDA(cudaSetDevice(device));
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaMemcpyFromSymbol(&result, total, sizeof result));
  return result;
}

void TestOwnership() {
  for (int device : {0, 1}) {
    cudaPointerAttributes attributes;
    CUDA(cudaPointerGetAttributes(&attributes, values[device]));
    MUST(attributes.type == cudaMemoryTypeDevice && attributes.device == device);
  }
  int current;
  std::thread([&] { CUDA(cudaGetDevice(&current)); }).join();
  MUST(current == 0);
  CUDA(cudaGetDevice(&current));
  MUST(current == 1);
}

void TestCopies() {
  CUDA(cudaSetDevice(0));
  set<<<1, 1, 0, streams[0]>>>(values[0], 3);
  CUDA(cudaEventRecord(events[0], streams[0]));
  CUDA(cudaSetDevice(1));
  CUDA(cudaStreamWaitEvent(streams[1], events[0]));
  CUDA(cudaMemcpyPeerAsync(values[1], 1, values[0], 0, sizeof(int), streams[1]));
  add<<<1, 1, 0, streams[1]>>>(values[1]);
  MUST(TotalOn(1) == 3 && TotalOn(0) == 0);

  set<<<1, 1, 0, streams[0]>>>(values[0], 4);
  CUDA(cudaMemcpyPeer(values[1], 1, values[0], 0, sizeof(int)));
  CUDA(cudaSetDevice(1));
  add<<<1, 1, 0, streams[1]>>>(values[1]);
  MUST(TotalOn(1) == 7);
}

void TestPeerAccess() {
  int can;
  CUDA(cudaDeviceCanAccessPeer(&can, 0, 1));
  MUST(can == 1);
  CUDA(cudaSetDevice(0));
  CUDA(cudaDeviceEnablePeerAccess(1, 0));
  add<<<1, 1>>>(values[1]);
  MUST(TotalOn(0) == 4);
  CUDA(cudaDeviceDisablePeerAccess(1));
}

int main() {
  int count;
  CUDA(cudaGetDeviceCount(&count));
  MUST(count == 2);
  for (int device : {0, 1}) {
    CUDA(cudaSetDevice(device));
    CUDA(cudaMalloc(&values[device], sizeof(int)));
    CUDA(cudaStreamCreate(&streams[device]));
    CUDA(cudaEventCreate(&events[device]));
  }
  TestOwnership();
  TestCopies();
  TestPeerAccess();
  for (int* each : values) CUDA(cudaFree(each));
  CUDA(cudaDeviceReset());
  MUST(TotalOn(0) == 0 && TotalOn(1) == 7);
  puts("ok");
}
