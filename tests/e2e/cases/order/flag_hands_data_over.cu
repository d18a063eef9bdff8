// A kernel waits for a flag that a kernel in another stream sets, and then uses what that stream made.
// not on the fake GPU: it runs one kernel at a time
#include <cstdio>
#include <initializer_list>
__global__ void make(int *v) { v[threadIdx.x] = threadIdx.x; }
__global__ void announce(volatile int *ready) { *ready = 1; }
__global__ void await(const volatile int *ready) {
  while (*ready == 0) {
  }
}
__global__ void twice(int *v) { v[threadIdx.x] *= 2; }
int main() {
  const int n = 64;
  int *d_v, *d_ready, v[n];
  cudaStream_t producer, consumer;
  cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking);
  cudaMalloc(&d_v, sizeof v);
  cudaMalloc(&d_ready, sizeof(int));
  bool good = true;
  // In the second round the consumer is first. By then the kernels are loaded, which may wait.
  for (const bool consumer_first : {false, true}) {
    cudaMemset(d_ready, 0, sizeof(int));
    cudaDeviceSynchronize();
    for (const bool consumes : {consumer_first, !consumer_first}) {
      if (consumes) {
        await<<<1, 1, 0, consumer>>>(d_ready);
        twice<<<1, n, 0, consumer>>>(d_v);
      } else {
        make<<<1, n, 0, producer>>>(d_v);
        announce<<<1, 1, 0, producer>>>(d_ready);
      }
    }
    cudaStreamSynchronize(consumer);
    cudaMemcpy(v, d_v, sizeof v, cudaMemcpyDeviceToHost);
    good &= v[n - 1] == 2 * (n - 1);
  }
  cudaFree(d_v);
  cudaFree(d_ready);
  puts(good ? "ok" : "wrong");
}
