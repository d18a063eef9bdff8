// A kernel prints an element of its malloc'ed table that it never set.
// devices: cpu
#include <cstdio>

__global__ void Show(int count, int shown) {
  int* table = static_cast<int*>(malloc(8 * sizeof(int)));
  for (int i = 0; i < count; i++) table[i] = i;
  const int value = table[shown];  // expect: uninitialized-read
  printf("%d\n", value + 1);
  free(table);
}

int main() {
#ifdef FIXED
  Show<<<1, 1>>>(8, 7);
#else
  Show<<<1, 1>>>(7, 7);
#endif
  puts(cudaDeviceSynchronize() == cudaSuccess ? "ok" : "failed");
}
