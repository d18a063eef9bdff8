// Copies, fills, launches and host functions in a stream, and which of them make the host wait.
#include "device/cpu/api/api.h"
#include "device/cpu/api/make_work.h"

namespace cudacheck::cpu::cudart {
namespace {

enum class Residence : uint8_t { kDevice, kManaged, kPageLocked, kPageable };

Residence ResidenceOf(Runtime& runtime, const Region& region) {
  const std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(region.object);
  if (!object) return Residence::kPageable;
  if (object->kind == MemoryKind::kManaged) return Residence::kManaged;
  return IsPageLocked(object->kind) ? Residence::kPageLocked : Residence::kDevice;
}

// Where the documentation says that a call may wait, it does here: a false alarm is worse than a
// miss.
bool HostWaits(Runtime& runtime, const Copy& copy, bool synchronous) {
  using enum Residence;
  const Residence destination = ResidenceOf(runtime, copy.destination);
  const Residence source = ResidenceOf(runtime, copy.source);
  if (synchronous) return destination != kDevice || source != kDevice;
  if (destination == kPageable || copy.reads_source_in_call) return true;
  if (destination == kDevice || source == kDevice) return false;
  return source == kPageable || copy.kind == CopyKind::kHostToHost ||
         (source == kPageLocked && destination == kPageLocked);
}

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
  bool waits = false;
  bool can_be_captured = !operation.synchronous;
  if (Copy* copy = std::get_if<Copy>(&work.action)) {
    if (copy->box().empty()) return cudaSuccess;
    waits = HostWaits(runtime, *copy, operation.synchronous);
    if (!waits && !runtime.scheduler.IsIdle() && !operation.is_node() &&
        ResidenceOf(runtime, copy->source) == Residence::kPageable) {
      Stage(copy->source, work);
    }
  } else if (const Fill* fill = work.As<Fill>()) {
    if (fill->destination.box.empty()) return cudaSuccess;
    waits = operation.synchronous && ResidenceOf(runtime, fill->destination) != Residence::kDevice;
  } else if (const HostFunction* host = work.As<HostFunction>()) {
    can_be_captured = host->callback == nullptr;
  }
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (stream->point.capture != nullptr && !can_be_captured) {
    return stream->point.capture->Invalidate(cudaErrorStreamCaptureUnsupported);
  }
  return runtime.Submit(*stream, std::move(work), waits ? Host::kWaits : Host::kGoesOn);
}

}  // namespace cudacheck::cpu::cudart
