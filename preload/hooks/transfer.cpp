// The runtime's calls that copy and set. `Stream` is empty, or the stream of the Async form.
#include <array>

#include "preload/hooks/checked_calls.h"

namespace cudacheck {
namespace {

// The kind is taken as an int, since programs pass values outside the enum.
template <typename... Stream>
CopyEvent Copying(HookedCall& call, Operand destination, Operand source, Shape shape, int kind,
                  Stream... stream) {
  return {.destination = destination,
          .source = source,
          .shape = shape,
          .kind = static_cast<CopyKind>(kind),
          .captured = (call.device().IsCapturing(stream) || ...)};
}

Operand InVolume(const cudaPitchedPtr& volume, const cudaPos& position = {}) {
  const uint64_t slice_pitch = volume.pitch * volume.ysize;
  return {AddressOf(volume.ptr), position.z * slice_pitch + position.y * volume.pitch + position.x,
          volume.pitch, slice_pitch};
}

Operand InSymbol(HookedCall& call, const void* symbol, size_t offset) {
  call.device().ResolveVariable(symbol);
  return {.pointer = AddressOf(symbol), .offset = offset, .is_symbol = true};
}

template <typename... Stream>
cudaError_t Memcpy(HookedCall& call, void* to, const void* from, size_t size, int kind,
                   Stream... stream) {
  return CheckedCopy(call,
                     Copying(call, {AddressOf(to)}, {AddressOf(from)}, {size}, kind, stream...),
                     [&](size_t safe) { return call.Forward(to, from, safe, kind, stream...); });
}

template <typename... Stream>
cudaError_t MemcpyPeer(HookedCall& call, void* to, int to_device, const void* from, int from_device,
                       size_t size, Stream... stream) {
  return CheckedCopy(
      call,
      Copying(call, {AddressOf(to)}, {AddressOf(from)}, {size}, cudaMemcpyDeviceToDevice,
              stream...),
      [&](size_t safe) { return call.Forward(to, to_device, from, from_device, safe, stream...); });
}

template <typename... Stream>
cudaError_t Memcpy2D(HookedCall& call, void* to, size_t to_pitch, const void* from,
                     size_t from_pitch, size_t width, size_t height, int kind, Stream... stream) {
  return CheckedCopy(call,
                     Copying(call, {AddressOf(to), 0, to_pitch}, {AddressOf(from), 0, from_pitch},
                             {width, height}, kind, stream...),
                     [&](size_t safe) {
                       return call.Forward(to, to_pitch, from, from_pitch, safe, height, kind,
                                           stream...);
                     });
}

int KindOf(const cudaMemcpy3DParms& copy) { return copy.kind; }
int KindOf(const cudaMemcpy3DPeerParms&) { return cudaMemcpyDeviceToDevice; }

template <typename Parameters, typename... Stream>
cudaError_t Memcpy3D(HookedCall& call, const Parameters* copy, Stream... stream) {
  // Arrays are opaque, and their extents count elements.
  if (copy == nullptr || copy->srcArray != nullptr || copy->dstArray != nullptr) {
    call.analyzer().OnUnseenWrite();
    return call.Forward(copy, stream...);
  }
  const Shape shape{copy->extent.width, copy->extent.height, copy->extent.depth};
  return CheckedCopy(call,
                     Copying(call, InVolume(copy->dstPtr, copy->dstPos),
                             InVolume(copy->srcPtr, copy->srcPos), shape, KindOf(*copy), stream...),
                     [&](size_t safe) {
                       Parameters shortened = *copy;
                       shortened.extent.width = safe;
                       return call.Forward(&shortened, stream...);
                     });
}

template <typename... Stream>
cudaError_t MemcpyToSymbol(HookedCall& call, const void* symbol, const void* from, size_t size,
                           size_t offset, int kind, Stream... stream) {
  return CheckedCopy(
      call,
      Copying(call, InSymbol(call, symbol, offset), {AddressOf(from)}, {size}, kind, stream...),
      [&](size_t safe) {
        return ExplainedForSymbol(call, symbol,
                                  call.Forward(symbol, from, safe, offset, kind, stream...));
      });
}

template <typename... Stream>
cudaError_t MemcpyFromSymbol(HookedCall& call, void* to, const void* symbol, size_t size,
                             size_t offset, int kind, Stream... stream) {
  return CheckedCopy(
      call, Copying(call, {AddressOf(to)}, InSymbol(call, symbol, offset), {size}, kind, stream...),
      [&](size_t safe) {
        return ExplainedForSymbol(call, symbol,
                                  call.Forward(to, symbol, safe, offset, kind, stream...));
      });
}

cudaError_t AskAboutSymbol(HookedCall& call, void* result, const void* symbol) {
  call.device().ResolveVariable(symbol);
  return ExplainedForSymbol(call, symbol, call.Forward(result, symbol));
}

template <typename... Stream>
cudaError_t Memset(HookedCall& call, void* to, int value, size_t size, Stream... stream) {
  return CheckedSet(call, {AddressOf(to)}, {size},
                    [&] { return call.Forward(to, value, size, stream...); });
}

template <typename... Stream>
cudaError_t Memset2D(HookedCall& call, void* to, size_t pitch, int value, size_t width,
                     size_t height, Stream... stream) {
  return CheckedSet(call, {AddressOf(to), 0, pitch}, {width, height},
                    [&] { return call.Forward(to, pitch, value, width, height, stream...); });
}

template <typename... Stream>
cudaError_t Memset3D(HookedCall& call, cudaPitchedPtr to, int value, cudaExtent extent,
                     Stream... stream) {
  return CheckedSet(call, InVolume(to), {extent.width, extent.height, extent.depth},
                    [&] { return call.Forward(to, value, extent, stream...); });
}

}  // namespace

std::span<const HookRow> TransferHooks() {
  using Async = cudaStream_t;
  static const std::array rows{
      Row<Memcpy<>>("cudaMemcpy"),
      Row<Memcpy<Async>>("cudaMemcpyAsync"),
      Row<MemcpyPeer<>>("cudaMemcpyPeer"),
      Row<MemcpyPeer<Async>>("cudaMemcpyPeerAsync"),
      Row<Memcpy2D<>>("cudaMemcpy2D"),
      Row<Memcpy2D<Async>>("cudaMemcpy2DAsync"),
      Row<Memcpy3D<cudaMemcpy3DParms>>("cudaMemcpy3D"),
      Row<Memcpy3D<cudaMemcpy3DParms, Async>>("cudaMemcpy3DAsync"),
      Row<Memcpy3D<cudaMemcpy3DPeerParms>>("cudaMemcpy3DPeer"),
      Row<Memcpy3D<cudaMemcpy3DPeerParms, Async>>("cudaMemcpy3DPeerAsync"),
      Row<MemcpyToSymbol<>>("cudaMemcpyToSymbol"),
      Row<MemcpyToSymbol<Async>>("cudaMemcpyToSymbolAsync"),
      Row<MemcpyFromSymbol<>>("cudaMemcpyFromSymbol"),
      Row<MemcpyFromSymbol<Async>>("cudaMemcpyFromSymbolAsync"),
      Row<AskAboutSymbol>("cudaGetSymbolAddress"),
      Row<AskAboutSymbol>("cudaGetSymbolSize"),
      Row<Memset<>>("cudaMemset"),
      Row<Memset<Async>>("cudaMemsetAsync"),
      Row<Memset2D<>>("cudaMemset2D"),
      Row<Memset2D<Async>>("cudaMemset2DAsync"),
      Row<Memset3D<>>("cudaMemset3D"),
      Row<Memset3D<Async>>("cudaMemset3DAsync"),
  };
  return rows;
}

}  // namespace cudacheck
