// A graph allocates by an explicit node. Work captured behind that node uses the address before any launch.
// not on the fake GPU: it cannot capture into a given graph
#include <cstdio>
__global__ void add_index(int *v) { v[threadIdx.x] += threadIdx.x; }
int main() {
    const int n = 64;
    const size_t bytes = n * sizeof(int);
    int *out;
    cudaStream_t s;
    cudaStreamCreate(&s);
    cudaMallocHost(&out, bytes);
    cudaMemAllocNodeParams request = {};
    request.poolProps.allocType = cudaMemAllocationTypePinned;
    request.poolProps.location = {cudaMemLocationTypeDevice, 0};
    request.bytesize = bytes;
    cudaGraph_t graph;
    cudaGraphNode_t allocation;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &request);
    int *scratch = (int *)request.dptr;

    cudaStreamBeginCaptureToGraph(s, graph, &allocation, nullptr, 1, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(scratch, 0, bytes, s);
    add_index<<<1, n, 0, s>>>(scratch);
    cudaMemcpyAsync(out, scratch, bytes, cudaMemcpyDeviceToHost, s);
    cudaFreeAsync(scratch, s);
    cudaStreamEndCapture(s, &graph);

    cudaGraphExec_t exec;
    cudaGraphInstantiate(&exec, graph, 0);
    cudaGraphLaunch(exec, s);
    cudaGraphLaunch(exec, s);
    cudaStreamSynchronize(s);
    bool good = true;
    for (int i = 0; i < n; i++) good &= out[i] == i;
    cudaGraphExecDestroy(exec);
    cudaGraphDestroy(graph);
    cudaFreeHost(out);
    cudaStreamDestroy(s);
    puts(good ? "ok" : "wrong");
    return !good;
}
