// A crash that has nothing to do with CUDA stays a crash, and the run is not called clean.
// status: 139
// never says: no memory errors found
// summary: incomplete
#include <cstddef>
int main(int argc, char **) {
    cudaFree(nullptr);
    return *(volatile int *)(size_t)(argc - 1);
}
