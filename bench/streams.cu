// A pipeline that uploads, smooths and downloads a buffer in chunks, in one stream and in four.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void smooth(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = (in[max(i - 1, 0)] + 2 * in[i] + in[min(i + 1, n - 1)]) / 4;
}

int main(int count, char** words) {
  if (count != 2) return std::fputs("usage: streams COUNT\n", stderr), 2;
  constexpr int kChunk = 1 << 16, kChunks = 64, kRounds = 5;
  constexpr size_t kBytes = kChunk * sizeof(float);
  std::vector<cudaStream_t> streams(std::atoi(words[1]));
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  float *host, *in, *out;
  cudaMallocHost(&host, kChunks * kBytes);
  cudaMalloc(&in, kChunks * kBytes);
  cudaMalloc(&out, kChunks * kBytes);
  std::fill_n(host, kChunks * kChunk, 1.0f);

  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < kRounds; ++round) {
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      const int first = chunk * kChunk;
      cudaStream_t stream = streams[chunk % streams.size()];
      cudaMemcpyAsync(in + first, host + first, kBytes, cudaMemcpyHostToDevice, stream);
      smooth<<<kChunk / 256, 256, 0, stream>>>(in + first, out + first, kChunk);
      cudaMemcpyAsync(host + first, out + first, kBytes, cudaMemcpyDeviceToHost, stream);
    }
    cudaDeviceSynchronize();
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("seconds=%.5f\n", time.count());
  const bool good = host[kChunk] == 1.0f;
  cudaFreeHost(host);
  cudaFree(in);
  cudaFree(out);
  return good ? 0 : 1;
}
