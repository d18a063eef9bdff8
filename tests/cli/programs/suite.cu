// A GoogleTest suite with a mistake in two tests, a leak in one, and one that needs a GPU.
#include <gtest/gtest.h>

__global__ void number(int* values) { values[threadIdx.x] = threadIdx.x; }

static void fill(int count, int threads) {
  int* values;
  cudaMalloc(&values, count * sizeof(int));
  number<<<1, threads>>>(values);
  cudaFree(values);
}

TEST(Fill, Exact) { fill(8, 8); }

TEST(Share, ByHandle) {
  cudaIpcMemHandle_t handle;
  cudaIpcGetMemHandle(&handle, nullptr);
}

TEST(Fill, One_more) { fill(8, 9); }

TEST(Keep, Forever) {
  int* values;
  cudaMalloc(&values, 4);
}

class Sizes : public testing::TestWithParam<int> {};
TEST_P(Sizes, Fit) { fill(GetParam(), 16); }
INSTANTIATE_TEST_SUITE_P(Some, Sizes, testing::Values(16, 15));

class Streams : public testing::TestWithParam<int> {};
TEST_P(Streams, AreLeft) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
}
INSTANTIATE_TEST_SUITE_P(Many, Streams, testing::Range(0, 16));

__global__ void rare() { asm volatile("{ .reg .pred p; istypep.texref p, 0; }"); }
TEST(Share, DISABLED_ByInstruction) { rare<<<1, 1>>>(); }

TEST(Host, Only) { EXPECT_EQ(1 + 1, 2); }
