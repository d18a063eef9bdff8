// Kernels for checks_test.cpp. Each gets two arrays of 64 ints, and is correct only for small `n`.
#include <mma.h>

#define KERNEL(name) extern "C" __global__ void name(int* a, int* b, int n)

KERNEL(plain) { b[threadIdx.x + n] = a[threadIdx.x]; }
KERNEL(below) { b[threadIdx.x] = a[static_cast<int>(threadIdx.x) - n]; }
KERNEL(guarded) {
  if (threadIdx.x % 2 == 1) b[threadIdx.x + n] = 1;
}
KERNEL(merged) {
  const int* from = a + threadIdx.x + n;
  b[threadIdx.x] = from[0] + from[1] + from[2];
}
KERNEL(gather) { b[threadIdx.x] = a[a[threadIdx.x] + n] + a[a[threadIdx.x + 1]]; }
KERNEL(atomic) { atomicAdd(&b[threadIdx.x + n], 1); }
KERNEL(vector) { reinterpret_cast<int4*>(b + n)[threadIdx.x % 4] = make_int4(1, 2, 3, 4); }
KERNEL(chosen) { (threadIdx.x < 16 ? a : b)[threadIdx.x + n] = 7; }

KERNEL(rising) {
  int sum = 0;
  for (int i = 0; i < n; ++i) sum += a[i];
  b[threadIdx.x] = sum;
}
KERNEL(falling) {
  int sum = 0;
#pragma unroll 1
  for (int i = 63; i >= 64 - n; --i) sum += a[i];
  b[threadIdx.x] = sum;
}
KERNEL(wrapping) {
  const size_t step = a[2];
#pragma unroll 1
  for (size_t i = 5; i >= static_cast<size_t>(2 - n); i -= step) b[i] = 0;
}
KERNEL(searching) {
  int i = 0;
#pragma unroll 1
  while (a[i * 1024] != n) ++i;
  b[threadIdx.x] = i;
}
KERNEL(striding) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) b[i] = i;
}

KERNEL(nested) {
  int sum = 0;
#pragma unroll 1
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) sum += a[row * n + column];
  }
  b[threadIdx.x] = sum;
}
KERNEL(window) {
  int sum = 0;
#pragma unroll 1
  for (int y = -1; y < n - 1; ++y) {
#pragma unroll 1
    for (int x = -1; x < n - 1; ++x) {
      if (x >= 0 && y >= 0) sum += a[y * 8 + x];
    }
  }
  b[threadIdx.x] = sum;
}
KERNEL(border) {
  int sum = 0;
  const int centre = 2 * threadIdx.x, reach = a[3];
#pragma unroll 1
  for (int i = centre - reach; i <= centre + reach; ++i) {
    if (i >= 0 && i < n) sum += a[i];
  }
  b[threadIdx.x] = sum;
}
KERNEL(triangle) {
  int sum = 0;
#pragma unroll 1
  for (int row = 0; row < n; ++row) {
#pragma unroll 1
    for (int column = 0; column <= row; ++column) sum += a[row * (row + 1) / 2 + column];
  }
  b[threadIdx.x] = sum;
}
KERNEL(either) {
  if (a[threadIdx.x] % 3 == 1) {
    b[threadIdx.x + n] = a[threadIdx.x + 1];
  } else {
    atomicAdd(&b[threadIdx.x], 1);
  }
}
KERNEL(sometimes) {
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    if (a[i % 64] % 2 == 0) sum += a[i - 2 * (i > 1)];
  }
  b[threadIdx.x] = sum;
}
KERNEL(butterfly) {
  __shared__ int own[32];
  own[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  b[threadIdx.x] = own[threadIdx.x ^ n];
}

KERNEL(two_tiles) {
  __shared__ volatile int fixed[32];
  extern __shared__ volatile int sized[];
  fixed[threadIdx.x] = a[threadIdx.x];
  sized[threadIdx.x] = fixed[threadIdx.x];
  b[threadIdx.x] = sized[threadIdx.x];
}
namespace cub {
__device__ __forceinline__ int Exchange(int value, int place) {
  __shared__ volatile int storage[32];
  storage[place] = value;
  return storage[place];
}
__global__ void Own(int* a, int* b, int n) {
  b[threadIdx.x] = Exchange(a[threadIdx.x], threadIdx.x + n);
}
}  // namespace cub
KERNEL(uses_library) { b[threadIdx.x] = cub::Exchange(a[threadIdx.x], threadIdx.x + n); }
KERNEL(shared) {
  __shared__ int first[32], second[32];
  first[threadIdx.x] = second[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  b[threadIdx.x] = first[threadIdx.x + n] + second[31 - threadIdx.x];
}
KERNEL(dynamic) {
  extern __shared__ int pool[];
  pool[threadIdx.x + n] = 1;
}
KERNEL(local) {
  int own[8];
  for (int i = 0; i < 8; ++i) own[i] = a[i];
  b[threadIdx.x] = own[threadIdx.x % 8 + n];
}

__device__ __noinline__ int* Element(int* array, int index) { return array + index; }
__device__ __noinline__ void Store(int* place, int value) { *place = value; }
KERNEL(through_calls) { Store(Element(b, threadIdx.x + n), 3); }

KERNEL(tile) {
  using namespace nvcuda::wmma;
  fragment<accumulator, 8, 8, 32, int> sums;
  load_matrix_sync(sums, a + n, 8, mem_row_major);
  store_matrix_sync(b, sums, 8, mem_col_major);
}
KERNEL(tiles) {
  using namespace nvcuda::wmma;
  fragment<accumulator, 8, 8, 32, int> sums;
  fill_fragment(sums, 0);
  // In the last round only the last lane's own load can fail, and the warp must stay together.
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    sums.x[0] += a[threadIdx.x + i];
    store_matrix_sync(b, sums, 8, mem_row_major);
  }
}
KERNEL(rows) {
  __shared__ int4 own[16];
  if (threadIdx.x < 16) own[threadIdx.x] = reinterpret_cast<int4*>(a)[threadIdx.x];
  __syncwarp();
  const unsigned row = __cvta_generic_to_shared(own + threadIdx.x + n);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
               : "=r"(b[threadIdx.x])
               : "r"(row)
               : "memory");
}

KERNEL(loaded) {
  int* volatile* slot = reinterpret_cast<int* volatile*>(a);
  if (threadIdx.x == 0) *slot = b;
  __syncthreads();
  (*slot)[threadIdx.x + n] = 5;
  __syncthreads();
  if (threadIdx.x == 0) *slot = nullptr;
}
KERNEL(row_pointers) {
  int** rows = reinterpret_cast<int**>(a);
  if (threadIdx.x < 8) rows[threadIdx.x] = b;
  __syncthreads();
  int sum = 0;
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < n; ++column) sum += rows[row][row * 8 + column];
  }
  __syncthreads();
  if (threadIdx.x < 8) rows[threadIdx.x] = nullptr;
  a[32 + threadIdx.x] = sum;
}
KERNEL(walk) {
  struct Node {
    Node* next;
    int* values;
  };
  Node* nodes = reinterpret_cast<Node*>(a);
  if (threadIdx.x < 4)
    nodes[threadIdx.x] = {threadIdx.x < 3 ? &nodes[threadIdx.x + 1] : nullptr, b};
  __syncthreads();
  int sum = 0, index = n;
  for (const Node* node = nodes; node != nullptr; node = node->next) sum += node->values[index++];
  __syncthreads();
  if (threadIdx.x < 16) a[threadIdx.x] = 0;
  a[32 + threadIdx.x] = sum;
}
