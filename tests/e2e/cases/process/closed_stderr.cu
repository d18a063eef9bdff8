// The program closes stderr and opens another file in its place. The report still goes where it went.
// says: just past the end
#include <fcntl.h>
#include <unistd.h>
int main() {
    char *d;
    cudaMalloc(&d, 64);
    close(2);
    open("/dev/null", O_WRONLY);
    cudaMemset(d + 64, 0, 1); // expect: out-of-bounds
    cudaFree(d);
}
