// A program built with AddressSanitizer is checked as any other.
// nvcc: -Xcompiler -fsanitize=address -lasan
#include <cstdio>
#include <vector>
extern "C" __attribute__((visibility("default"))) int __lsan_is_turned_off() { return 1; }
int main() {
    std::vector<int> v(16, 7);
    int *d;
    cudaMalloc(&d, 64);
    cudaMemcpy(d, v.data(), 64, cudaMemcpyHostToDevice);
#ifndef FIXED
    v[0] = d[0]; // expect: host-deref
#endif
    cudaFree(d);
    puts("ok");
}
