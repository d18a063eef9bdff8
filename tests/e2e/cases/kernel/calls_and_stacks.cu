// Correct: recursion, virtual and indirect calls, printf and the heap, in debug code.
// nvcc: -G
// prints: fib 55 1.50 str 12345678901 [  7] 100%
#include <cstdio>

struct Shape {
  __device__ virtual int Area() const = 0;
  __device__ virtual ~Shape() {}
};
struct Square : Shape {
  int side;
  __device__ explicit Square(int side) : side(side) {}
  __device__ int Area() const override { return side * side; }
};
struct Line : Shape {
  __device__ int Area() const override { return 0; }
};
struct Span {
  char tag;
  int *first, *last;
};

__device__ int Fib(int n) { return n < 2 ? n : Fib(n - 1) + Fib(n - 2); }
__device__ int Twice(int n) { return 2 * n; }
__device__ int (*table[2])(int) = {Fib, Twice};
__device__ int Sum(Span span) {
  int sum = 0;
  while (span.last != span.first) sum += *--span.last;
  return sum;
}

__global__ void Compute(int* out) {
  const int t = threadIdx.x;
  Shape* shape = t % 3 ? static_cast<Shape*>(new Square(t)) : new Line;
  int own[3] = {t, 1, 2};
  out[t] = shape->Area() + table[t % 2](t % 12) + Sum({'s', own, own + 3});
  delete shape;
  // The two halves meet at different instructions.
  if (t % 2) {
    out[t] += __shfl_xor_sync(~0u, t, 1);
  } else {
    out[t] += __shfl_xor_sync(~0u, -t, 1);
  }
  if (t == 10) printf("fib %d %.2f %s %lld [%3d] 100%%\n", Fib(t), 1.5f, "str", 12345678901ll, 7);
}

int main() {
  const int fib[] = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89};
  int *d_out, out[64];
  cudaMalloc(&d_out, sizeof out);
  Compute<<<1, 64>>>(d_out);
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  cudaFree(d_out);
  for (int t = 0; t < 64; t++) {
    const int called = t % 2 ? 2 * (t % 12) - (t - 1) : fib[t % 12] + t + 1;
    if (out[t] != (t % 3 ? t * t : 0) + called + t + 3) return printf("wrong at %d\n", t);
  }
  puts("ok");
}
