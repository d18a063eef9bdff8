// A kernel that still runs at exit may hold faults that it has not reported, so the run is not clean.
// devices: fake-gpu
// summary: incomplete
// status: 125
// says: still running
#include "parts/fake_gpu.h"

__global__ void neverEnds() {}

int main() {
  neverEnds<<<1, 1>>>();
  puts("ok");
}
