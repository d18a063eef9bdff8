// A function counts on its array still holding what its last call left there.
// says: The value decides a branch
#include <cstdio>

__device__ __noinline__ void PrintIfSquare(bool is_first, int count, int number) {
  int squares[16];
#ifdef FIXED
  is_first = true;
#endif
  if (is_first) {
    for (int i = 0; i < count; i++) squares[i] = i * i;
  }
  if (squares[number / 3] == number) printf("ok\n");  // expect: uninitialized-read
}

__global__ void Search(int count) {
  for (int number = 1; number < count; number++) PrintIfSquare(number == 1, count, number);
}

int main() {
  Search<<<1, 1>>>(10);
  cudaDeviceSynchronize();
}
