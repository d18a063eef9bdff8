// A graph's first kernel makes the indices that two more follow side by side. Before the graph runs,
// the table holds zeros, with which all their threads would race on one element.
#include <cstdio>
const int n = 64;
__global__ void number(int *places) { places[blockIdx.x * n + threadIdx.x] = 2 * threadIdx.x + blockIdx.x; }
__global__ void scatter(const int *places, int *out) { out[places[threadIdx.x]] += threadIdx.x; }
int main() {
  int *d_places, *d_out, out[2 * n];
  cudaMalloc(&d_places, sizeof out);
  cudaMalloc(&d_out, sizeof out);
  cudaMemset(d_places, 0, sizeof out);
  cudaMemset(d_out, 0, sizeof out);
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  void *table[] = {&d_places};
  const cudaKernelNodeParams numbering{(void *)number, dim3(2), dim3(n), 0, table};
  cudaGraphNode_t first, next;
  cudaGraphAddKernelNode(&first, graph, nullptr, 0, &numbering);
  for (int half = 0; half < 2; half++) {
    int *places = d_places + half * n;
    void *arguments[] = {&places, &d_out};
    const cudaKernelNodeParams scattering{(void *)scatter, dim3(1), dim3(n), 0, arguments};
    cudaGraphAddKernelNode(&next, graph, &first, 1, &scattering);
  }
  cudaGraphExec_t executable;
  cudaGraphInstantiateWithFlags(&executable, graph, 0);
  cudaGraphLaunch(executable, 0);
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaFree(d_places);
  cudaFree(d_out);
  puts(out[10] == 5 && out[11] == 5 ? "ok" : "wrong");
}
