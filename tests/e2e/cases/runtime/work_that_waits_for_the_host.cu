// Correct: a kernel and a host function each wait for something that the main thread does after
// launching them, and more work queues up behind them.
// not on the fake GPU: its kernels run beside the host
#include <atomic>
#include <cassert>
#include <cstdio>
#include <mutex>
#include <thread>

__global__ void echo(volatile int* box) {
  for (int round = 1; round <= 3; round++) {
    while (box[0] != round) {}
    box[1] = round;
    __threadfence_system();
  }
}
__global__ void twice(int* value) { *value *= 2; }

void kernel_waits(int* device) {
  volatile int* box;
  cudaMallocHost((void**)&box, 2 * sizeof(int));
  box[0] = box[1] = 0;
  int value = 21;
  cudaMemcpy(device, &value, sizeof(int), cudaMemcpyHostToDevice);
  echo<<<1, 1>>>(box);
  twice<<<1, 1>>>(device);
  assert(cudaStreamQuery(0) == cudaErrorNotReady);
  for (int round = 1; round <= 3; round++) {
    box[0] = round;
    while (box[1] != round) {}
  }
  cudaMemcpy(&value, device, sizeof(int), cudaMemcpyDeviceToHost);
  assert(value == 42);
  cudaFreeHost((void*)box);
}

void host_function_waits(int* device) {
  static std::mutex gate;
  static int passed = 0;
  cudaStream_t held, free;
  cudaStreamCreate(&held);
  cudaStreamCreate(&free);
  for (int round = 1; round <= 200; round++) {
    gate.lock();
    cudaLaunchHostFunc(held, [](void*) { std::lock_guard<std::mutex> lock(gate); passed++; }, 0);
    int value = round;
    cudaMemcpyAsync(device, &value, sizeof(int), cudaMemcpyHostToDevice, held);
    value = -1;  // a pageable source is free again at once
    twice<<<1, 1, 0, held>>>(device);
    cudaMemsetAsync(device + 1, 0, sizeof(int), free);
    cudaStreamSynchronize(free);
    assert(passed == round - 1);
    gate.unlock();
    while (cudaStreamQuery(held) == cudaErrorNotReady) std::this_thread::yield();
    cudaMemcpy(&value, device, sizeof(int), cudaMemcpyDeviceToHost);
    assert(value == 2 * round);
  }
  cudaStreamDestroy(held);
  cudaStreamDestroy(free);
}

int main() {
  int* device;
  cudaMalloc(&device, 2 * sizeof(int));
  // A GPU loads a kernel at its first use, and may wait for the device to do so.
  cudaMemset(device, 0, sizeof(int));
  twice<<<1, 1>>>(device);
  kernel_waits(device);
  host_function_waits(device);
  cudaFree(device);
  puts("ok");
}
