// A program that is not position-independent and has its own malloc, calling CUDA from C and C++ files too.
// nvcc: -Xcompiler -fno-pie,-no-pie --default-stream per-thread
// with: with/bump_allocator.c with/clear.cpp
// says: called from  main
#include <cstdio>
extern "C" void *device_bytes(size_t size);
void clear(void *d, size_t size);
// A function of the user's with a name like CUDA's is left alone.
extern "C" int cudaScan() { return 7; }
int main() {
    void *d = device_bytes(64);
#ifdef FIXED
    clear(d, 64);
#else
    clear(d, 65);
#endif
    cudaFree(d);
    puts(cudaScan() == 7 ? "ok" : "wrong");
}
