// Course kernels with each of their barriers left out in turn.
// Usage: kernels                      lists the variants, as "NAME BARRIER"
//        kernels zeros|mixed          runs them all on that input
//        kernels zeros|mixed NAME N   runs one; barrier 0 leaves none out
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

constexpr int kBlocks = 2, kThreads = 256, kSide = 16, kCount = 4096;

#define KERNEL(name)      \
  template <int kLeftOut> \
  __global__ void name(const int* in, int* out)
#define BARRIER(number) \
  if (kLeftOut != (number)) __syncthreads()
#define T int(threadIdx.x)
#define I int(blockIdx.x * kThreads + threadIdx.x)
#define X (T % kSide)
#define Y (T / kSide)

KERNEL(matmul) {
  __shared__ int a[kSide][kSide], b[kSide][kSide];
  int sum = 0;
  for (int tile = 0; tile < 3; ++tile) {
    a[Y][X] = in[tile * kThreads + I];
    b[Y][X] = in[(tile + 4) * kThreads + I];
    BARRIER(1);
    for (int k = 0; k < kSide; ++k) sum += a[Y][k] * b[k][X];
    BARRIER(2);
  }
  out[I] = sum;
}

KERNEL(transpose) {
  __shared__ int tile[kSide][kSide + 1];
  for (int part = 0; part < 2; ++part) {
    tile[Y][X] = in[part * 1024 + I];
    BARRIER(1);
    out[part * 1024 + I] = tile[X][Y];
    BARRIER(2);
  }
}

KERNEL(sum) {
  __shared__ int tile[kThreads];
  tile[T] = 0;
  BARRIER(1);
  tile[T] = in[I] + in[I + 1024];
  BARRIER(2);
  for (int half = kThreads / 2; half > 0; half /= 2) {
    if (T < half) tile[T] += tile[T + half];
    BARRIER(3);
  }
  if (T == 0) out[blockIdx.x] = tile[0];
}

KERNEL(maximum) {
  __shared__ int tile[kThreads];
  tile[T] = in[I];
  BARRIER(1);
  for (int step = 1; step < kThreads; step *= 2) {
    if (T % (2 * step) == 0) tile[T] = max(tile[T], tile[T + step]);
    BARRIER(2);
  }
  const int most = tile[0];
  BARRIER(3);
  tile[T] = most - in[I];
  BARRIER(4);
  out[I] = tile[kThreads - 1 - T];
}

KERNEL(shuffle_sum) {
  __shared__ int sums[kThreads / 32], total;
  int value = in[I];
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_down_sync(~0u, value, distance);
  if (T % 32 == 0) sums[T / 32] = value;
  BARRIER(1);
  if (T == 0) {
    for (int warp = 1; warp < kThreads / 32; ++warp) value += sums[warp];
    total = value;
  }
  BARRIER(2);
  out[I] = total - in[I];
}

KERNEL(naive_scan) {
  __shared__ int tile[kThreads];
  tile[T] = in[I];
  BARRIER(1);
  for (int distance = 1; distance < kThreads; distance *= 2) {
    const int left = T >= distance ? tile[T - distance] : 0;
    BARRIER(2);
    tile[T] += left;
    BARRIER(3);
  }
  out[I] = tile[T];
}

KERNEL(tree_scan) {
  __shared__ int tile[2 * kThreads];
  tile[T] = in[I];
  tile[T + kThreads] = in[I + 1024];
  int step = 1;
  for (int active = kThreads; active > 0; active /= 2, step *= 2) {
    BARRIER(1);
    if (T < active) tile[step * (2 * T + 2) - 1] += tile[step * (2 * T + 1) - 1];
  }
  BARRIER(2);
  if (T == 0) tile[2 * kThreads - 1] = 0;
  for (int active = 1; active <= kThreads; active *= 2) {
    step /= 2;
    BARRIER(3);
    if (T >= active) continue;
    const int left = tile[step * (2 * T + 1) - 1];
    tile[step * (2 * T + 1) - 1] = tile[step * (2 * T + 2) - 1];
    tile[step * (2 * T + 2) - 1] += left;
  }
  BARRIER(4);
  out[I] = tile[T] + tile[T + kThreads];
}

KERNEL(stencil) {
  __shared__ int tiles[2][kThreads + 2];
  tiles[0][T + 1] = in[I];
  if (T < 4) tiles[T / 2][T % 2 * (kThreads + 1)] = 0;
  BARRIER(1);
  for (int step = 0; step < 4; ++step) {
    tiles[1 - step % 2][T + 1] = (tiles[step % 2][T] + tiles[step % 2][T + 2]) / 2;
    BARRIER(2);
  }
  out[I] = tiles[0][T + 1];
}

KERNEL(blur) {
  __shared__ unsigned char pixels[kSide][kSide], rows[kSide][kSide];
  pixels[Y][X] = in[I];
  BARRIER(1);
  rows[Y][X] = (pixels[Y][max(X - 1, 0)] + pixels[Y][min(X + 1, kSide - 1)]) / 2;
  BARRIER(2);
  out[I] = rows[max(Y - 1, 0)][X] + rows[min(Y + 1, kSide - 1)][X];
}

KERNEL(histogram) {
  __shared__ int bins[64];
  if (T < 64) bins[T] = 0;
  BARRIER(1);
  atomicAdd(&bins[in[I] % 64], 1);
  BARRIER(2);
  if (T < 64 && bins[T] != 0) atomicAdd(&out[T], bins[T]);
}

KERNEL(argmax) {
  __shared__ int best;
  if (T == 0) best = -1;
  BARRIER(1);
  atomicMax(&best, in[I]);
  BARRIER(2);
  if (in[I] == best) out[I] = 1;
}

KERNEL(compact) {
  __shared__ int kept[kThreads], count, start;
  if (T == 0) count = 0;
  BARRIER(1);
  if (in[I] % 2 == 0) kept[atomicAdd(&count, 1) & (kThreads - 1)] = in[I];
  BARRIER(2);
  if (T == 0) start = atomicAdd(&out[kCount - 1], count);
  BARRIER(3);
  if (T < count) out[(start + T) & 1023] = kept[T];
}

KERNEL(bitonic) {
  __shared__ int keys[kThreads];
  keys[T] = in[I];
  BARRIER(1);
  for (int size = 2; size <= kThreads; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      const int other = T ^ distance;
      if (other > T) {
        const int low = min(keys[T], keys[other]), high = max(keys[T], keys[other]);
        keys[T] = (T & size) == 0 ? low : high;
        keys[other] = (T & size) == 0 ? high : low;
      }
      BARRIER(2);
    }
  }
  out[I] = keys[T];
}

KERNEL(bodies) {
  __shared__ int4 tile[kThreads];
  int force = 0;
  for (int part = 0; part < 2; ++part) {
    tile[T] = reinterpret_cast<const int4*>(in)[part * kThreads + T];
    BARRIER(1);
    for (int j = 0; j < kThreads; j += 8)
      force += tile[j].w * (tile[j].x + tile[j].y + tile[j].z - T);
    BARRIER(2);
  }
  out[I] = force;
}

KERNEL(shortest_paths) {
  __shared__ int lengths[kSide][kSide];
  lengths[Y][X] = in[I];
  BARRIER(1);
  for (int k = 0; k < kSide; ++k) {
    const int through = lengths[Y][k] + lengths[k][X];
    BARRIER(2);
    lengths[Y][X] = min(lengths[Y][X], through);
    BARRIER(3);
  }
  out[I] = lengths[Y][X];
}

KERNEL(wavefront) {
  __shared__ int scores[kSide][kSide];
  scores[Y][X] = in[I];
  BARRIER(1);
  for (int diagonal = 2; diagonal < 2 * kSide - 1; ++diagonal) {
    if (X > 0 && Y > 0 && X + Y == diagonal)
      scores[Y][X] += max(scores[Y - 1][X], scores[Y][X - 1]);
    BARRIER(2);
  }
  out[I] = scores[Y][X];
}

KERNEL(any_match) {
  __shared__ int found;
  int matches = 0;
  for (int round = 0; round < 3; ++round) {
    if (T == 0) found = 0;
    BARRIER(1);
    if (T % 3 == 1 && in[round * 1024 + I] % 5 == 0) found = 1;
    BARRIER(2);
    matches += found;
    BARRIER(3);
  }
  out[I] = matches;
}

struct Variant {
  std::string name;
  int left_out;
  void (*kernel)(const int*, int*);
};

#define UP_TO_2(name) \
  {#name, 0, name<0>}, {#name, 1, name<1>}, { #name, 2, name < 2> }
#define UP_TO_3(name) \
  UP_TO_2(name), { #name, 3, name < 3> }
#define UP_TO_4(name) \
  UP_TO_3(name), { #name, 4, name < 4> }

int main(int argc, char** argv) {
  const Variant variants[] = {UP_TO_2(matmul),    UP_TO_2(transpose),   UP_TO_3(sum),
                              UP_TO_4(maximum),   UP_TO_2(shuffle_sum), UP_TO_3(naive_scan),
                              UP_TO_4(tree_scan), UP_TO_2(stencil),     UP_TO_2(blur),
                              UP_TO_2(histogram), UP_TO_2(argmax),      UP_TO_3(compact),
                              UP_TO_2(bitonic),   UP_TO_2(bodies),      UP_TO_3(shortest_paths),
                              UP_TO_2(wavefront), UP_TO_3(any_match)};
  if (argc == 1) {
    for (const Variant& variant : variants)
      printf("%s %d\n", variant.name.c_str(), variant.left_out);
    return 0;
  }
  std::vector<int> values(kCount);
  if (argv[1] == std::string("mixed")) {
    for (int i = 0; i < kCount; ++i) values[i] = i * 7919 % 251;
  }
  int *in, *out;
  cudaMalloc(&in, kCount * sizeof(int));
  cudaMalloc(&out, kCount * sizeof(int));
  cudaMemcpy(in, values.data(), kCount * sizeof(int), cudaMemcpyHostToDevice);
  for (const Variant& variant : variants) {
    if (argc == 4 && (variant.name != argv[2] || variant.left_out != atoi(argv[3]))) continue;
    cudaMemset(out, 0, kCount * sizeof(int));
    variant.kernel<<<kBlocks, kThreads>>>(in, out);
  }
  cudaFree(in);
  cudaFree(out);
  if (cudaGetLastError() == cudaSuccess) puts("done");
}
