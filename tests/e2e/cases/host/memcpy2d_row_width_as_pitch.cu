// cudaMemcpy2D is told that the device rows are as far apart as they are wide, ignoring the pitch.
// status: 1
#include <cstdio>
#include <vector>
__global__ void times_table(int *table, size_t pitch) {
    int *row = (int *)((char *)table + blockIdx.x * pitch);
    row[threadIdx.x] = blockIdx.x * threadIdx.x;
}
int main() {
    const int cols = 75, rows = 20;
    const size_t row_bytes = cols * sizeof(int);
    int *d_table;
    size_t pitch;
    cudaMallocPitch(&d_table, &pitch, row_bytes, rows);
    times_table<<<rows, cols>>>(d_table, pitch);
    std::vector<int> table(rows * cols);
#ifdef FIXED
    cudaMemcpy2D(table.data(), row_bytes, d_table, pitch, row_bytes, rows, cudaMemcpyDeviceToHost);
#else
    cudaMemcpy2D(table.data(), row_bytes, d_table, row_bytes, row_bytes, rows, cudaMemcpyDeviceToHost); // expect: pitch-mismatch warning
#endif
    cudaFree(d_table);
    bool good = true;
    for (int i = 0; i < rows * cols; i++) good &= table[i] == (i / cols) * (i % cols);
    puts(good ? "ok" : "wrong");
    return !good;
}
