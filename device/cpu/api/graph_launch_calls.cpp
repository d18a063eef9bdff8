// Executable graphs. A launch gives the nodes to the stream one after another.
#include <algorithm>

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t InstantiateWithFlags(Runtime& runtime, cudaGraphExec_t* executable, cudaGraph_t graph,
                                 uint64_t flags) {
  constexpr uint64_t kDeviceLaunch = 4;  // not in every toolkit's header
  if (executable == nullptr || runtime.graphs.Find(graph) == nullptr ||
      !runtime.graphs.Flatten(graph)) {
    return cudaErrorInvalidValue;
  }
  if ((flags & kDeviceLaunch) != 0) return runtime.Unsupported("launching graphs from kernels");
  cudaGraph_t handle = runtime.graphs.Clone(graph);
  Graph& clone = *runtime.graphs.Find(handle);
  clone.executable = true;
  clone.flags = flags;
  return Give(executable, reinterpret_cast<cudaGraphExec_t>(handle));
}

cudaError_t InstantiateWithLog(Runtime& runtime, cudaGraphExec_t* executable, cudaGraph_t graph,
                               cudaGraphNode_t* /*error_node*/, char* log, size_t log_size) {
  if (log != nullptr && log_size != 0) *log = '\0';
  return InstantiateWithFlags(runtime, executable, graph, 0);
}

// cudaGraphInstantiateParams, which older toolkits lack.
struct InstantiateParameters {
  uint64_t flags;
  cudaStream_t upload_stream;
  cudaGraphNode_t error_node;
  int failed;
};

cudaError_t InstantiateWithParameters(Runtime& runtime, cudaGraphExec_t* executable,
                                      cudaGraph_t graph, InstantiateParameters* parameters) {
  if (parameters == nullptr) return cudaErrorInvalidValue;
  cudaError_t status = InstantiateWithFlags(runtime, executable, graph, parameters->flags);
  parameters->error_node = nullptr;
  parameters->failed = status != cudaSuccess;
  return status;
}

cudaError_t CheckExecutable(Runtime& runtime, cudaGraphExec_t executable) {
  return runtime.graphs.Find(executable) != nullptr ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t DestroyExecutable(Runtime& runtime, cudaGraphExec_t executable) {
  if (cudaError_t status = CheckExecutable(runtime, executable)) return status;
  runtime.DestroyGraph(AsGraph(executable));
  return cudaSuccess;
}

cudaError_t GetFlags(Runtime& runtime, cudaGraphExec_t executable, uint64_t* flags) {
  if (cudaError_t status = CheckExecutable(runtime, executable)) return status;
  return Give(flags, runtime.graphs.Find(executable)->flags);
}

cudaError_t SetEnabled(Runtime& runtime, cudaGraphExec_t executable, cudaGraphNode_t original,
                       unsigned enabled) {
  Node* node = runtime.graphs.Find(executable, original);
  return node == nullptr ? cudaErrorInvalidValue : Give(&node->enabled, enabled != 0);
}

cudaError_t GetEnabled(Runtime& runtime, cudaGraphExec_t executable, cudaGraphNode_t original,
                       unsigned* enabled) {
  const Node* node = runtime.graphs.Find(executable, original);
  return node == nullptr ? cudaErrorInvalidValue : Give(enabled, node->enabled);
}

// Nodes are paired in the order of their creation.
cudaGraphExecUpdateResult Compare(Graphs& graphs, const Graph& old, const Graph& changed) {
  if (old.nodes.size() != changed.nodes.size()) return cudaGraphExecUpdateErrorTopologyChanged;
  absl::flat_hash_map<cudaGraphNode_t, cudaGraphNode_t> partner;
  for (size_t i = 0; i < old.nodes.size(); ++i) partner[changed.nodes[i]] = old.nodes[i];
  for (cudaGraphNode_t handle : changed.nodes) {
    const Node &node = *graphs.Find(handle), &other = *graphs.Find(partner.at(handle));
    if (!std::ranges::equal(node.dependencies, other.dependencies, {},
                            [&](cudaGraphNode_t before) { return partner.at(before); })) {
      return cudaGraphExecUpdateErrorTopologyChanged;
    }
    if (node.action.index() != other.action.index()) return cudaGraphExecUpdateErrorNodeTypeChanged;
  }
  return cudaGraphExecUpdateSuccess;
}

cudaError_t Update(Runtime& runtime, cudaGraphExec_t executable, cudaGraph_t graph,
                   cudaGraphNode_t* error_node, cudaGraphExecUpdateResult* result) {
  const Graph *old = runtime.graphs.Find(executable), *changed = runtime.graphs.Find(graph);
  if (old == nullptr || changed == nullptr || result == nullptr) return cudaErrorInvalidValue;
  if (error_node != nullptr) *error_node = nullptr;
  *result = Compare(runtime.graphs, *old, *changed);
  if (*result != cudaGraphExecUpdateSuccess) return cudaErrorGraphExecUpdateFailure;
  runtime.graphs.CopyActions(AsGraph(executable), graph);
  return cudaSuccess;
}

// cudaGraphExecUpdateResultInfo, which older toolkits lack.
struct UpdateInfo {
  cudaGraphExecUpdateResult result;
  cudaGraphNode_t error_node, error_from_node;
};

cudaError_t UpdateWithInfo(Runtime& runtime, cudaGraphExec_t executable, cudaGraph_t graph,
                           UpdateInfo* info) {
  if (info == nullptr) return cudaErrorInvalidValue;
  info->error_from_node = nullptr;
  return Update(runtime, executable, graph, &info->error_node, &info->result);
}

// Gives one node's action to the stream.
struct Performer {
  Runtime& runtime;
  cudaStream_t handle;
  Stream& stream;

  cudaError_t operator()(KernelWork& work) const {
    // The module may have been reset or unloaded since.
    if (cudaError_t status = runtime.modules.Refresh(*work.function)) return status;
    return runtime.Submit(handle, std::move(work));
  }
  cudaError_t operator()(CopyWork& work) const { return runtime.Submit(handle, std::move(work)); }
  cudaError_t operator()(const SetWork& work) const { return runtime.Submit(handle, work); }
  cudaError_t operator()(const HostWork& work) const { return runtime.Submit(handle, work); }

  cudaError_t operator()(const EventRecord& use) const {
    std::shared_ptr<Event> event = runtime.events.Find(use.event);
    return event == nullptr ? cudaErrorInvalidValue : runtime.RecordEvent(*event, stream);
  }
  cudaError_t operator()(const EventWait& use) const {
    std::shared_ptr<Event> event = runtime.events.Find(use.event);
    if (event == nullptr) return cudaErrorInvalidValue;
    runtime.scheduler.Join(runtime.streams.Order(stream), event->frontier);
    return cudaSuccess;
  }
  cudaError_t operator()(const GraphAllocation& allocation) const {
    if (runtime.allocations.StartingAt(allocation.base) != nullptr) return cudaSuccess;
    return runtime.Unsupported("launching a graph again after its memory was freed outside it");
  }

  cudaError_t operator()(const NoAction&) const { return cudaSuccess; }
  cudaError_t operator()(const ChildGraph&) const { return cudaSuccess; }
  cudaError_t operator()(const GraphFree&) const { return cudaSuccess; }
};

cudaError_t LaunchGraph(Runtime& runtime, cudaGraphExec_t executable, cudaStream_t handle) {
  if (cudaError_t status = CheckExecutable(runtime, executable)) return status;
  std::shared_ptr<Stream> stream = runtime.streams.Find(handle);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (cudaError_t status = runtime.streams.CheckUse(*stream)) return status;
  if (stream->point.capture != nullptr) {
    return stream->point.capture->Invalidate(cudaErrorStreamCaptureUnsupported);
  }
  std::optional<std::vector<Action>> actions = runtime.graphs.Flatten(AsGraph(executable));
  if (!actions) return cudaErrorInvalidValue;
  // The launches of one graph follow each other, whatever their streams.
  runtime.scheduler.Join(runtime.streams.Order(*stream),
                         runtime.graphs.Find(executable)->last_launch);
  for (Action& action : *actions) {
    if (cudaError_t status = std::visit(Performer{runtime, handle, *stream}, action)) return status;
  }
  if (Graph* graph = runtime.graphs.Find(executable)) graph->last_launch = stream->frontier;
  return cudaSuccess;
}

}  // namespace

std::vector<ApiRow> GraphLaunchCalls() {
  return {
      Row<InstantiateWithLog>("cudaGraphInstantiate").Before(12000),
      Row<InstantiateWithFlags>("cudaGraphInstantiate").Since(12000),
      Row<InstantiateWithFlags>("cudaGraphInstantiateWithFlags"),
      Row<InstantiateWithParameters>("cudaGraphInstantiateWithParams"),
      Row<DestroyExecutable>("cudaGraphExecDestroy"),
      Row<GetFlags>("cudaGraphExecGetFlags"),
      Row<SetEnabled>("cudaGraphNodeSetEnabled"),
      Row<GetEnabled>("cudaGraphNodeGetEnabled"),
      Row<Update>("cudaGraphExecUpdate").Before(12000),
      Row<UpdateWithInfo>("cudaGraphExecUpdate").Since(12000),
      Row<CheckExecutable>("cudaGraphUpload"),
      Row<LaunchGraph>("cudaGraphLaunch"),
  };
}

}  // namespace cudacheck::cpu::cudart
