// Without symbols the static runtime cannot be found, and the run must not look clean.
// nvcc: -Xlinker -s
// devices: cpu
// status: 125
// says: do not strip it
// summary: incomplete
int main() { return cudaFree(nullptr) != cudaSuccess; }
