// Each thread counts into a local array that it never cleared.
// says: a kernel uses a local variable or array that was never written
// says: The load is at byte 12 of a 40-byte local array.
#include <cstdio>

__global__ void CountThrees(const int* digits, int n, int* out) {
#ifdef FIXED
  int seen[10] = {};
#else
  int seen[10];
#endif
  for (int i = 0; i < n; i++) seen[digits[i]] += 1;  // expect: uninitialized-read
  *out = seen[digits[0]];
}

int main() {
  int digits[3] = {3, 1, 3}, *d_digits, count;
  cudaMalloc(&d_digits, sizeof digits + sizeof count);
  cudaMemcpy(d_digits, digits, sizeof digits, cudaMemcpyHostToDevice);
  CountThrees<<<1, 1>>>(d_digits, 3, d_digits + 3);
  cudaMemcpy(&count, d_digits + 3, sizeof count, cudaMemcpyDeviceToHost);
  cudaFree(d_digits);
  puts(count == 2 ? "ok" : "wrong");
}
