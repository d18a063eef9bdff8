// Correct: the host works on managed and pinned memory while work that it has not waited for uses
// the same pages.
#include <fcntl.h>
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <fstream>
#include <thread>
#include <vector>

__global__ void fill(int* v, int stride, int value) {
  v[(blockIdx.x * blockDim.x + threadIdx.x) * stride] = value;
}
__global__ void sum_into(int* total, const int* v) { atomicAdd(total, v[threadIdx.x]); }

void other_bytes_of_the_page() {
  int* v;
  cudaMallocManaged(&v, 128 * sizeof(int));
  fill<<<1, 64>>>(v, 2, 7);
  for (int i = 1; i < 128; i += 2) v[i] = i;
  cudaDeviceSynchronize();
  for (int i = 0; i < 128; i++) assert(v[i] == (i % 2 ? i : 7));
  cudaFree(v);
}

// Far more accesses than could be single-stepped, from two threads.
void much_work_on_other_bytes() {
  const int n = 1 << 18;
  int* v;
  cudaMallocManaged(&v, 4 * n * sizeof(int));
  fill<<<n / 256, 256>>>(v, 4, 1);
  auto work = [v](int first) {
    for (int round = 0; round < 20; round++)
      for (int i = first; i < 4 * n; i += 4) ((volatile int*)v)[i] = round;
  };
  std::thread other(work, 1);
  work(2);
  other.join();
  cudaDeviceSynchronize();
  assert(v[4 * n - 4] == 1 && v[4 * n - 3] == 19 && v[4 * n - 2] == 19);
  cudaFree(v);
}

void both_only_read() {
  int *v, *total, own = 0, result;
  cudaMallocHost(&v, 32 * sizeof(int));
  cudaMalloc(&total, sizeof(int));
  cudaMemset(total, 0, sizeof(int));
  for (int i = 0; i < 32; i++) v[i] = i;
  sum_into<<<1, 32>>>(total, v);
  for (int i = 0; i < 32; i++) own += v[i];
  cudaMemcpy(&result, total, sizeof(int), cudaMemcpyDeviceToHost);
  v[0] = 5;  // the copy has waited for the kernel
  assert(own == result);
  cudaFree(total);
  cudaFreeHost(v);
}

// The kernel of the operating system must reach the half that is the host's.
void input_and_output_of_the_other_half() {
  const int half = 10000;
  char *buffer, *device;
  cudaMallocHost(&buffer, 2 * half);
  cudaMalloc(&device, half);
  cudaMemset(device, 1, half);
  int zeros = open("/dev/zero", O_RDONLY);
  FILE* file = tmpfile();
  for (int round = 0; round < 4; round++) {
    char* own = buffer + round % 2 * half;
    cudaMemcpyAsync(buffer + (round + 1) % 2 * half, device, half, cudaMemcpyDeviceToHost);
    assert(read(zeros, own, half) == half);
    assert(pwrite(fileno(file), own, half, 0) == half);
    assert(fwrite(own, 1, half, file) == half);
    rewind(file);
    assert(fread(own, 1, half, file) == half);
    rewind(file);
    assert(std::ifstream("/dev/zero").read(own, half).good());
    cudaDeviceSynchronize();
  }
  fclose(file);
  close(zeros);
  cudaFree(device);
  cudaFreeHost(buffer);
}

void registered_stack() {
  int v[32], *alias;
  cudaHostRegister(v, sizeof v, cudaHostRegisterMapped);
  cudaHostGetDevicePointer(&alias, v, 0);
  fill<<<1, 32>>>(alias, 1, 3);
  cudaHostUnregister((cudaDeviceSynchronize(), v));
  assert(v[31] == 3);
}

// Each of these waits for the kernel, though none names its stream.
void indirect_waits() {
  int *v, *scratch, plain;
  cudaStream_t first, second;
  cudaEvent_t event;
  cudaMallocManaged(&v, sizeof(int));
  cudaMalloc(&scratch, sizeof(int));
  cudaMemset(scratch, 0, sizeof(int));
  cudaStreamCreate(&first);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreate(&event);

  fill<<<1, 1, 0, first>>>(v, 1, 1);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event);
  cudaStreamSynchronize(second);
  assert(*v == 1);

  fill<<<1, 1, 0, first>>>(v, 1, 2);
  cudaMemcpy(&plain, scratch, sizeof(int), cudaMemcpyDeviceToHost);
  assert(*v == 2);

  fill<<<1, 1>>>(v, 1, 3);
  cudaEventRecord(event, first);
  cudaEventSynchronize(event);
  assert(*v == 3);

  fill<<<1, 1, 0, second>>>(v, 1, 4);
  cudaLaunchHostFunc(second, [](void* p) { ++*(int*)p; }, v);
  cudaStreamSynchronize(second);
  assert(*v == 5);

  fill<<<1, 1, 0, first>>>(v, 1, 6);
  cudaStreamDestroy(first);
  cudaStreamSynchronize(0);
  assert(*v == 6);

  fill<<<1, 1, 0, second>>>(v, 1, 7);
  cudaFree(scratch);
  assert(*v == 7);

  cudaEventDestroy(event);
  cudaStreamDestroy(second);
  cudaFree(v);
}

int main() {
  other_bytes_of_the_page();
  both_only_read();
  input_and_output_of_the_other_half();
  registered_stack();
  indirect_waits();
  much_work_on_other_bytes();
  puts("ok");
}
