// The fake libcudart: graphs, captured from one stream or built node by node.
#include <cstring>
#include <utility>

#include "tests/fake_gpu/runtime.h"

namespace cudacheck::fake_gpu {
namespace {

KernelLaunch LaunchOfNode(Card& card, const cudaKernelNodeParams* given) {
  Require(given != nullptr);
  return {KernelOf(card, given->func),
          {given->gridDim, given->blockDim, given->sharedMemBytes},
          given->kernelParams};
}

Action CopyOfNode(Card& card, void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return card.MakeCopy({AddressFrom(to)}, {AddressFrom(from)}, {size, 1, 1}, kind);
}

cudaError_t AddNode(cudaGraphNode_t* node, cudaGraph_t graph,
                    const std::function<Action(Card&)>& make) {
  return RuntimeCall(
      [&](Card& card) { Give(node, &From<Graph>(graph).nodes.emplace_back(Node{make(card)})); });
}

ChildGraph CloneOf(const Graph& graph) {
  auto clone = std::make_shared<Graph>();
  for (const Node& node : graph.nodes) {
    Require(!std::holds_alternative<GraphAllocation>(node.action) &&
                !std::holds_alternative<GraphFree>(node.action),
            cudaErrorNotSupported);
    const auto* child = std::get_if<ChildGraph>(&node.action);
    clone->nodes.push_back({child != nullptr ? CloneOf(*child->graph) : node.action});
  }
  return {clone};
}

void Flatten(const Graph& graph, Graph& executable) {
  for (const Node& node : graph.nodes) {
    if (const auto* child = std::get_if<ChildGraph>(&node.action)) {
      Flatten(*child->graph, executable);
    } else {
      executable.nodes.push_back({node.action, &node});
    }
  }
}

cudaError_t Instantiate(cudaGraphExec_t* executable, cudaGraph_t graph) {
  return RuntimeCall([&](Card&) {
    auto copy = std::make_unique<Graph>();
    Flatten(From<Graph>(graph), *copy);
    Give(executable, copy.release());
  });
}

}  // namespace

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode) {
  return RuntimeCall([&](Card& card) {
    Require(handle != nullptr && handle != cudaStreamLegacy, cudaErrorStreamCaptureUnsupported);
    Stream& stream = card.queue().StreamOf(handle);
    Require(stream.capture == nullptr, cudaErrorIllegalState);
    stream.capture = new Graph;
  });
}
cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return RuntimeCall([&](Card& card) {
    Stream& stream = card.queue().StreamOf(handle);
    Require(stream.capture != nullptr, cudaErrorIllegalState);
    Give(graph, std::exchange(stream.capture, nullptr));
  });
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) {
  return RuntimeCall([&](Card&) { Give(graph, new Graph); });
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return RuntimeCall([&](Card&) { delete &From<Graph>(graph); });
}
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return RuntimeCall([&](Card&) { ListNodes(graph, nodes, count); });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*,
                                   size_t, const cudaKernelNodeParams* given) {
  return AddNode(node, graph, [&](Card& card) { return LaunchOfNode(card, given); });
}
cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t*, size_t, void* to, const void* from,
                                     size_t size, cudaMemcpyKind kind) {
  return AddNode(node, graph, [&](Card& card) { return CopyOfNode(card, to, from, size, kind); });
}
cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*,
                                   size_t, const cudaMemcpy3DParms* copy) {
  return AddNode(node, graph, [&](Card& card) {
    CheckPitches(copy);
    return card.MakeCopy(RowsOf(copy->dstPtr, copy->dstPos), RowsOf(copy->srcPtr, copy->srcPos),
                         copy->extent, copy->kind);
  });
}
cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*,
                                   size_t, const cudaMemsetParams* set) {
  return AddNode(node, graph, [&](Card& card) {
    Require(set->elementSize == 1 || set->elementSize == 2 || set->elementSize == 4);
    std::vector<uint8_t> element(set->elementSize);
    std::memcpy(element.data(), &set->value, element.size());
    return card.MakeSet({AddressFrom(set->dst), set->pitch}, element,
                        {set->width * set->elementSize, set->height, 1});
  });
}
cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*,
                                  size_t) {
  return AddNode(node, graph, [](Card&) { return Nothing{}; });
}
cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*,
                                 size_t, const cudaHostNodeParams* given) {
  return AddNode(node, graph, [&](Card&) { return [call = *given] { call.fn(call.userData); }; });
}
cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t*, size_t, cudaGraph_t child) {
  return AddNode(node, graph, [&](Card&) { return CloneOf(From<Graph>(child)); });
}
cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t*, size_t,
                                     cudaMemAllocNodeParams* given) {
  return AddNode(node, graph, [&](Card& card) {
    const Address base = card.Allocate(given->bytesize, MemoryKind::kDevice, Lifetime::kGraph);
    given->dptr = reinterpret_cast<void*>(base);
    return GraphAllocation{{base, given->bytesize}};
  });
}
cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t*, size_t, void* base) {
  return AddNode(node, graph, [&](Card& card) { return card.MakeGraphFree(AddressFrom(base)); });
}

// It fails for a function that came through the driver, as the real one does.
cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* result) {
  return RuntimeCall([&](Card&) {
    void** arguments = ArgumentsOf(From<Node>(node));
    const auto& launch = std::get<KernelLaunch>(From<Node>(node).action);
    const void* stub = StubOf(*launch.function);
    Require(stub != nullptr, cudaErrorInvalidDeviceFunction);
    *result = {const_cast<void*>(stub), launch.geometry.grid, launch.geometry.block,
               static_cast<unsigned>(launch.geometry.shared_bytes), arguments};
  });
}
cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* given) {
  return RuntimeCall([&](Card& card) { From<Node>(node).action = LaunchOfNode(card, given); });
}
cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from,
                                           size_t size, cudaMemcpyKind kind) {
  return RuntimeCall(
      [&](Card& card) { From<Node>(node).action = CopyOfNode(card, to, from, size, kind); });
}

#if CUDART_VERSION >= 12000
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  return Instantiate(executable, graph);
}
#endif
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long) {
  return Instantiate(executable, graph);
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return RuntimeCall([&](Card&) { delete &From<Graph>(executable); });
}
cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* given) {
  return RuntimeCall(
      [&](Card& card) { InstanceOf(executable, node).action = LaunchOfNode(card, given); });
}
cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               void* to, const void* from, size_t size,
                                               cudaMemcpyKind kind) {
  return RuntimeCall([&](Card& card) {
    InstanceOf(executable, node).action = CopyOfNode(card, to, from, size, kind);
  });
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return RuntimeCall([&](Card& card) {
    for (const Node& node : From<Graph>(executable).nodes) card.queue().Submit(stream, node.action);
  });
}

}  // extern "C"
}  // namespace cudacheck::fake_gpu
