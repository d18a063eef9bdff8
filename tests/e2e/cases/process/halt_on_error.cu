// halt_on_error ends the program at its first error, with the chosen status.
// options: halt_on_error=1:exitcode=9
// status: 9
// never says: double-free
int main() {
    char *d;
    cudaMalloc(&d, 64);
    cudaMemset(d, 0, 65); // expect: out-of-bounds
    cudaFree(d);
    cudaFree(d);
}
