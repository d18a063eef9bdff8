// Mistakes that end the process, or show only at its end. The argument picks one.
#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>

__device__ float* table;

__global__ void useTable() { table[threadIdx.x] = 1; }
__global__ void waitFor(volatile int* flag) {
  while (*flag == 0) {
  }
}
__global__ void count(int* total, int rounds) {
  for (int round = 0; round < rounds; ++round) atomicAdd(total, 1);
}

int descend(volatile char* above) {
  volatile char here[4096] = {above[0]};
  return here[0] ? 0 : descend(here) + here[1];
}

int main(int, char** argv) {
  const std::string slip = argv[1];
  int *device, *shared, *total;
  cudaMalloc(&device, 1 << 16);
  cudaMemset(device, 0, 1 << 16);
  cudaMallocManaged(&shared, 100 * sizeof(int));
  cudaMallocManaged(&total, sizeof(int));
  if (slip == "fread") return fread(device, 1, 1 << 16, fopen("/dev/zero", "r")) != 0;
  if (slip == "write") return write(fileno(tmpfile()), device, 8) != -1;
  const iovec vector{device, 8};
  if (slip == "pwritev") return pwritev(fileno(tmpfile()), &vector, 1, 0) != -1;
  if (slip == "preadv") return preadv(fileno(fopen("/dev/zero", "r")), &vector, 1, 0) != -1;
  if (slip == "past_the_end") {
    for (int i = 0; i <= 100; ++i) shared[i] = 0;
  } else if (slip == "past_the_end_of_a_leak") {
    shared[102] = -1;
    cudaFree(total);
    return 0;
  } else if (slip == "failed_allocation") {
    int* huge = nullptr;
    cudaMallocManaged(&huge, size_t{1} << 50);
    huge[3] = 1;
  } else if (slip == "allocation_into_variable") {
    cudaMalloc(&table, 128);
    useTable<<<1, 32>>>();
  } else if (slip == "elapsed_time") {
    cudaEvent_t start, stop;
    float milliseconds;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    count<<<1, 1>>>(total, 1);
    cudaEventRecord(stop);
    cudaEventElapsedTime(&milliseconds, start, stop);
    printf("total %d\n", *total);
  } else if (slip == "wait_for_empty_stream") {
    cudaStream_t unused;
    cudaStreamCreate(&unused);
    count<<<1, 1>>>(total, 1);
    cudaStreamSynchronize(unused);
    printf("total %d\n", *total);
  } else if (slip == "slow_kernel") {
    count<<<64, 256>>>(total, 10000);
    printf("total %d\n", *total);
  } else if (slip == "wait_for_other_stream") {
    cudaStream_t waiting, working;
    cudaStreamCreate(&waiting);
    cudaStreamCreate(&working);
    waitFor<<<1, 1, 0, waiting>>>(device);
    count<<<1, 1, 0, working>>>(device, 1);
  } else if (slip == "stack_overflow") {
    volatile char top = 0;
    return descend(&top);
  } else if (slip == "broken_pipe") {
    raise(SIGPIPE);
  }
  cudaFree(device);
  cudaFree(shared);
  cudaFree(total);
}
