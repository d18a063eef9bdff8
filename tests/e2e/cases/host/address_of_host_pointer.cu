// The upload is given &values, so it reads the stack instead of the array.
// says: ptr, not &ptr
#include <cstdio>
#include <cstdlib>
int main() {
    float *values = (float *)calloc(1000, sizeof(float)), *d_values;
    for (int i = 0; i < 1000; i++) values[i] = i + 0.5f;
    cudaMalloc(&d_values, 4000);
#ifdef FIXED
    cudaMemcpy(d_values, values, 4000, cudaMemcpyHostToDevice);
#else
    cudaMemcpy(d_values, &values, 4000, cudaMemcpyHostToDevice); // expect: address-of-pointer
#endif
    cudaFree(d_values);
    free(values);
    puts("ok");
}
