// cudaGraphExecNodeSetParams points a memset node at a second buffer, so the first may be freed before the relaunch.
// toolkit: 13
// not on the fake GPU: it has no cudaGraphAddNode
#include <cstdio>
const int n = 64;
static bool holds(const int *d_v, int value) {
    int v[n] = {};
    cudaMemcpy(v, d_v, sizeof v, cudaMemcpyDeviceToHost);
    bool good = true;
    for (int x : v) good &= x == value;
    return good;
}
int main() {
    int *d_first, *d_second;
    cudaMalloc(&d_first, n * sizeof(int));
    cudaMalloc(&d_second, n * sizeof(int));
    cudaGraphNodeParams params = {cudaGraphNodeTypeMemset};
    params.memset.dst = d_first;
    params.memset.value = 5;
    params.memset.elementSize = sizeof(int);
    params.memset.width = n;
    params.memset.height = 1;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params);
    cudaGraphInstantiate(&exec, graph, 0);
    cudaGraphLaunch(exec, 0);
    bool good = holds(d_first, 5);

    params.memset.dst = d_second;
    params.memset.value = 9;
    good &= cudaGraphExecNodeSetParams(exec, node, &params) == cudaSuccess;
    cudaFree(d_first);
    cudaGraphLaunch(exec, 0);
    good &= holds(d_second, 9);
    cudaGraphExecDestroy(exec);
    cudaGraphDestroy(graph);
    cudaFree(d_second);
    puts(good ? "ok" : "wrong");
    return !good;
}
