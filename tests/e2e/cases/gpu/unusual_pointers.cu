// Pointers that are legal in practice, though they do not start inside the object that they reach.
#include "parts/must.h"

struct Span {
  const int *begin, *end;
};

__global__ void backwards(Span span, int* out) {
  int sum = 0;
  while (span.end != span.begin) sum += *--span.end;
  out[0] = sum;
}
__global__ void countedFromOne(const int* values, int* out) { out[1] = values[1 + threadIdx.x]; }
__global__ void byByteOffset(size_t offset, const char* base, int* out) {
  out[2] = *reinterpret_cast<const int*>(base + offset);
}
__global__ void eitherSpace(int* out, bool shared) {
  __shared__ int tile[4];
  int* volatile chosen = shared ? tile : out;
  chosen[3] = 9;
  out[3] = chosen[3];
}

int main() {
  int values[128], out[4], *d_values, *d_neighbour, *d_out;
  for (int i = 0; i < 128; ++i) values[i] = i + 1;
  CUDA(cudaMalloc(&d_values, sizeof values));
  CUDA(cudaMalloc(&d_neighbour, sizeof values));
  CUDA(cudaMalloc(&d_out, sizeof out));
  CUDA(cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice));
  CUDA(cudaMemcpy(d_neighbour, values, sizeof values, cudaMemcpyHostToDevice));
  backwards<<<1, 1>>>({d_values, d_values + 128}, d_out);
  countedFromOne<<<1, 1>>>(d_neighbour - 1, d_out);
  byByteOffset<<<1, 1>>>(508, reinterpret_cast<char*>(d_values), d_out);
  eitherSpace<<<1, 1>>>(d_out, true);
  eitherSpace<<<1, 1>>>(d_out, false);
  CUDA(cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost));
  MUST(out[0] == 64 * 129 && out[1] == 1 && out[2] == 128 && out[3] == 9);
  CUDA(cudaFree(d_values));
  CUDA(cudaFree(d_neighbour));
  CUDA(cudaFree(d_out));
  puts("ok");
}
