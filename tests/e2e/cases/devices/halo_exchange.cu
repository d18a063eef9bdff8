// Three GPUs in a ring pass values on, by peer access and by peer copies, ordered only by events.
// cards: 3
#include "../gpu/parts/must.h"

constexpr int kDevices = 3, kCount = 32, kSteps = 4;
constexpr size_t kBytes = kCount * sizeof(int);

__global__ void increase(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x] + 1; }

int* values[2][kDevices];
cudaStream_t streams[kDevices];
cudaEvent_t done[2][kDevices];

void Step(int step, int device) {
  const int now = step % 2, last = 1 - now, left = (device + kDevices - 1) % kDevices;
  CUDA(cudaSetDevice(device));
  for (cudaEvent_t event : done[last]) CUDA(cudaStreamWaitEvent(streams[device], event));
  int *to = values[now][device], *from = values[last][left];
  if (step < kSteps / 2) {
    CUDA(cudaMemcpyPeerAsync(to, device, from, left, kBytes, streams[device]));
    from = to;
  }
  increase<<<1, kCount, 0, streams[device]>>>(to, from);
  CUDA(cudaEventRecord(done[now][device], streams[device]));
}

int main() {
  for (int device = 0; device < kDevices; ++device) {
    CUDA(cudaSetDevice(device));
    CUDA(cudaDeviceEnablePeerAccess((device + kDevices - 1) % kDevices, 0));
    CUDA(cudaStreamCreateWithFlags(&streams[device], cudaStreamNonBlocking));
    for (int side : {0, 1}) {
      CUDA(cudaMalloc(&values[side][device], kBytes));
      CUDA(cudaEventCreateWithFlags(&done[side][device], cudaEventDisableTiming));
    }
    CUDA(cudaMemsetAsync(values[1][device], 0, kBytes, streams[device]));
    CUDA(cudaEventRecord(done[1][device], streams[device]));
  }
  for (int step = 0; step < kSteps; ++step) {
    for (int device = 0; device < kDevices; ++device) Step(step, device);
  }
  for (cudaEvent_t event : done[1]) CUDA(cudaEventSynchronize(event));
  for (int device = 0; device < kDevices; ++device) {
    int host[kCount];
    CUDA(cudaMemcpy(host, values[1][device], kBytes, cudaMemcpyDefault));
    MUST(host[kCount - 1] == kSteps);
    CUDA(cudaStreamDestroy(streams[device]));
    for (int side : {0, 1}) {
      CUDA(cudaFree(values[side][device]));
      CUDA(cudaEventDestroy(done[side][device]));
    }
  }
  puts("ok");
}
