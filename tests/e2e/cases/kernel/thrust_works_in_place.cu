// thrust::unique and its kin overwrite what other blocks have read, ordered only by their own flags.
// devices: cpu
// not on the fake GPU: it lacks cudaFuncGetAttributes
#include <thrust/device_vector.h>
#include <thrust/remove.h>
#include <thrust/unique.h>

#include <cstdio>
#include <vector>

constexpr int kCount = 20'000, kRun = 5;

struct IsOdd {
  __device__ bool operator()(int value) const {
#ifndef FIXED
    *calls += 1;  // expect: data-race
#endif
    return value % 2 != 0;
  }
  int* calls;
};

int main() {
  std::vector<int> runs(kCount);
  for (int i = 0; i < kCount; ++i) runs[i] = i / kRun;
  thrust::device_vector<int> values = runs, calls(1);
  auto end = thrust::unique(values.begin(), values.end());
  end = thrust::unique(values.begin(), end);
  end = thrust::remove_if(values.begin(), end, IsOdd{calls.data().get()});
  if (end - values.begin() == kCount / kRun / 2 && values[7] == 14) puts("ok");
}
