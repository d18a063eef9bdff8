#include "device/cpu/runtime/streams.h"

#include <algorithm>

#include "device/cpu/runtime/current_device.h"

namespace cudacheck::cpu::cudart {
namespace {

bool HasStreamOn(const Capture& capture, int device) {
  return std::ranges::count(capture.streams, device, &Stream::device) != 0;
}

bool HasBlockingStreamOn(const Capture& capture, int device) {
  return std::ranges::any_of(capture.streams, [&](const std::shared_ptr<Stream>& stream) {
    return stream->device == device && stream->IsBlocking();
  });
}

}  // namespace

void CapturePoint::AddTails(std::span<const cudaGraphNode_t> nodes) {
  for (cudaGraphNode_t node : nodes) {
    if (std::ranges::find(tails, node) == tails.end()) tails.push_back(node);
  }
}

Streams::Streams(Scheduler& scheduler, int devices) : scheduler_(scheduler) {
  for (int device = 0; device < devices; ++device) cards_.push_back({NewStream(0, 0, device)});
}

std::shared_ptr<Stream> Streams::NewStream(unsigned flags, int priority, int device) {
  auto stream = std::make_shared<Stream>();
  stream->flags = flags;
  stream->priority = priority;
  stream->device = device;
  stream->id = next_id_++;
  return stream;
}

cudaStream_t Streams::Create(unsigned flags, int priority) {
  return created_.Add(NewStream(flags, priority, CurrentDevice()));
}

bool Streams::Destroy(cudaStream_t handle) {
  std::shared_ptr<Stream> stream = created_.Find(handle);
  if (stream == nullptr) return false;
  CardStreams& siblings = cards_[stream->device];
  if (siblings.used_since_legacy.erase(stream.get()) != 0)
    scheduler_.Join(siblings.of_destroyed, stream->frontier);
  if (std::shared_ptr<Capture> capture = stream->point.capture;
      capture != nullptr && capture->streams.front() == stream) {
    EndCapture(*capture);
  }
  return created_.Remove(handle);
}

void Streams::DestroyAllOf(int device) {
  for (const std::shared_ptr<Capture>& capture : std::vector(captures_)) {
    if (HasStreamOn(*capture, device)) EndCapture(*capture);
  }
  cards_[device].used_since_legacy.clear();
  cards_[device].per_thread.clear();
  created_.RemoveAllOf(device);
}

std::shared_ptr<Stream> Streams::Find(cudaStream_t handle) {
  if (handle != cudaStreamLegacy && handle != cudaStreamPerThread) return created_.Find(handle);
  const int device = CurrentDevice();
  if (handle == cudaStreamLegacy) return cards_[device].legacy;
  std::shared_ptr<Stream>& own = cards_[device].per_thread[std::this_thread::get_id()];
  if (own == nullptr) own = NewStream(cudaStreamDefault, 0, device);
  return own;
}

Frontier& Streams::Order(Stream& stream) {
  CardStreams& siblings = cards_[stream.device];
  if (IsLegacy(stream)) {
    for (Stream* other : siblings.used_since_legacy)
      scheduler_.Join(stream.frontier, other->frontier);
    siblings.used_since_legacy.clear();
    scheduler_.Join(stream.frontier, std::exchange(siblings.of_destroyed, {}));
  } else if (stream.IsBlocking()) {
    scheduler_.Join(stream.frontier, siblings.legacy->frontier);
    siblings.used_since_legacy.insert(&stream);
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

bool Streams::HasBlockingCapture(int device) const {
  return std::ranges::any_of(captures_,
                             [&](const auto& one) { return HasBlockingStreamOn(*one, device); });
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
    return InvalidateCaptures(cudaErrorStreamCaptureImplicit, [&](const Capture& capture) {
      return HasBlockingStreamOn(capture, stream.device);
    });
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

cudaError_t Streams::CheckDeviceWideWait(int device) {
  return InvalidateCaptures(cudaErrorStreamCaptureUnsupported,
                            [&](const Capture& capture) { return HasStreamOn(capture, device); });
}

cudaStreamCaptureMode& Streams::ThreadCaptureMode() {
  static constinit thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

}  // namespace cudacheck::cpu::cudart
