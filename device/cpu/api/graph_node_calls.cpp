// What graph nodes do: adding them, and reading and changing their parameters.
#include <array>

#include "device/cpu/api/api.h"
#include "device/cpu/api/make_work.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t MakeEmpty(Runtime&, NoAction&) { return cudaSuccess; }

cudaError_t MakeKernel(Runtime& runtime, const cudaKernelNodeParams* given, KernelWork& work) {
  if (given == nullptr) return cudaErrorInvalidValue;
  if (given->extra != nullptr) return runtime.Unsupported("kernel arguments packed in `extra`");
  return MakeLaunch(runtime, given->func, {given->gridDim, given->blockDim, given->sharedMemBytes},
                    given->kernelParams, work);
}

cudaError_t MakeSet(Runtime& runtime, const cudaMemsetParams* given, SetWork& work) {
  if (given == nullptr) return cudaErrorInvalidValue;
  unsigned size = given->elementSize;
  if ((size != 1 && size != 2 && size != 4) || AddressOf(given->dst) % size != 0) {
    return cudaErrorInvalidValue;
  }
  work = {{AddressOf(given->dst), given->pitch},
          {given->width * size, given->height},
          given->value,
          size};
  return work.extent.IsEmpty() ? cudaErrorInvalidValue : CheckSet(runtime, work);
}

cudaError_t MakeHost(Runtime&, const cudaHostNodeParams* given, HostWork& work) {
  if (given == nullptr || given->fn == nullptr) return cudaErrorInvalidValue;
  return Give(&work, HostWork{given->fn, given->userData});
}

cudaError_t MakeChild(Runtime& runtime, cudaGraph_t graph, ChildGraph& child) {
  return runtime.graphs.Find(graph) == nullptr ? cudaErrorInvalidValue : Give(&child.graph, graph);
}

template <typename Kind>
cudaError_t MakeEventUse(Runtime& runtime, cudaEvent_t event, Kind& use) {
  return runtime.events.Find(event) == nullptr ? cudaErrorInvalidValue : Give(&use.event, event);
}

// Each kind of node is a function that makes its action, and three entry points.
template <auto kMake, typename Kind, typename... Arguments>
struct NodeKind {
  static cudaError_t Add(Runtime& runtime, cudaGraphNode_t* node, cudaGraph_t graph,
                         const cudaGraphNode_t* dependencies, size_t count,
                         Arguments... arguments) {
    Kind action;
    if (cudaError_t status = kMake(runtime, arguments..., action)) return status;
    if (node == nullptr || !runtime.graphs.Holds(graph, dependencies, count)) {
      return cudaErrorInvalidValue;
    }
    return Give(node, runtime.graphs.AddNode(graph, {dependencies, count}, std::move(action)));
  }

  // `Handles` are the node, or an executable graph and the node.
  template <typename... Handles>
  static cudaError_t Set(Runtime& runtime, Handles... handles, Arguments... arguments) {
    Kind action;
    if (cudaError_t status = kMake(runtime, arguments..., action)) return status;
    Node* node = runtime.graphs.Find(handles...);
    if (node == nullptr || !std::holds_alternative<Kind>(node->action))
      return cudaErrorInvalidValue;
    runtime.graphs.SetAction(*node, std::move(action));
    return cudaSuccess;
  }

  static void AddRows(std::vector<ApiRow>& rows, std::string_view add, std::string_view set,
                      std::string_view set_in_executable) {
    rows.push_back(Row<Add>(add));
    if (!set.empty()) rows.push_back(Row<Set<cudaGraphNode_t>>(set));
    rows.push_back(Row<Set<cudaGraphExec_t, cudaGraphNode_t>>(set_in_executable));
  }
};

using EmptyNode = NodeKind<MakeEmpty, NoAction>;
using KernelNode = NodeKind<MakeKernel, KernelWork, const cudaKernelNodeParams*>;
using BoxNode = NodeKind<MakeCopy3D, CopyWork, const cudaMemcpy3DParms*>;
using FlatNode = NodeKind<MakeCopy, CopyWork, void*, const void*, size_t, cudaMemcpyKind>;
using ToSymbolNode =
    NodeKind<MakeCopyToSymbol, CopyWork, const void*, const void*, size_t, size_t, cudaMemcpyKind>;
using FromSymbolNode =
    NodeKind<MakeCopyFromSymbol, CopyWork, void*, const void*, size_t, size_t, cudaMemcpyKind>;
using FillNode = NodeKind<MakeSet, SetWork, const cudaMemsetParams*>;
using HostNode = NodeKind<MakeHost, HostWork, const cudaHostNodeParams*>;
using ChildNode = NodeKind<MakeChild, ChildGraph, cudaGraph_t>;
using RecordNode = NodeKind<MakeEventUse<EventRecord>, EventRecord, cudaEvent_t>;
using WaitNode = NodeKind<MakeEventUse<EventWait>, EventWait, cudaEvent_t>;

// The start of cudaGraphNodeParams, which older toolkits lack.
struct AnyNode {
  cudaGraphNodeType type;
  int reserved[3];
  union {
    cudaKernelNodeParams kernel;
    struct {
      int flags, reserved[3];
      cudaMemcpy3DParms box;
    } copy;
    cudaMemsetParams set;
    cudaHostNodeParams host;
    cudaGraph_t child;
    cudaEvent_t event;
  };
};

template <typename... EdgeDataArgument>
cudaError_t AddAny(Runtime& runtime, cudaGraphNode_t* node, cudaGraph_t graph,
                   const cudaGraphNode_t* dependencies, EdgeDataArgument..., size_t count,
                   const AnyNode* given) {
  if (given == nullptr) return cudaErrorInvalidValue;
  auto add = [&](auto function, auto... arguments) {
    return function(runtime, node, graph, dependencies, count, arguments...);
  };
  switch (given->type) {
    case cudaGraphNodeTypeEmpty:
      return add(EmptyNode::Add);
    case cudaGraphNodeTypeKernel:
      return add(KernelNode::Add, &given->kernel);
    case cudaGraphNodeTypeMemcpy:
      return add(BoxNode::Add, &given->copy.box);
    case cudaGraphNodeTypeMemset:
      return add(FillNode::Add, &given->set);
    case cudaGraphNodeTypeHost:
      return add(HostNode::Add, &given->host);
    case cudaGraphNodeTypeGraph:
      return add(ChildNode::Add, given->child);
    case cudaGraphNodeTypeEventRecord:
      return add(RecordNode::Add, given->event);
    case cudaGraphNodeTypeWaitEvent:
      return add(WaitNode::Add, given->event);
    default:
      return runtime.Unsupported("conditional, memory and semaphore nodes in graphs");
  }
}

cudaError_t GetType(Runtime& runtime, cudaGraphNode_t handle, cudaGraphNodeType* type) {
  constexpr std::array<cudaGraphNodeType, std::variant_size_v<Action>> kTypes{
      cudaGraphNodeTypeEmpty,       cudaGraphNodeTypeKernel,    cudaGraphNodeTypeMemcpy,
      cudaGraphNodeTypeMemset,      cudaGraphNodeTypeHost,      cudaGraphNodeTypeGraph,
      cudaGraphNodeTypeEventRecord, cudaGraphNodeTypeWaitEvent, cudaGraphNodeTypeMemAlloc,
      cudaGraphNodeTypeMemFree};
  const Node* node = runtime.graphs.Find(handle);
  return node == nullptr ? cudaErrorInvalidValue : Give(type, kTypes.at(node->action.index()));
}

cudaKernelNodeParams Describe(Node& node, KernelWork& work) {
  node.arguments.clear();
  for (const KernelParameter& parameter : work.function->facts.info.parameters) {
    node.arguments.push_back(&work.parameters[parameter.offset]);
  }
  const auto& [name, grid, block, shared_bytes, stack, may_overlap] = work.launch;
  return {const_cast<void*>(work.function->stub),
          dim3(grid.x, grid.y, grid.z),
          dim3(block.x, block.y, block.z),
          static_cast<unsigned>(shared_bytes),
          node.arguments.data(),
          nullptr};
}

cudaMemcpy3DParms Describe(Node&, const CopyWork& work) {
  const BoxSize& extent = work.extent;
  auto pitched = [&](const Rows& rows) {
    return cudaPitchedPtr{PointerTo(rows.base), rows.pitch, extent.width,
                          rows.slice_pitch == 0 ? extent.height : rows.slice_pitch / rows.pitch};
  };
  return {.srcPtr = pitched(work.source),
          .dstPtr = pitched(work.destination),
          .extent = {extent.width, extent.height, extent.depth},
          .kind = work.kind};
}

cudaMemsetParams Describe(Node&, const SetWork& work) {
  return {
      PointerTo(work.destination.base),      work.destination.pitch, work.value, work.element_size,
      work.extent.width / work.element_size, work.extent.height};
}

cudaHostNodeParams Describe(Node&, const HostWork& work) { return {work.function, work.data}; }
cudaGraph_t Describe(Node&, const ChildGraph& child) { return child.graph; }
cudaEvent_t Describe(Node&, const EventRecord& use) { return use.event; }
cudaEvent_t Describe(Node&, const EventWait& use) { return use.event; }

template <typename Kind, typename Description>
cudaError_t Get(Runtime& runtime, cudaGraphNode_t handle, Description* description) {
  Node* node = runtime.graphs.Find(handle);
  Kind* action = node == nullptr ? nullptr : std::get_if<Kind>(&node->action);
  return action == nullptr ? cudaErrorInvalidValue : Give(description, Describe(*node, *action));
}

cudaError_t SetKernelAttribute(Runtime& runtime, cudaGraphNode_t handle, int attribute,
                               const int* value) {
  Node* node = runtime.graphs.Find(handle);
  auto* work = node == nullptr ? nullptr : std::get_if<KernelWork>(&node->action);
  if (work == nullptr || value == nullptr) return cudaErrorInvalidValue;
  if (attribute == cudaLaunchAttributeClusterDimension) {
    return runtime.Unsupported("thread block clusters");
  }
  if (attribute == cudaLaunchAttributeCooperative) work->cooperative = *value != 0;
  return cudaSuccess;
}

}  // namespace

std::vector<ApiRow> GraphNodeCalls() {
  std::vector<ApiRow> rows{
      Row<EmptyNode::Add>("cudaGraphAddEmptyNode"),
      Row<AddAny<>>("cudaGraphAddNode").Before(13000),
      Row<AddAny<const EdgeData*>>("cudaGraphAddNode").Since(13000),
      Row<AddAny<const EdgeData*>>("cudaGraphAddNode_v2"),
      Row<GetType>("cudaGraphNodeGetType"),
      Row<Get<KernelWork, cudaKernelNodeParams>>("cudaGraphKernelNodeGetParams"),
      Row<Get<CopyWork, cudaMemcpy3DParms>>("cudaGraphMemcpyNodeGetParams"),
      Row<Get<SetWork, cudaMemsetParams>>("cudaGraphMemsetNodeGetParams"),
      Row<Get<HostWork, cudaHostNodeParams>>("cudaGraphHostNodeGetParams"),
      Row<Get<ChildGraph, cudaGraph_t>>("cudaGraphChildGraphNodeGetGraph"),
      Row<Get<EventRecord, cudaEvent_t>>("cudaGraphEventRecordNodeGetEvent"),
      Row<Get<EventWait, cudaEvent_t>>("cudaGraphEventWaitNodeGetEvent"),
      Row<SetKernelAttribute>("cudaGraphKernelNodeSetAttribute"),
  };
  KernelNode::AddRows(rows, "cudaGraphAddKernelNode", "cudaGraphKernelNodeSetParams",
                      "cudaGraphExecKernelNodeSetParams");
  BoxNode::AddRows(rows, "cudaGraphAddMemcpyNode", "cudaGraphMemcpyNodeSetParams",
                   "cudaGraphExecMemcpyNodeSetParams");
  FlatNode::AddRows(rows, "cudaGraphAddMemcpyNode1D", "cudaGraphMemcpyNodeSetParams1D",
                    "cudaGraphExecMemcpyNodeSetParams1D");
  ToSymbolNode::AddRows(rows, "cudaGraphAddMemcpyNodeToSymbol",
                        "cudaGraphMemcpyNodeSetParamsToSymbol",
                        "cudaGraphExecMemcpyNodeSetParamsToSymbol");
  FromSymbolNode::AddRows(rows, "cudaGraphAddMemcpyNodeFromSymbol",
                          "cudaGraphMemcpyNodeSetParamsFromSymbol",
                          "cudaGraphExecMemcpyNodeSetParamsFromSymbol");
  FillNode::AddRows(rows, "cudaGraphAddMemsetNode", "cudaGraphMemsetNodeSetParams",
                    "cudaGraphExecMemsetNodeSetParams");
  HostNode::AddRows(rows, "cudaGraphAddHostNode", "cudaGraphHostNodeSetParams",
                    "cudaGraphExecHostNodeSetParams");
  ChildNode::AddRows(rows, "cudaGraphAddChildGraphNode", "",
                     "cudaGraphExecChildGraphNodeSetParams");
  RecordNode::AddRows(rows, "cudaGraphAddEventRecordNode", "cudaGraphEventRecordNodeSetEvent",
                      "cudaGraphExecEventRecordNodeSetEvent");
  WaitNode::AddRows(rows, "cudaGraphAddEventWaitNode", "cudaGraphEventWaitNodeSetEvent",
                    "cudaGraphExecEventWaitNodeSetEvent");
  return rows;
}

}  // namespace cudacheck::cpu::cudart
