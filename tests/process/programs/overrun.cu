// One error, on line 5.
int main() {
  void* d;
  cudaMalloc(&d, 64);
  cudaMemset(d, 0, 65);
  cudaFree(d);
}
