// The target of an asynchronous download is handed to the operating system without waiting.
#include <cstdio>

int main() {
  const size_t size = 1 << 16;
  char *host, *device;
  cudaMallocHost(&host, size);
  cudaMalloc(&device, size);
  cudaMemset(device, 1, size);
  cudaMemcpyAsync(host, device, size, cudaMemcpyDeviceToHost);
#ifdef FIXED
  cudaDeviceSynchronize();
#endif
  size_t written = fwrite(host, 1, size, tmpfile());  // expect: missing-sync
  cudaFree(device);
  cudaFreeHost(host);
  if (written == size) puts("ok");
}
