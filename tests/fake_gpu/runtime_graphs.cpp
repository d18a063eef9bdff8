// The fake libcudart: building, changing and instantiating graphs.
#include <cstring>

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

cudaError_t AddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                    size_t count, const std::function<Action(Card&)>& make) {
  return RuntimeCall([&](Card& card) {
    Require(after != nullptr || count == 0);
    std::vector<const Node*> dependencies(count);
    for (size_t i = 0; i < count; ++i) dependencies[i] = reinterpret_cast<Node*>(after[i]);
    Give(node, &From<Graph>(graph).Add(make(card), dependencies));
  });
}

cudaError_t AddEdges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                     size_t count) {
  return RuntimeCall([&](Card&) {
    Require(count == 0 || (from != nullptr && to != nullptr));
    for (size_t i = 0; i < count; ++i)
      From<Graph>(graph).Connect(From<Node>(from[i]), From<Node>(to[i]));
  });
}

ChildGraph ChildOf(const Graph& graph) {
  for (const Node* node : graph.InOrder()) {
    Require(!std::holds_alternative<GraphAllocation>(node->action) &&
                !std::holds_alternative<GraphFree>(node->action),
            cudaErrorNotSupported);
  }
  return {graph.Clone()};
}

cudaError_t Instantiate(cudaGraphExec_t* executable, cudaGraph_t graph) {
  return RuntimeCall([&](Card&) {
    From<Graph>(graph).InOrder();  // refuses a cycle
    Give(executable, new Executable{From<Graph>(graph).Clone()});
  });
}

}  // namespace

extern "C" {

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) {
  return RuntimeCall([&](Card&) { Give(graph, new Graph); });
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return RuntimeCall([&](Card&) { delete &From<Graph>(graph); });
}
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return RuntimeCall([&](Card&) { ListNodes(From<Graph>(graph), nodes, count); });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* given) {
  return AddNode(node, graph, after, count, [&](Card& card) { return LaunchOfNode(card, given); });
}
cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, size_t count, void* to,
                                     const void* from, size_t size, cudaMemcpyKind kind) {
  return AddNode(node, graph, after, count,
                 [&](Card& card) { return CopyOfNode(card, to, from, size, kind); });
}
cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaMemcpy3DParms* copy) {
  return AddNode(node, graph, after, count, [&](Card& card) {
    CheckPitches(copy);
    return card.MakeCopy(RowsOf(copy->dstPtr, copy->dstPos), RowsOf(copy->srcPtr, copy->srcPos),
                         copy->extent, copy->kind);
  });
}
cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaMemsetParams* set) {
  return AddNode(node, graph, after, count, [&](Card& card) {
    Require(set->elementSize == 1 || set->elementSize == 2 || set->elementSize == 4);
    std::vector<uint8_t> element(set->elementSize);
    std::memcpy(element.data(), &set->value, element.size());
    return card.MakeSet({AddressFrom(set->dst), set->pitch}, element,
                        {set->width * set->elementSize, set->height, 1});
  });
}
cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* after, size_t count) {
  return AddNode(node, graph, after, count, [](Card&) { return Nothing{}; });
}
cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* after, size_t count,
                                 const cudaHostNodeParams* given) {
  return AddNode(node, graph, after, count,
                 [&](Card&) { return [call = *given] { call.fn(call.userData); }; });
}
cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* after, size_t count,
                                       cudaGraph_t child) {
  return AddNode(node, graph, after, count, [&](Card&) { return ChildOf(From<Graph>(child)); });
}
cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* after, size_t count,
                                     cudaMemAllocNodeParams* given) {
  return AddNode(node, graph, after, count, [&](Card&) {
    const Address base = CardAt(given->poolProps.location.id)
                             .Allocate(given->bytesize, MemoryKind::kDevice, Lifetime::kGraph);
    given->dptr = reinterpret_cast<void*>(base);
    return GraphAllocation{{base, given->bytesize}};
  });
}
cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* after, size_t count, void* base) {
  return AddNode(node, graph, after, count,
                 [&](Card& card) { return card.MakeGraphFree(AddressFrom(base)); });
}
cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* after, size_t count,
                                        cudaEvent_t event) {
  return AddNode(node, graph, after, count,
                 [&](Card&) { return EventRecord{&From<Event>(event)}; });
}
cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* after, size_t count,
                                      cudaEvent_t event) {
  return AddNode(node, graph, after, count, [&](Card&) { return EventWait{&From<Event>(event)}; });
}

#if CUDART_VERSION >= 13000
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData* data,
                                     size_t count) {
  for (size_t i = 0; data != nullptr && i < count; ++i) {
    if (data[i].type != 0 || data[i].from_port != 0) Lacks("programmatic dependencies");
  }
  return AddEdges(graph, from, to, count);
}
#else
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, size_t count) {
  return AddEdges(graph, from, to, count);
}
#endif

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
  return RuntimeCall([&](Card&) { delete &From<Executable>(executable); });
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

}  // extern "C"
}  // namespace cudacheck::fake_gpu
