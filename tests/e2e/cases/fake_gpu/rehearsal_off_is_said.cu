// Without rehearsals a race goes unseen on a GPU, and the summary says which checks did not run.
// devices: fake-gpu
// options: rehearse=0
// says: checks that did not run: missing-sync, barrier-divergence, stream-race, data-race, deadlock
// never says: rehearsed
#include <cstdio>
__global__ void count(int *total) { ++*total; }
int main() {
  int *d_total;
  cudaMalloc(&d_total, sizeof(int));
  cudaMemset(d_total, 0, sizeof(int));
  count<<<2, 64>>>(d_total);
  cudaFree(d_total);
  puts("ok");
}
