// The host learns from a host function that a kernel is done, and then uses its result in another
// stream.
// not on the fake GPU: it runs a host function only when the host waits in a call
#include <cstdio>
#include <future>
__global__ void make(int *v) { v[threadIdx.x] = threadIdx.x; }
__global__ void twice(int *v) { v[threadIdx.x] *= 2; }
int main() {
  const int n = 1024;
  int *v;
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaMallocManaged(&v, n * sizeof(int));
  std::promise<void> made;
  make<<<1, n, 0, first>>>(v);
  cudaLaunchHostFunc(
      first, [](void *promise) { static_cast<std::promise<void> *>(promise)->set_value(); }, &made);
  made.get_future().wait();
  bool good = v[5] == 5;
  twice<<<1, n, 0, second>>>(v);
  cudaDeviceSynchronize();
  good &= v[5] == 10;
  cudaFree(v);
  puts(good ? "ok" : "wrong");
}
