// The calls that fail across cards, and a sticky error, which stays on its own card.
// cards: 2
// devices: cpu
// prints: ok
#include "../gpu/parts/must.h"

__global__ void set(int* value) { *value = 7; }

int main() {
  int* values[2];
  cudaEvent_t events[2];
  for (int device : {0, 1}) {
    CUDA(cudaSetDevice(device));
    CUDA(cudaMalloc(&values[device], sizeof(int)));
    CUDA(cudaEventCreate(&events[device]));
    CUDA(cudaEventRecord(events[device]));
  }
  float time;
  cudaError_t status = cudaEventElapsedTime(&time, events[0], events[1]);  // expect: api-error
  MUST(status == cudaErrorInvalidResourceHandle);
  status = cudaDeviceEnablePeerAccess(0, 1);  // also: api-error
  MUST(status == cudaErrorInvalidValue);

  set<<<1, 1>>>(values[0]);  // also: wrong-device
  MUST(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  CUDA(cudaSetDevice(0));
  set<<<1, 1>>>(values[0]);
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaFree(values[0]));
  CUDA(cudaSetDevice(1));
  MUST(cudaMemset(values[1], 0, sizeof(int)) == cudaErrorIllegalAddress);
  CUDA(cudaDeviceReset());
  CUDA(cudaDeviceSynchronize());
  puts("ok");
}
