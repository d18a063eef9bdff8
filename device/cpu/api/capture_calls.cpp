// Capturing streams into graphs.
#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

bool IsMode(cudaStreamCaptureMode mode) {
  return static_cast<unsigned>(mode) <= cudaStreamCaptureModeRelaxed;
}

cudaError_t CheckCanBegin(Runtime& runtime, const Stream& stream, cudaStreamCaptureMode mode) {
  if (!IsMode(mode)) return cudaErrorInvalidValue;
  if (runtime.streams.IsLegacy(stream)) return cudaErrorStreamCaptureUnsupported;
  return stream.point.capture != nullptr ? cudaErrorIllegalState : cudaSuccess;
}

cudaError_t Begin(Runtime& runtime, Stream& stream, cudaStreamCaptureMode mode) {
  if (cudaError_t status = CheckCanBegin(runtime, stream, mode)) return status;
  runtime.streams.BeginCapture(stream, runtime.graphs.Create(), mode);
  return cudaSuccess;
}

// An edge's data only allows work to overlap, which it need not.
cudaError_t BeginInto(Runtime& runtime, Stream& stream, cudaGraph_t graph,
                      const cudaGraphNode_t* dependencies, const void* /*edge_data*/, size_t count,
                      cudaStreamCaptureMode mode) {
  if (cudaError_t status = CheckCanBegin(runtime, stream, mode)) return status;
  if (!runtime.graphs.Holds(graph, dependencies, count)) return cudaErrorInvalidValue;
  runtime.streams.BeginCapture(stream, graph, mode);
  stream.point.capture->owns_graph = false;
  stream.point.AddTails({dependencies, count});
  return cudaSuccess;
}

// Whether the first stream has waited for the work of all the others.
bool IsJoined(Runtime& runtime, const Capture& capture) {
  absl::flat_hash_set<cudaGraphNode_t> reached;
  std::vector<cudaGraphNode_t> open = capture.streams.front()->point.tails;
  while (!open.empty()) {
    cudaGraphNode_t handle = open.back();
    open.pop_back();
    const Node* node = runtime.graphs.Find(handle);
    if (node == nullptr || !reached.insert(handle).second) continue;
    open.insert(open.end(), node->dependencies.begin(), node->dependencies.end());
  }
  return std::ranges::all_of(capture.streams, [&](const std::shared_ptr<Stream>& stream) {
    return std::ranges::all_of(stream->point.tails,
                               [&](cudaGraphNode_t tail) { return reached.contains(tail); });
  });
}

cudaError_t End(Runtime& runtime, Stream& stream, cudaGraph_t* graph) {
  if (graph != nullptr) *graph = nullptr;
  std::shared_ptr<Capture> capture = stream.point.capture;
  if (capture == nullptr) return cudaErrorIllegalState;
  if (capture->streams.front().get() != &stream) {
    return capture->Invalidate(cudaErrorStreamCaptureUnmatched);
  }
  cudaError_t status = cudaSuccess;
  if (capture->mode != cudaStreamCaptureModeRelaxed &&
      capture->thread != std::this_thread::get_id()) {
    status = cudaErrorStreamCaptureWrongThread;
  } else if (capture->invalidated) {
    status = cudaErrorStreamCaptureInvalidated;
  } else if (!IsJoined(runtime, *capture)) {
    status = cudaErrorStreamCaptureUnjoined;
  }
  runtime.streams.EndCapture(*capture);
  if (status == cudaSuccess && graph != nullptr) return Give(graph, capture->graph);
  if (capture->owns_graph) runtime.DestroyGraph(capture->graph);
  return status;
}

cudaError_t GetInfoWithEdges(Runtime& runtime, Stream& stream, cudaStreamCaptureStatus* state,
                             uint64_t* id, cudaGraph_t* graph, const cudaGraphNode_t** tails,
                             const void** edge_data, size_t* count) {
  if (runtime.streams.IsLegacy(stream) && runtime.streams.HasBlockingCapture(stream.device)) {
    return cudaErrorStreamCaptureImplicit;
  }
  const Capture* capture = stream.point.capture.get();
  if (capture == nullptr) return Give(state, cudaStreamCaptureStatusNone);
  if (capture->invalidated) return Give(state, cudaStreamCaptureStatusInvalidated);
  if (id != nullptr) *id = capture->id;
  if (graph != nullptr) *graph = capture->graph;
  if (tails != nullptr) *tails = stream.point.tails.data();
  if (count != nullptr) *count = stream.point.tails.size();
  if (edge_data != nullptr) {
    stream.point.edge_data.resize(stream.point.tails.size());
    *edge_data = stream.point.edge_data.data();
  }
  return Give(state, cudaStreamCaptureStatusActive);
}

cudaError_t GetInfo(Runtime& runtime, Stream& stream, cudaStreamCaptureStatus* state, uint64_t* id,
                    cudaGraph_t* graph, const cudaGraphNode_t** tails, size_t* count) {
  return GetInfoWithEdges(runtime, stream, state, id, graph, tails, nullptr, count);
}

cudaError_t GetId(Runtime& runtime, Stream& stream, cudaStreamCaptureStatus* state, uint64_t* id) {
  return GetInfo(runtime, stream, state, id, nullptr, nullptr, nullptr);
}

cudaError_t IsCapturing(Runtime& runtime, Stream& stream, cudaStreamCaptureStatus* state) {
  return GetId(runtime, stream, state, nullptr);
}

cudaError_t UpdateTails(Runtime& runtime, Stream& stream, const cudaGraphNode_t* nodes,
                        size_t count, unsigned flags) {
  if (stream.point.capture == nullptr) return cudaErrorIllegalState;
  if (flags > cudaStreamSetCaptureDependencies ||
      !runtime.graphs.Holds(stream.point.capture->graph, nodes, count)) {
    return cudaErrorInvalidValue;
  }
  std::vector<cudaGraphNode_t> given(nodes, nodes + count);  // they may be the tails themselves
  if (flags == cudaStreamSetCaptureDependencies) stream.point.tails.clear();
  stream.point.AddTails(given);
  return cudaSuccess;
}

cudaError_t UpdateTailsWithEdges(Runtime& runtime, Stream& stream, const cudaGraphNode_t* nodes,
                                 const void* /*edge_data*/, size_t count, unsigned flags) {
  return UpdateTails(runtime, stream, nodes, count, flags);
}

cudaError_t ExchangeMode(Runtime&, cudaStreamCaptureMode* mode) {
  if (mode == nullptr || !IsMode(*mode)) return cudaErrorInvalidValue;
  std::swap(*mode, Streams::ThreadCaptureMode());
  return cudaSuccess;
}

}  // namespace

std::vector<Row> CaptureCalls() {
  return {
      CUDACHECK_QUERY(cudaStreamBeginCapture, kOnStream<Begin>),
      Versioned<kOnStream<BeginInto>>("cudaStreamBeginCaptureToGraph"),
      CUDACHECK_QUERY(cudaStreamEndCapture, kOnStream<End>),
      CUDACHECK_QUERY(cudaStreamIsCapturing, kOnStream<IsCapturing>),
      Versioned<kOnStream<GetId>>("cudaStreamGetCaptureInfo").Before(13000),
      Versioned<kOnStream<GetInfo>>("cudaStreamGetCaptureInfo_v2"),
      Versioned<kOnStream<GetInfoWithEdges>>("cudaStreamGetCaptureInfo_v3"),
      Versioned<kOnStream<GetInfoWithEdges>>("cudaStreamGetCaptureInfo").Since(13000),
      Versioned<kOnStream<UpdateTails>>("cudaStreamUpdateCaptureDependencies").Before(13000),
      Versioned<kOnStream<UpdateTailsWithEdges>>("cudaStreamUpdateCaptureDependencies_v2"),
      Versioned<kOnStream<UpdateTailsWithEdges>>("cudaStreamUpdateCaptureDependencies")
          .Since(13000),
      CUDACHECK_QUERY(cudaThreadExchangeStreamCaptureMode, ExchangeMode, Needs::kNothing),
  };
}

}  // namespace cudacheck::cpu::cudart
