// Correct but slow: advice names each habit and leaves the status alone.
// options: advice=1
// says: [redundant-copy]
// says: 200 copies here moved only 4 bytes each
// says: allocated and freed here 200 times
// says: [unused-allocation]
// says: Host to device: 800 bytes in 200 copies.
#include <cstdio>
int main() {
    int value = 1, *d_value, *d_scratch;
    cudaMalloc(&d_value, sizeof value);
    for (int i = 0; i < 200; i++) {
        cudaMalloc(&d_scratch, 64);
        cudaMemcpy(d_value, &value, sizeof value, cudaMemcpyHostToDevice);
        cudaFree(d_scratch);
    }
    cudaFree(d_value);
    puts("ok");
}
