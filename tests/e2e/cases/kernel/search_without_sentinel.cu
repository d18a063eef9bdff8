// The search runs off its array, where loads give 0 for ever: the kernel must end all the same.
#include <cstdio>
__global__ void find(const int *values, int wanted, int *place) {
    int i = 0;
    while (values[i] != wanted) i++;  // expect: out-of-bounds
    *place = i;
}
int main() {
    int values[4] = {1, 2, 3, 4}, place = -1, *d_values, *d_place;
    cudaMalloc(&d_values, sizeof values);
    cudaMalloc(&d_place, sizeof place);
    cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice);
#ifdef FIXED
    find<<<1, 1>>>(d_values, 3, d_place);
#else
    find<<<1, 1>>>(d_values, 5, d_place);
#endif
    cudaMemcpy(&place, d_place, sizeof place, cudaMemcpyDeviceToHost);
    cudaFree(d_values);
    cudaFree(d_place);
    puts(place == 2 ? "ok" : "wrong");
}
