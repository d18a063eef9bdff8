// Usage: limits KIND KILOBYTES COUNT. Makes so many allocations, of device or managed memory, or
// one after the other ("cycle"), and overruns the last. Like most programs it gives up quietly if
// one fails.
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void poke(char* bytes, size_t at) { bytes[at] = 1; }

int main(int, char** argv) {
  const std::string kind = argv[1];
  const size_t size = atol(argv[2]) << 10;
  char* bytes = nullptr;
  for (int count = atoi(argv[3]); count > 0; --count) {
    if (kind == "cycle") cudaFree(bytes);
    if (kind == "device" ? cudaMalloc(&bytes, size) : cudaMallocManaged(&bytes, size)) return 0;
  }
  poke<<<1, 1>>>(bytes, size - 1);
  cudaDeviceSynchronize();
  if (kind != "device") printf("the host sees %d\n", bytes[size - 1]);
  poke<<<1, 1>>>(bytes, size);
  cudaDeviceSynchronize();
}
