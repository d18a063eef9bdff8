// Copies, fills, launches and host functions in a stream.
#include "device/cpu/api/api.h"
#include "device/cpu/api/make_work.h"

namespace cudacheck::cpu::cudart {
namespace {

// The program may reuse a pageable source as soon as the call returns.
void Stage(Region& source, Work& work) {
  const Range span = source.Bytes();
  const auto* bytes = static_cast<const std::byte*>(PointerTo(span.begin));
  const auto staged = std::make_shared<std::vector<std::byte>>(bytes, bytes + span.size);
  source.object = AddressOf(staged->data());
  source.offset = 0;
  work.keeps = staged;
}

}  // namespace

cudaError_t PerformInStream(Runtime& runtime, Operation& operation) {
  Work work;
  if (cudaError_t status = MakeWork(runtime, operation, work)) return status;
  bool can_be_captured = !operation.synchronous;
  if (Copy* copy = std::get_if<Copy>(&work.action)) {
    if (copy->box().empty()) return cudaSuccess;
    if (!operation.host_waits && !runtime.scheduler.IsIdle() && !operation.is_node() &&
        !runtime.allocations.ObjectAt(copy->source.object)) {
      Stage(copy->source, work);
    }
  } else if (const Fill* fill = work.As<Fill>()) {
    if (fill->destination.box.empty()) return cudaSuccess;
  } else if (const HostFunction* host = work.As<HostFunction>()) {
    can_be_captured = host->callback == nullptr;
  }
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (stream->point.capture != nullptr && !can_be_captured) {
    return stream->point.capture->Invalidate(cudaErrorStreamCaptureUnsupported);
  }
  return runtime.Submit(*stream, std::move(work), operation);
}

}  // namespace cudacheck::cpu::cudart
