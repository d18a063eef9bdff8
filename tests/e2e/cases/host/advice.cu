// Correct but slow: advice names each habit and leaves the status alone.
// options: advice=1
// says: 200 copies here moved only 4 bytes each
// says: allocated and freed here 200 times
// says: Host to device: 800 bytes in 200 copies.
// prints: ok
#include <cstdio>
int main() {
    int value = 1, *d_value, *d_scratch;
    cudaMalloc(&d_value, sizeof value);
    for (int i = 0; i < 200; i++) {
        cudaMalloc(&d_scratch, 64); // also: allocation-in-loop advice, unused-allocation advice, memory-traffic advice
        cudaMemcpy(d_value, &value, sizeof value, cudaMemcpyHostToDevice); // also: redundant-copy advice, small-copies advice
        cudaFree(d_scratch);
    }
    cudaFree(d_value);
    puts("ok");
}
