// The upload is given the vector itself, and the bytes after it all lie within main's frame.
// says: pass v.data(), not &v
#include <cstdio>
#include <vector>
int main() {
    struct { std::vector<float> values; float back[100]; } local = {std::vector<float>(100, 2.0f), {}};
    float *d_values;
    cudaMalloc(&d_values, sizeof local.back);
#ifdef FIXED
    cudaMemcpy(d_values, local.values.data(), sizeof local.back, cudaMemcpyHostToDevice);
#else
    cudaMemcpy(d_values, &local.values, sizeof local.back, cudaMemcpyHostToDevice); // expect: address-of-pointer
#endif
    cudaMemcpy(local.back, d_values, sizeof local.back, cudaMemcpyDeviceToHost);
    cudaFree(d_values);
    puts(local.back[99] == 2.0f ? "ok" : "wrong");
}
