// The rows of a pitched allocation are padded, but they are copied back as one flat block.
// Build with -DFIXED for the corrected program.
// says: 8 rows of 100 bytes as one flat block
#include <cstdio>

const int rows = 8, columns = 25;

__global__ void number_rows(int* t, size_t pitch) {
  int* row = (int*)((char*)t + blockIdx.x * pitch);
  row[threadIdx.x] = blockIdx.x;
}

int main() {
  int t[rows][columns], *d_t;
  const size_t width = sizeof t[0];
  size_t pitch;
  cudaMallocPitch(&d_t, &pitch, width, rows);
  number_rows<<<rows, columns>>>(d_t, pitch);
#ifdef FIXED
  cudaMemcpy2D(t, width, d_t, pitch, width, rows, cudaMemcpyDeviceToHost);
#else
  cudaMemcpy(t, d_t, sizeof t, cudaMemcpyDeviceToHost);  // expect: pitch-mismatch warning
#endif
  cudaFree(d_t);
  puts(t[rows - 1][0] == rows - 1 ? "ok" : "wrong");
}
