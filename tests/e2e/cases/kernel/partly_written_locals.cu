// Correct: local variables of which parts stay unwritten, and are moved about but never used.
#include <cstdio>
#include <cuda/std/optional>

constexpr int kThreads = 64, kCount = 50;

struct Padded {
  char tag;
  double value;
  short extra;
};
struct Flags {
  unsigned low : 3, unused : 9, high : 4;
};
struct Stack {
  int size, items[12];
};
struct Twice {
  __device__ int operator()(int x) const { return 2 * x; }
};

__device__ __noinline__ Padded Make(int t) {
  Padded made;
  made.tag = 'p';
  made.value = t;
  return made;
}
__device__ __noinline__ int Unpack(Flags flags) { return flags.low + flags.high; }
__device__ __noinline__ int Top(Stack stack, Twice twice) {
  return twice(stack.items[stack.size - 1]);
}
__device__ __noinline__ cuda::std::optional<int> Half(int t) {
  if (t % 2) return cuda::std::nullopt;
  return t / 2;
}

__global__ void Compute(const int* in, Padded* records, int* out) {
  const int t = threadIdx.x;
  records[t] = Make(t);
  Flags flags;
  flags.low = t % 8;
  flags.high = 1;
  Stack stack;
  for (stack.size = 0; stack.size <= t % 5; stack.size++) stack.items[stack.size] = t;
  int sum = Unpack(flags) + Top(stack, Twice()) + Half(t).value_or(0);

  int first;
  if (t % 32 == 0) first = in[t];
  sum += __shfl_sync(~0u, first, 0);

  float angle;
  if (t < kCount) angle = in[t] * 1e20f;
  const float sine = sinf(angle);
  __syncthreads();
  if (t < kCount && fabsf(sine) > 1) sum = -1;
  out[t] = sum;
  if (t == 1) printf("%c %.1f\n", records[t].tag, records[t].value);
}

int main() {
  int values[kThreads], *d_values;
  Padded records[kThreads], *d_records;
  for (int t = 0; t < kThreads; t++) values[t] = t;
  cudaMalloc(&d_values, 2 * sizeof values);
  cudaMalloc(&d_records, sizeof records);
  cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice);
  Compute<<<1, kThreads>>>(d_values, d_records, d_values + kThreads);
  cudaMemcpy(values, d_values + kThreads, sizeof values, cudaMemcpyDeviceToHost);
  cudaMemcpy(records, d_records, sizeof records, cudaMemcpyDeviceToHost);
  cudaFree(d_values);
  cudaFree(d_records);
  bool good = true;
  for (int t = 0; t < kThreads; t++) {
    good &= records[t].value == t;
    good &= values[t] == t % 8 + 1 + 2 * t + (t % 2 ? 0 : t / 2) + t / 32 * 32;
  }
  puts(good ? "ok" : "wrong");
}
