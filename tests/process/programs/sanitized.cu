// Mistakes in a program that is built with one of the host compiler's sanitizers.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

__global__ void answer(int* result) { *result = 42; }

int main(int, char** argv) {
  const std::string mistake = argv[1];
  int* result;
  cudaMalloc(&result, sizeof *result);
  static volatile int shared;
  std::thread other([&] {
    answer<<<1, mistake == "overrun" ? 2 : 1>>>(result + (mistake == "overrun"));
    shared = 1;
  });
  if (mistake == "race") shared = 2;
  other.join();
  cudaDeviceSynchronize();
  if (mistake == "dereference") printf("%d\n", *result);
  if (mistake == "leak") std::thread([] { printf("%p\n", malloc(77)); }).join();
  cudaFree(result);
}
