// Each thread counts into a local array that it never cleared.
// says: a kernel uses a local variable or array that was never written
// says: The load is at byte 4 of a 40-byte local array.
#include <cstdio>

__global__ void Commonest(const int* digits, int n, int* out) {
#ifdef FIXED
  int seen[10] = {};
#else
  int seen[10];
#endif
  for (int i = 0; i < n; i++) seen[digits[i]] += 1;  // expect: uninitialized-read
  int top = 0;
  for (int digit = 1; digit < 10; digit++) {
    if (seen[digit] > seen[top]) top = digit;
  }
  *out = top;
}

int main() {
  int digits[3] = {1, 3, 3}, *d_digits, top;
  cudaMalloc(&d_digits, sizeof digits + sizeof top);
  cudaMemcpy(d_digits, digits, sizeof digits, cudaMemcpyHostToDevice);
  Commonest<<<1, 1>>>(d_digits, 3, d_digits + 3);
  cudaMemcpy(&top, d_digits + 3, sizeof top, cudaMemcpyDeviceToHost);
  cudaFree(d_digits);
  puts(top == 3 ? "ok" : "wrong");
}
