// Copies and sets, and which of them make the host wait.
#include "device/cpu/api/api.h"
#include "device/cpu/api/make_work.h"

namespace cudacheck::cpu::cudart {
namespace {

// The stream of an ...Async call; empty for the plain call.
using Queue = std::optional<cudaStream_t>;

enum class Place : uint8_t { kDevice, kManaged, kPageLocked, kPageable };

Place PlaceOf(Runtime& runtime, const Rows& rows) {
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(rows.base);
  if (!object) return Place::kPageable;
  if (object->kind == MemoryKind::kManaged) return Place::kManaged;
  return object->kind == MemoryKind::kPinned || object->kind == MemoryKind::kRegistered
             ? Place::kPageLocked
             : Place::kDevice;
}

// Where the documentation says that a call may wait, it does here: a false alarm is worse than a
// miss.
bool HostWaits(Place destination, Place source, bool asynchronous) {
  if (!asynchronous) return destination != Place::kDevice || source != Place::kDevice;
  if (destination == Place::kPageable) return true;
  if (source == Place::kPageable) return destination != Place::kDevice;
  return source == Place::kPageLocked && destination == Place::kPageLocked;
}

// The program may reuse a pageable source as soon as the call returns.
void Stage(CopyWork& work) {
  Range span = work.source.Span(work.extent);
  const auto* bytes = static_cast<const std::byte*>(PointerTo(span.begin));
  work.staged = std::make_shared<std::vector<std::byte>>(bytes, bytes + span.size);
  work.source.base = AddressOf(work.staged->data());
}

cudaError_t Send(Runtime& runtime, Work work, Queue queue, bool waits) {
  if (!queue) {
    const std::shared_ptr<Capture>& capture = runtime.streams.Find(nullptr)->point.capture;
    if (capture != nullptr) return capture->Invalidate(cudaErrorStreamCaptureUnsupported);
  }
  cudaStream_t stream = queue.value_or(nullptr);
  return waits ? runtime.SubmitAndWait(stream, std::move(work))
               : runtime.Submit(stream, std::move(work));
}

cudaError_t SendCopy(Runtime& runtime, CopyWork work, Queue queue) {
  if (work.extent.IsEmpty()) return cudaSuccess;
  Place source = PlaceOf(runtime, work.source);
  bool waits = HostWaits(PlaceOf(runtime, work.destination), source, queue.has_value());
  if (!waits && source == Place::kPageable && !runtime.scheduler.IsIdle()) {
    std::shared_ptr<Stream> stream = runtime.streams.Find(queue.value_or(nullptr));
    if (stream != nullptr && stream->point.capture == nullptr) Stage(work);
  }
  return Send(runtime, std::move(work), queue, waits);
}

// Each copy is a function that makes the work, and two entry points.
template <auto kMake, typename... Arguments>
struct Copy {
  static cudaError_t In(Runtime& runtime, Arguments... arguments, Queue queue) {
    CopyWork work;
    if (cudaError_t status = kMake(runtime, arguments..., work)) return status;
    return SendCopy(runtime, std::move(work), queue);
  }
  static cudaError_t Plain(Runtime& runtime, Arguments... arguments) {
    return In(runtime, arguments..., std::nullopt);
  }
  static cudaError_t Async(Runtime& runtime, Arguments... arguments, cudaStream_t stream) {
    return In(runtime, arguments..., stream);
  }
};

cudaError_t MakeCopy2D(Runtime& runtime, void* destination, size_t destination_pitch,
                       const void* source, size_t source_pitch, size_t width, size_t height,
                       cudaMemcpyKind kind, CopyWork& work) {
  if (height > 1 && width > std::min(destination_pitch, source_pitch)) {
    return cudaErrorInvalidPitchValue;
  }
  cudaMemcpy3DParms box{.srcPtr = {const_cast<void*>(source), source_pitch, width, height},
                        .dstPtr = {destination, destination_pitch, width, height},
                        .extent = {width, height, 1},
                        .kind = kind};
  return MakeCopy3D(runtime, &box, work);
}

cudaError_t MakePeerCopy(Runtime& runtime, void* destination, int destination_device,
                         const void* source, int source_device, size_t size, CopyWork& work) {
  if (size == 0) return cudaSuccess;
  if (destination_device != 0 || source_device != 0) return cudaErrorInvalidDevice;
  return MakeCopy(runtime, destination, source, size, cudaMemcpyDeviceToDevice, work);
}

cudaError_t MakePeerCopy3D(Runtime& runtime, const cudaMemcpy3DPeerParms* peer, CopyWork& work) {
  if (peer == nullptr) return cudaErrorInvalidValue;
  if (peer->dstDevice != 0 || peer->srcDevice != 0) return cudaErrorInvalidDevice;
  cudaMemcpy3DParms box{peer->srcArray, peer->srcPos, peer->srcPtr, peer->dstArray,
                        peer->dstPos,   peer->dstPtr, peer->extent, cudaMemcpyDeviceToDevice};
  return MakeCopy3D(runtime, &box, work);
}

using Flat = Copy<MakeCopy, void*, const void*, size_t, cudaMemcpyKind>;
using Pitched =
    Copy<MakeCopy2D, void*, size_t, const void*, size_t, size_t, size_t, cudaMemcpyKind>;
using Box = Copy<MakeCopy3D, const cudaMemcpy3DParms*>;
using Peer = Copy<MakePeerCopy, void*, int, const void*, int, size_t>;
using PeerBox = Copy<MakePeerCopy3D, const cudaMemcpy3DPeerParms*>;
using ToSymbol = Copy<MakeCopyToSymbol, const void*, const void*, size_t, size_t, cudaMemcpyKind>;
using FromSymbol = Copy<MakeCopyFromSymbol, void*, const void*, size_t, size_t, cudaMemcpyKind>;

cudaError_t SendSet(Runtime& runtime, Rows rows, int value, BoxSize extent, Queue queue) {
  SetWork work{rows, extent, static_cast<uint8_t>(value)};
  if (cudaError_t status = CheckSet(runtime, work)) return status;
  if (extent.IsEmpty()) return cudaSuccess;
  return Send(runtime, work, queue, !queue && PlaceOf(runtime, rows) != Place::kDevice);
}

// `Stream` is cudaStream_t for the ...Async call, and nothing for the plain one.
template <typename... Stream>
cudaError_t Set(Runtime& runtime, void* pointer, int value, size_t size, Stream... stream) {
  return SendSet(runtime, {AddressOf(pointer)}, value, {size}, Queue(stream...));
}

template <typename... Stream>
cudaError_t Set2D(Runtime& runtime, void* pointer, size_t pitch, int value, size_t width,
                  size_t height, Stream... stream) {
  return SendSet(runtime, {AddressOf(pointer), pitch}, value, {width, height}, Queue(stream...));
}

template <typename... Stream>
cudaError_t Set3D(Runtime& runtime, cudaPitchedPtr memory, int value, cudaExtent extent,
                  Stream... stream) {
  if (extent.height > memory.ysize && extent.width != 0 && extent.depth != 0) {
    return cudaErrorInvalidValue;
  }
  return SendSet(runtime, {AddressOf(memory.ptr), memory.pitch, memory.pitch * memory.ysize}, value,
                 {extent.width, extent.height, extent.depth}, Queue(stream...));
}

}  // namespace

std::vector<ApiRow> CopyCalls() {
  return {
      Row<Flat::Plain>("cudaMemcpy"),
      Row<Flat::Async>("cudaMemcpyAsync"),
      Row<Pitched::Plain>("cudaMemcpy2D"),
      Row<Pitched::Async>("cudaMemcpy2DAsync"),
      Row<Box::Plain>("cudaMemcpy3D"),
      Row<Box::Async>("cudaMemcpy3DAsync"),
      Row<Peer::Plain>("cudaMemcpyPeer"),
      Row<Peer::Async>("cudaMemcpyPeerAsync"),
      Row<PeerBox::Plain>("cudaMemcpy3DPeer"),
      Row<PeerBox::Async>("cudaMemcpy3DPeerAsync"),
      Row<ToSymbol::Plain>("cudaMemcpyToSymbol"),
      Row<ToSymbol::Async>("cudaMemcpyToSymbolAsync"),
      Row<FromSymbol::Plain>("cudaMemcpyFromSymbol"),
      Row<FromSymbol::Async>("cudaMemcpyFromSymbolAsync"),
      Row<Set<>>("cudaMemset"),
      Row<Set<cudaStream_t>>("cudaMemsetAsync"),
      Row<Set2D<>>("cudaMemset2D"),
      Row<Set2D<cudaStream_t>>("cudaMemset2DAsync"),
      Row<Set3D<>>("cudaMemset3D"),
      Row<Set3D<cudaStream_t>>("cudaMemset3DAsync"),
  };
}

}  // namespace cudacheck::cpu::cudart
