// The calls that add and change a graph's nodes, and those that make a graph executable.
#include "preload/decoders/common.h"

namespace cudacheck {
namespace {

Operation EmptyNode() { return {}; }

Operation KernelNode(const cudaKernelNodeParams* given) {
  if (given == nullptr) return Malformed();
  return WithPackedArguments(Kernel(given->func, given->gridDim, given->blockDim,
                                    given->kernelParams, given->sharedMemBytes),
                             given->extra);
}

Operation DriverKernelNodeWith(const void* function, const DriverKernelNode& given) {
  const Dim3 &grid = given.grid, &block = given.block;
  return WithPackedArguments(Kernel(function, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z},
                                    given.arguments, given.shared_bytes),
                             given.extra);
}

Operation FirstDriverKernelNode(const DriverKernelNode* given) {
  return given != nullptr ? DriverKernelNodeWith(given->function, *given) : Malformed();
}

Operation SecondDriverKernelNode(const DriverKernelNode2* given) {
  if (given == nullptr) return Malformed();
  return DriverKernelNodeWith(
      given->first.function != nullptr ? given->first.function : given->kernel, given->first);
}

Operation FillNode(const cudaMemsetParams* given) {
  if (given == nullptr) return Malformed();
  const Fill fill = DescribeFillNode(*given);
  const Region& region = fill.destination;
  const uint32_t size = fill.element_size;
  const bool valid = (size == 1 || size == 2 || size == 4) && region.object % size == 0 &&
                     !region.box.empty() && (region.box.flat() || region.box.width <= region.pitch);
  return {fill, valid ? cudaSuccess : cudaErrorInvalidValue};
}

Operation HostNode(const cudaHostNodeParams* given) {
  if (given == nullptr || given->fn == nullptr) return Malformed();
  return {HostFunction{given->fn, given->userData}};
}

Operation AllocationNode(cudaMemAllocNodeParams* given) {
  if (given == nullptr) return Malformed();
  Operation operation = MallocInStream(&given->dptr, given->bytesize);
  Allocate& allocate = *operation.As<Allocate>();
  if (const cudaMemLocation& place = given->poolProps.location;
      place.type == cudaMemLocationTypeDevice) {
    allocate.device = place.id;
  }
  for (size_t i = 0; given->accessDescs != nullptr && i < given->accessDescCount; ++i) {
    const cudaMemAccessDesc& access = given->accessDescs[i];
    if (access.location.type == cudaMemLocationTypeDevice)
      allocate.shared_with.Set(access.location.id, access.flags != cudaMemAccessFlagsProtNone);
  }
  return operation;
}

// Some of the driver's calls name a context as well, in which the node runs.
template <auto kDecode>
constexpr auto kInContext = [](auto* given, CUcontext) { return kDecode(given); };

Operation ChildNode(cudaGraph_t graph) { return {ChildGraph{graph}}; }
Operation RecordNode(cudaEvent_t event) { return {RecordEvent{event}}; }
Operation WaitNode(cudaEvent_t event) { return {AwaitEvent{event}}; }

// The start of cudaGraphNodeParams, which came with CUDA 12.2.
struct NodeParameters {
  cudaGraphNodeType type;
  int reserved[3];
  union {
    cudaKernelNodeParams kernel;
    struct {
      int flags, reserved[3];
      cudaMemcpy3DParms volume;
    } copy;
    cudaMemsetParams fill;
    cudaHostNodeParams host;
    cudaGraph_t child;
    cudaEvent_t event;
    cudaMemAllocNodeParams allocation;
    void* freed;
  };
};

Operation AnyNode(NodeParameters* given) {
  if (given == nullptr) return Malformed();
  switch (given->type) {
    case cudaGraphNodeTypeEmpty:
      return EmptyNode();
    case cudaGraphNodeTypeKernel:
      return KernelNode(&given->kernel);
    case cudaGraphNodeTypeMemcpy:
      return Memcpy3D(&given->copy.volume);
    case cudaGraphNodeTypeMemset:
      return FillNode(&given->fill);
    case cudaGraphNodeTypeHost:
      return HostNode(&given->host);
    case cudaGraphNodeTypeGraph:
      return ChildNode(given->child);
    case cudaGraphNodeTypeEventRecord:
      return RecordNode(given->event);
    case cudaGraphNodeTypeWaitEvent:
      return WaitNode(given->event);
    case cudaGraphNodeTypeMemAlloc:
      return AllocationNode(&given->allocation);
    case cudaGraphNodeTypeMemFree:
      return FreeOf<Free::Family::kDevice>(given->freed);
    default:
      return {Undecoded{}};
  }
}

// Newer forms of the call have data for each edge, which only allows work to overlap.
template <typename... EdgeData>
using AddNodeCall = cudaError_t(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*, EdgeData...,
                                size_t, NodeParameters*);

cudaError_t AddNodeWithEdges(HookedCall& call, cudaGraphNode_t* result, cudaGraph_t graph,
                             const cudaGraphNode_t* after, const void* /*edge_data*/, size_t count,
                             NodeParameters* given) {
  return kAddNode<AnyNode>(call, result, graph, after, count, given);
}

// The toolkits agree only on the first two arguments of these two.

cudaError_t Instantiate(HookedCall& call, cudaGraphExec_t* result, cudaGraph_t graph, Word third,
                        Word fourth, Word fifth) {
  const cudaError_t status = call.Query(Arguments(result, graph, third, fourth, fifth));
  if (status == cudaSuccess && !call.is_librarys())
    call.session().analyzer().OnInstantiated(*result, graph);
  return status;
}

cudaError_t Update(HookedCall& call, cudaGraphExec_t executable, cudaGraph_t graph, Word third,
                   Word fourth) {
  const cudaError_t status = call.Query(Arguments(executable, graph, third, fourth));
  Analyzer& analyzer = call.session().analyzer();
  if (status == cudaSuccess)
    call.is_librarys() ? analyzer.ForgetExecutable(executable)
                       : analyzer.OnUpdated(executable, graph);
  return status;
}

cudaError_t SetEnabled(HookedCall& call, cudaGraphExec_t executable, cudaGraphNode_t node,
                       unsigned enabled) {
  const cudaError_t status = call.Query(Arguments(executable, node, enabled));
  if (status == cudaSuccess)
    call.session().analyzer().OnNodeEnabled(executable, node, enabled != 0);
  return status;
}

template <typename... Values>
using AddCall = cudaError_t(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*, size_t,
                            Values...);
template <typename... Values>
using SetCall = cudaError_t(cudaGraphNode_t, Values...);
template <typename... Values>
using SetInExecutableCall = cudaError_t(cudaGraphExec_t, cudaGraphNode_t, Values...);

}  // namespace

HookRows GraphHooks() {
  return {
      CUDACHECK_ROW(cudaGraphAddEmptyNode, kAddNode<EmptyNode>),
      CUDACHECK_ROW(cudaGraphAddKernelNode, kAddNode<KernelNode>),
      CUDACHECK_ROW(cudaGraphAddMemcpyNode, kAddNode<Memcpy3D>),
      CUDACHECK_ROW(cudaGraphAddMemcpyNode1D, kAddNode<Memcpy>),
      CUDACHECK_ROW(cudaGraphAddMemcpyNodeToSymbol, kAddNode<MemcpyToSymbol>),
      CUDACHECK_ROW(cudaGraphAddMemcpyNodeFromSymbol, kAddNode<MemcpyFromSymbol>),
      CUDACHECK_ROW(cudaGraphAddMemsetNode, kAddNode<FillNode>),
      CUDACHECK_ROW(cudaGraphAddHostNode, kAddNode<HostNode>),
      CUDACHECK_ROW(cudaGraphAddChildGraphNode, kAddNode<ChildNode>),
      CUDACHECK_ROW(cudaGraphAddEventRecordNode, kAddNode<RecordNode>),
      CUDACHECK_ROW(cudaGraphAddEventWaitNode, kAddNode<WaitNode>),
      CUDACHECK_ROW(cudaGraphAddMemAllocNode, kAddNode<AllocationNode>),
      CUDACHECK_ROW(cudaGraphAddMemFreeNode, kAddNode<FreeOf<Free::Family::kDevice>>),
      RowAs<AnySignature, kByVersion<HookAs<AddNodeCall<>, kAddNode<AnyNode>>,
                                     HookAs<AddNodeCall<const void*>, AddNodeWithEdges>>>(
          "cudaGraphAddNode"),
      RowAs<AddNodeCall<const void*>, AddNodeWithEdges>("cudaGraphAddNode_v2"),

      CUDACHECK_ROW(cudaGraphKernelNodeSetParams, kSetNode<KernelNode>),
      CUDACHECK_ROW(cudaGraphMemcpyNodeSetParams, kSetNode<Memcpy3D>),
      CUDACHECK_ROW(cudaGraphMemcpyNodeSetParams1D, kSetNode<Memcpy>),
      CUDACHECK_ROW(cudaGraphMemcpyNodeSetParamsToSymbol, kSetNode<MemcpyToSymbol>),
      CUDACHECK_ROW(cudaGraphMemcpyNodeSetParamsFromSymbol, kSetNode<MemcpyFromSymbol>),
      CUDACHECK_ROW(cudaGraphMemsetNodeSetParams, kSetNode<FillNode>),
      CUDACHECK_ROW(cudaGraphHostNodeSetParams, kSetNode<HostNode>),
      CUDACHECK_ROW(cudaGraphEventRecordNodeSetEvent, kSetNode<RecordNode>),
      CUDACHECK_ROW(cudaGraphEventWaitNodeSetEvent, kSetNode<WaitNode>),
      RowAs<cudaError_t(cudaGraphNode_t, NodeParameters*), kSetNode<AnyNode>>(
          "cudaGraphNodeSetParams"),

      CUDACHECK_ROW(cudaGraphExecKernelNodeSetParams, kSetExecutableNode<KernelNode>),
      CUDACHECK_ROW(cudaGraphExecMemcpyNodeSetParams, kSetExecutableNode<Memcpy3D>),
      CUDACHECK_ROW(cudaGraphExecMemcpyNodeSetParams1D, kSetExecutableNode<Memcpy>),
      CUDACHECK_ROW(cudaGraphExecMemcpyNodeSetParamsToSymbol, kSetExecutableNode<MemcpyToSymbol>),
      CUDACHECK_ROW(cudaGraphExecMemcpyNodeSetParamsFromSymbol,
                    kSetExecutableNode<MemcpyFromSymbol>),
      CUDACHECK_ROW(cudaGraphExecMemsetNodeSetParams, kSetExecutableNode<FillNode>),
      CUDACHECK_ROW(cudaGraphExecHostNodeSetParams, kSetExecutableNode<HostNode>),
      CUDACHECK_ROW(cudaGraphExecChildGraphNodeSetParams, kSetExecutableNode<ChildNode>),
      CUDACHECK_ROW(cudaGraphExecEventRecordNodeSetEvent, kSetExecutableNode<RecordNode>),
      CUDACHECK_ROW(cudaGraphExecEventWaitNodeSetEvent, kSetExecutableNode<WaitNode>),
      RowAs<cudaError_t(cudaGraphExec_t, cudaGraphNode_t, NodeParameters*),
            kSetExecutableNode<AnyNode>>("cudaGraphExecNodeSetParams"),

      RowAs<cudaError_t(cudaGraphExec_t*, cudaGraph_t, Word, Word, Word), Instantiate>(
          "cudaGraphInstantiate*"),
      RowAs<cudaError_t(cudaGraphExec_t, cudaGraph_t, Word, Word), Update>("cudaGraphExecUpdate")
          .With(Trait::kProbe),
      CUDACHECK_ROW(cudaGraphNodeSetEnabled, SetEnabled),
      CUDACHECK_ROW(cudaGraphExecDestroy, kForgetExecutable).With(Trait::kCleanUp),
  };
}

HookRows DriverGraphHooks() {
  static_assert(sizeof(CUDA_MEMSET_NODE_PARAMS) == sizeof(cudaMemsetParams) &&
                    sizeof(CUDA_HOST_NODE_PARAMS) == sizeof(cudaHostNodeParams) &&
                    sizeof(CUDA_MEM_ALLOC_NODE_PARAMS) == sizeof(cudaMemAllocNodeParams),
                "these are decoded as the runtime's");
  using First = const DriverKernelNode*;
  using Second = const DriverKernelNode2*;
  using FillParameters = const cudaMemsetParams*;
  using HostParameters = const cudaHostNodeParams*;
  return {
      CUDACHECK_ROW(cuGraphAddEmptyNode, kAddNode<EmptyNode>),
      RowAs<AddCall<First>, kAddNode<FirstDriverKernelNode>>("cuGraphAddKernelNode"),
      RowAs<AddCall<Second>, kAddNode<SecondDriverKernelNode>>("cuGraphAddKernelNode_v2"),
      CUDACHECK_ROW(cuGraphAddMemcpyNode, kAddNode<kInContext<DriverCopy>>),
      RowAs<AddCall<FillParameters, CUcontext>, kAddNode<kInContext<FillNode>>>(
          "cuGraphAddMemsetNode"),
      RowAs<AddCall<HostParameters>, kAddNode<HostNode>>("cuGraphAddHostNode"),
      CUDACHECK_ROW(cuGraphAddChildGraphNode, kAddNode<ChildNode>),
      CUDACHECK_ROW(cuGraphAddEventRecordNode, kAddNode<RecordNode>),
      CUDACHECK_ROW(cuGraphAddEventWaitNode, kAddNode<WaitNode>),
      RowAs<AddCall<cudaMemAllocNodeParams*>, kAddNode<AllocationNode>>("cuGraphAddMemAllocNode"),
      CUDACHECK_ROW(cuGraphAddMemFreeNode, kAddNode<FreeOf<Free::Family::kDevice>>),

      RowAs<SetCall<First>, kSetNode<FirstDriverKernelNode>>("cuGraphKernelNodeSetParams"),
      RowAs<SetCall<Second>, kSetNode<SecondDriverKernelNode>>("cuGraphKernelNodeSetParams_v2"),
      CUDACHECK_ROW(cuGraphMemcpyNodeSetParams, kSetNode<DriverCopy>),
      RowAs<SetCall<FillParameters>, kSetNode<FillNode>>("cuGraphMemsetNodeSetParams"),
      RowAs<SetCall<HostParameters>, kSetNode<HostNode>>("cuGraphHostNodeSetParams"),
      CUDACHECK_ROW(cuGraphEventRecordNodeSetEvent, kSetNode<RecordNode>),
      CUDACHECK_ROW(cuGraphEventWaitNodeSetEvent, kSetNode<WaitNode>),

      RowAs<SetInExecutableCall<First>, kSetExecutableNode<FirstDriverKernelNode>>(
          "cuGraphExecKernelNodeSetParams"),
      RowAs<SetInExecutableCall<Second>, kSetExecutableNode<SecondDriverKernelNode>>(
          "cuGraphExecKernelNodeSetParams_v2"),
      CUDACHECK_ROW(cuGraphExecMemcpyNodeSetParams, kSetExecutableNode<kInContext<DriverCopy>>),
      RowAs<SetInExecutableCall<FillParameters, CUcontext>,
            kSetExecutableNode<kInContext<FillNode>>>("cuGraphExecMemsetNodeSetParams"),
      RowAs<SetInExecutableCall<HostParameters>, kSetExecutableNode<HostNode>>(
          "cuGraphExecHostNodeSetParams"),
      CUDACHECK_ROW(cuGraphExecChildGraphNodeSetParams, kSetExecutableNode<ChildNode>),
      CUDACHECK_ROW(cuGraphExecEventRecordNodeSetEvent, kSetExecutableNode<RecordNode>),
      CUDACHECK_ROW(cuGraphExecEventWaitNodeSetEvent, kSetExecutableNode<WaitNode>),

      RowAs<cudaError_t(cudaGraphExec_t*, cudaGraph_t, Word, Word, Word), Instantiate>(
          "cuGraphInstantiate*"),
      RowAs<cudaError_t(cudaGraphExec_t, cudaGraph_t, Word, Word), Update>("cuGraphExecUpdate*")
          .With(Trait::kProbe),
      CUDACHECK_ROW(cuGraphNodeSetEnabled, SetEnabled),
      RowAs<AnyExecutableCall, kForgetExecutable>("cuGraphExecDestroy,cuGraphExecNodeSetParams")
          .With(Trait::kProbe),
      RowAs<AnySignature, kUndecoded>("cuGraphAdd*Node,cuGraphAddNode*,cuGraphNodeSetParams"),
  };
}

}  // namespace cudacheck
