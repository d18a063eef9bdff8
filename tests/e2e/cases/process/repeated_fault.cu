// A fault that is repeated gives one report and a count.
// says: happened 100000 times
int main() {
    char *d;
    cudaMalloc(&d, 64);
    for (int i = 0; i < 100000; i++) cudaMemset(d + 64, 0, 1); // expect: out-of-bounds
    cudaFree(d);
}
