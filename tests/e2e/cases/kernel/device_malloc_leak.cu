// Each thread takes a scratch table from the device heap and never frees it.
// devices: cpu
#include <cstdio>
#include <cstdlib>
#include <vector>

// Thread i counts the paths through a grid of (i % 8 + 1) rows by `columns` columns.
__global__ void countPaths(int columns, int *paths, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int *ways = static_cast<int *>(malloc(columns * sizeof(int)));  // expect: leak
    if (!ways) {
        paths[i] = -1;
        return;
    }
    for (int c = 0; c < columns; c++) ways[c] = 1;
    for (int r = 0; r < i % 8; r++)
        for (int c = 1; c < columns; c++) ways[c] += ways[c - 1];
    paths[i] = ways[columns - 1];
#ifdef FIXED
    free(ways);
#endif
}

int main() {
    const int n = 64;
    const int expected[8] = {1, 5, 15, 35, 70, 126, 210, 330};
    std::vector<int> paths(n);
    int *d_paths;
    cudaMalloc(&d_paths, n * sizeof(int));

    countPaths<<<2, 32>>>(5, d_paths, n);

    bool good = cudaMemcpy(paths.data(), d_paths, n * sizeof(int), cudaMemcpyDeviceToHost) == cudaSuccess;
    for (int i = 0; i < n; i++) good = good && paths[i] == expected[i % 8];
    cudaFree(d_paths);
    puts(good ? "ok" : "wrong result");
    return good ? 0 : 1;
}
