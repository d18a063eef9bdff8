// Device memory is given to delete[].
// says: release it with cudaFree
#include <cstdio>
int main() {
    int *d;
    cudaMalloc(&d, 64);
#ifdef FIXED
    cudaFree(d);
#else
    delete[] d; // expect: mismatched-free
#endif
    puts("ok");
}
