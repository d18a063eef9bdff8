#include "device/cpu/runtime/streams.h"

#include <algorithm>

namespace cudacheck::cpu::cudart {
namespace {

bool HasBlockingStream(const Capture& capture) {
  return std::ranges::any_of(capture.streams, &Stream::IsBlocking);
}

}  // namespace

void CapturePoint::AddTails(std::span<const cudaGraphNode_t> nodes) {
  for (cudaGraphNode_t node : nodes) {
    if (std::ranges::find(tails, node) == tails.end()) tails.push_back(node);
  }
}

Streams::Streams(Scheduler& scheduler) : scheduler_(scheduler), legacy_(NewStream(0, 0)) {}

std::shared_ptr<Stream> Streams::NewStream(unsigned flags, int priority) {
  auto stream = std::make_shared<Stream>();
  stream->flags = flags;
  stream->priority = priority;
  stream->id = next_id_++;
  return stream;
}

cudaStream_t Streams::Create(unsigned flags, int priority) {
  return created_.Add(NewStream(flags, priority));
}

bool Streams::Destroy(cudaStream_t handle) {
  std::shared_ptr<Stream> stream = created_.Find(handle);
  if (stream == nullptr) return false;
  if (used_since_legacy_.erase(stream.get()) != 0) scheduler_.Join(of_destroyed_, stream->frontier);
  if (std::shared_ptr<Capture> capture = stream->point.capture;
      capture != nullptr && capture->streams.front() == stream) {
    EndCapture(*capture);
  }
  return created_.Remove(handle);
}

void Streams::DestroyAll() {
  while (!captures_.empty()) EndCapture(*std::shared_ptr(captures_.back()));
  used_since_legacy_.clear();
  created_.Clear();
  per_thread_.clear();
}

std::shared_ptr<Stream> Streams::Find(cudaStream_t handle) {
  if (handle == cudaStreamLegacy) return legacy_;
  if (handle != cudaStreamPerThread) return created_.Find(handle);
  std::shared_ptr<Stream>& own = per_thread_[std::this_thread::get_id()];
  if (own == nullptr) own = NewStream(cudaStreamDefault, 0);
  return own;
}

Frontier& Streams::Order(Stream& stream) {
  if (IsLegacy(stream)) {
    for (Stream* other : used_since_legacy_) scheduler_.Join(stream.frontier, other->frontier);
    used_since_legacy_.clear();
    scheduler_.Join(stream.frontier, std::exchange(of_destroyed_, {}));
  } else if (stream.IsBlocking()) {
    scheduler_.Join(stream.frontier, legacy_->frontier);
    used_since_legacy_.insert(&stream);
  }
  return stream.frontier;
}

void Streams::BeginCapture(Stream& stream, cudaGraph_t graph, cudaStreamCaptureMode mode) {
  stream.point = {captures_.emplace_back(std::make_shared<Capture>(
      Capture{next_id_++, graph, mode, std::this_thread::get_id(), {stream.shared_from_this()}}))};
}

void Streams::EndCapture(Capture& capture) {
  for (const std::shared_ptr<Stream>& stream : std::exchange(capture.streams, {})) {
    stream->point = {};
  }
  std::erase_if(captures_, [&](const auto& other) { return other.get() == &capture; });
}

bool Streams::HasBlockingCapture() const {
  return std::ranges::any_of(captures_, [](const auto& one) { return HasBlockingStream(*one); });
}

bool Streams::IsCapturedInto(cudaGraph_t graph) const {
  return std::ranges::any_of(captures_, [&](const auto& one) { return one->graph == graph; });
}

template <typename Predicate>
cudaError_t Streams::InvalidateCaptures(cudaError_t status, Predicate affected) {
  cudaError_t result = cudaSuccess;
  for (const std::shared_ptr<Capture>& capture : captures_) {
    if (affected(*capture)) result = capture->Invalidate(status);
  }
  return result;
}

cudaError_t Streams::CheckUse(const Stream& stream) {
  if (IsLegacy(stream)) {
    return InvalidateCaptures(cudaErrorStreamCaptureImplicit, HasBlockingStream);
  }
  const std::shared_ptr<Capture>& capture = stream.point.capture;
  return capture != nullptr && capture->invalidated ? cudaErrorStreamCaptureInvalidated
                                                    : cudaSuccess;
}

cudaError_t Streams::CheckUnsafeCall() {
  return InvalidateCaptures(cudaErrorStreamCaptureUnsupported, [](const Capture& capture) {
    cudaStreamCaptureMode mode = ThreadCaptureMode();
    if (mode == cudaStreamCaptureModeRelaxed) return false;
    if (capture.thread == std::this_thread::get_id()) {
      return capture.mode != cudaStreamCaptureModeRelaxed;
    }
    return mode == cudaStreamCaptureModeGlobal && capture.mode == cudaStreamCaptureModeGlobal;
  });
}

cudaError_t Streams::CheckDeviceWideWait() {
  return InvalidateCaptures(cudaErrorStreamCaptureUnsupported, [](const Capture&) { return true; });
}

cudaStreamCaptureMode& Streams::ThreadCaptureMode() {
  static constinit thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

}  // namespace cudacheck::cpu::cudart
