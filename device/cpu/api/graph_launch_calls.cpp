// Executable graphs. A launch gives the nodes to the stream one after another.
#include <algorithm>

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t InstantiateWithFlags(Runtime& runtime, cudaGraphExec_t* executable, cudaGraph_t graph,
                                 uint64_t flags) {
  constexpr uint64_t kDeviceLaunch = 4;  // not in every toolkit's header
  if (executable == nullptr || runtime.graphs.Find(graph) == nullptr ||
      !runtime.graphs.InOrder(graph)) {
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

cudaError_t Upload(Runtime& runtime, cudaGraphExec_t executable, cudaStream_t /*stream*/) {
  return CheckExecutable(runtime, executable);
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
    if (NodeTypeOf(node.work) != NodeTypeOf(other.work))
      return cudaGraphExecUpdateErrorNodeTypeChanged;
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
  runtime.graphs.CopyWork(AsGraph(executable), graph);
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

// Null unless the work allocates or frees memory that still has its object.
Allocation* MemoryOf(Runtime& runtime, const Work& work) {
  const auto* allocate = work.As<Allocate>();
  const auto* free = work.As<Free>();
  if (allocate == nullptr && free == nullptr) return nullptr;
  return runtime.allocations.StartingAt(allocate != nullptr ? allocate->range.begin
                                                            : free->pointer);
}

cudaError_t SubmitNode(Runtime& runtime, Stream& stream, Work work, Operation& launch,
                       cudaGraphNode_t node) {
  const auto* record = work.As<RecordEvent>();
  if (const auto* await = work.As<AwaitEvent>(); await != nullptr || record != nullptr) {
    const std::shared_ptr<Event> event = runtime.events.Find(await ? await->event : record->event);
    if (event == nullptr) return cudaErrorInvalidValue;
    if (record != nullptr) return runtime.Record(*event, stream);
    runtime.scheduler.Join(runtime.streams.Order(stream), event->frontier);
    return cudaSuccess;
  }
  if (work.As<Nothing>() != nullptr) return cudaSuccess;
  // The module may have been reset or unloaded since.
  if (cudaError_t status = work.function ? runtime.modules.Refresh(*work.function) : cudaSuccess) {
    return status;
  }
  if (Allocation* memory = MemoryOf(runtime, work)) memory->mapped = work.As<Allocate>() != nullptr;
  return runtime.Submit(stream, std::move(work), launch, node);
}

}  // namespace

cudaError_t Perform(Runtime& runtime, Operation& operation, const LaunchGraph& launch) {
  cudaGraphExec_t executable = launch.executable;
  if (cudaError_t status = CheckExecutable(runtime, executable)) return status;
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (cudaError_t status = runtime.streams.CheckUse(*stream)) return status;
  if (stream->point.capture != nullptr) {
    return stream->point.capture->Invalidate(cudaErrorStreamCaptureUnsupported);
  }
  const Graph& graph = *runtime.graphs.Find(executable);
  const std::optional<Nodes> order = runtime.graphs.InOrder(AsGraph(executable));
  if (!order) return cudaErrorInvalidValue;
  const bool frees_first = (graph.flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0;
  std::vector<std::pair<cudaGraphNode_t, Work>>
      all;  // a copy, since submitting may release the lock
  for (cudaGraphNode_t handle : *order) {
    const Node& node = *runtime.graphs.Find(handle);
    const Allocation* memory = node.work.As<Allocate>() ? MemoryOf(runtime, node.work) : nullptr;
    if (memory != nullptr && memory->mapped && !frees_first) return cudaErrorInvalidValue;
    if (node.enabled) all.emplace_back(node.source, node.work);
  }
  // The launches of one graph follow each other, whatever their streams.
  runtime.scheduler.Join(runtime.streams.Order(*stream), graph.last_launch);
  for (auto& [node, work] : all) {
    if (auto* kernel = std::get_if<LaunchKernel>(&work.action))
      kernel->launch.coverage = launch.coverage;
    if (cudaError_t status = SubmitNode(runtime, *stream, std::move(work), operation, node))
      return status;
  }
  if (Graph* still = runtime.graphs.Find(executable)) still->last_launch = stream->frontier;
  return cudaSuccess;
}

std::vector<Row> GraphLaunchCalls() {
  return {
      Versioned<InstantiateWithLog>("cudaGraphInstantiate").Before(12000),
      Versioned<InstantiateWithFlags>("cudaGraphInstantiate").Since(12000),
      CUDACHECK_QUERY(cudaGraphInstantiateWithFlags, InstantiateWithFlags),
      Versioned<InstantiateWithParameters>("cudaGraphInstantiateWithParams"),
      CUDACHECK_QUERY(cudaGraphExecDestroy, DestroyExecutable),
      Versioned<GetFlags>("cudaGraphExecGetFlags"),
      CUDACHECK_QUERY(cudaGraphNodeSetEnabled, SetEnabled),
      CUDACHECK_QUERY(cudaGraphNodeGetEnabled, GetEnabled),
      Versioned<Update>("cudaGraphExecUpdate").Before(12000),
      Versioned<UpdateWithInfo>("cudaGraphExecUpdate").Since(12000),
      CUDACHECK_QUERY(cudaGraphUpload, Upload),
  };
}

}  // namespace cudacheck::cpu::cudart
