// A correct program built with ThreadSanitizer gets no report from either tool. Its threads use
// CUDA at the same time, and hand data over through CUDA's own waits. ThreadSanitizer cannot see
// those of a real driver.
// devices: cpu
// nvcc: -O1 -Xcompiler -fsanitize=thread
// options: cpu_threads=3
#include <cstdio>
#include <thread>
#include <vector>

__global__ void Number(int* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = i;
}

struct Job {
  int* values;
  long sum;
};

constexpr int kBlocks = 512, kThreads = 128, kCount = kBlocks * kThreads;

void Sum(void* argument) {
  auto* job = static_cast<Job*>(argument);
  for (int i = 0; i < kCount; ++i) job->sum += job->values[i];
}

void Work(long* total) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  for (int round = 0; round < 3; ++round) {
    Job job = {nullptr, 0};
    int* device;
    cudaMalloc(&device, kCount * sizeof(int));
    cudaMallocHost(&job.values, kCount * sizeof(int));
    Number<<<kBlocks, kThreads, 0, stream>>>(device);
    cudaMemcpyAsync(job.values, device, kCount * sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaLaunchHostFunc(stream, Sum, &job);
    cudaStreamSynchronize(stream);
    *total += job.sum;
    cudaFreeHost(job.values);
    cudaFree(device);
  }
  cudaStreamDestroy(stream);
}

int main() {
  std::vector<long> totals(3);
  std::vector<std::thread> threads;
  for (long& total : totals) threads.emplace_back(Work, &total);
  for (std::thread& thread : threads) thread.join();
  bool good = true;
  for (const long total : totals) good &= total == 3L * kCount * (kCount - 1) / 2;
  puts(good ? "ok" : "wrong");
}
