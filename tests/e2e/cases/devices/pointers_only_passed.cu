// Each kernel gets the buffers of all GPUs and uses its own. Pinned and managed memory are everyone's.
// cards: 2
#include "../gpu/parts/must.h"

struct Parts {
  int* of[2];
};

__global__ void pick(Parts parts, int device, const int* pinned, int* managed, int* unused) {
  *parts.of[device] = *pinned + device;
  managed[device] = unused != nullptr;
}

int main() {
  Parts parts;
  int *pinned, *managed;
  CUDA(cudaMallocHost(&pinned, sizeof(int)));
  CUDA(cudaMallocManaged(&managed, 2 * sizeof(int)));
  *pinned = 5;
  for (int device : {0, 1}) {
    CUDA(cudaSetDevice(device));
    CUDA(cudaMalloc(&parts.of[device], sizeof(int)));
  }
  for (int device : {0, 1}) {
    int result;
    CUDA(cudaSetDevice(device));
    pick<<<1, 1>>>(parts, device, pinned, managed, parts.of[1 - device]);
    CUDA(cudaMemcpy(&result, parts.of[device], sizeof result, cudaMemcpyDeviceToHost));
    MUST(result == 5 + device && managed[device] == 1);
  }
  for (int* each : {parts.of[0], parts.of[1], managed}) CUDA(cudaFree(each));
  CUDA(cudaFreeHost(pinned));
  puts("ok");
}
