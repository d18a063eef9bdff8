// Gives up quietly if malloc fails. Its device memory leaves no room for that under the test's
// limit.
#include <cstdio>
#include <cstdlib>

int main(int, char** argv) {
  void* device;
  cudaMalloc(&device, 100 << 20);
  void* volatile host = malloc(atol(argv[1]) << 20);
  puts(host != nullptr ? "got it" : "gave up");
  free(host);
  cudaFree(device);
}
