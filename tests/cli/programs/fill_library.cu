// A library for Python to call.
__global__ void number(int* values) { values[threadIdx.x] = threadIdx.x; }

extern "C" int fill(int count, int threads) {
  int* values = nullptr;
  cudaMalloc(&values, count * sizeof(int));
  number<<<1, threads>>>(values);
  cudaDeviceSynchronize();
  return cudaFree(values);
}

extern "C" int share() {
  cudaIpcMemHandle_t handle;
  return cudaIpcGetMemHandle(&handle, nullptr);
}
