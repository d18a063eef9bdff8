// Virtual functions, a function pointer that passes through the host, the device heap and recursion.
// never says: without inner checks
// status: 3
#include "parts/must.h"

struct Shape {
  __device__ virtual int Area(const int* sizes, int i) const = 0;
};
struct Square : Shape {
  __device__ int Area(const int* sizes, int i) const override {
    return sizes[i] * sizes[i];  // expect: out-of-bounds
  }
};
struct Line : Shape {
  __device__ int Area(const int*, int) const override { return 0; }
};

using Operation = int (*)(int);
__device__ int Twice(int x) { return 2 * x; }
__device__ Operation twice = Twice;

__device__ __noinline__ int Sum(const int* values, int n) {
  return n == 1 ? values[0] : Sum(values, n / 2) + Sum(values + n / 2, n - n / 2);
}

__global__ void create(Shape** shapes) {
  shapes[0] = new Square;
  shapes[1] = new Line;
}
__global__ void measure(Shape** shapes, int* sizes, int i, Operation operation) {
  sizes[0] = operation(shapes[0]->Area(sizes, i) + shapes[1]->Area(sizes, i)) + Sum(sizes, 4);
  free(shapes[0]);
  free(shapes[1]);
}

int main() {
  int sizes[4] = {1, 2, 3, 4}, *d_sizes;
  Shape** shapes;
  Operation operation;
  CUDA(cudaMemcpyFromSymbol(&operation, twice, sizeof operation));
  CUDA(cudaMalloc(&shapes, 2 * sizeof(Shape*)));
  CUDA(cudaMalloc(&d_sizes, sizeof sizes));
  CUDA(cudaMemcpy(d_sizes, sizes, sizeof sizes, cudaMemcpyHostToDevice));
  create<<<1, 1>>>(shapes);
#ifdef FIXED
  measure<<<1, 1>>>(shapes, d_sizes, 3, operation);
#else
  measure<<<1, 1>>>(shapes, d_sizes, 4, operation);
#endif
  CUDA(cudaMemcpy(sizes, d_sizes, sizeof sizes, cudaMemcpyDeviceToHost));
  CUDA(cudaFree(shapes));
  CUDA(cudaFree(d_sizes));
  MUST(sizes[0] == 2 * 16 + 10);
  puts("ok");
}
