// A wrapper drops cudaMalloc's status, so a negative size goes unnoticed.
// Build with -DFIXED for the corrected program.
// says: the result of a failed cudaMalloc is used
#include <cstdio>

int* device_ints(int count) {
  int* d_v = nullptr;
  cudaMalloc(&d_v, count * sizeof(int));
  return d_v;
}

int main() {
  const int first = 100, last = 356;
#ifdef FIXED
  int* d_v = device_ints(last - first);
#else
  int* d_v = device_ints(first - last);
#endif
  const size_t bytes = (last - first) * sizeof(int);
  const bool cleared = cudaMemset(d_v, 0, bytes) == cudaSuccess;  // expect: api-error
  cudaFree(d_v);
  puts(cleared ? "ok" : "wrong");
}
