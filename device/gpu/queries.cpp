#include "device/gpu/last_error.h"
#include "device/gpu/parts.h"

namespace cudacheck::gpu {
namespace {

// The runtime does not know a twin; the program sees its own kernel there.
cudaError_t GetKernelNode(Parts& parts, const Call& call, CUgraphNode node,
                          cudaKernelNodeParams* result) {
  Driver::KernelNode held{};
  const KnownKernel* kernel =
      result != nullptr && parts.driver.kernel_node(node, &held) == CUDA_SUCCESS
          ? parts.launcher.KernelOfTwin(held.function)
          : nullptr;
  if (kernel == nullptr) return call.forward();
  *result = {const_cast<void*>(kernel->stub),
             dim3(held.grid.x, held.grid.y, held.grid.z),
             dim3(held.block.x, held.block.y, held.block.z),
             held.shared_bytes,
             held.arguments,
             nullptr};
  return cudaSuccess;
}

cudaError_t AskAboutSymbol(Parts& parts, const Call& call, void* /*result*/, const void* symbol) {
  parts.launcher.ResolveVariable(symbol);
  return call.forward();
}

cudaError_t AskAboutPointer(Parts& parts, const Call& call, void* /*result*/, const void* pointer) {
  const std::optional<ObjectBounds> bounds = parts.table.BoundsOf(AddressOf(pointer));
  if (bounds && (bounds->size & ObjectBounds::kFreed) != 0) parts.allocator.EmptyQuarantine();
  return call.forward();
}

cudaError_t ChangeSetting(Parts& parts, const Call& call, const Arguments&) {
  const cudaError_t status = call.forward();
  parts.launcher.OnSettingsChanged();
  return status;
}

cudaError_t EnablePeerAccess(Parts& parts, const Call& call, int peer, unsigned /*flags*/) {
  const cudaError_t status = call.forward();
  if (status == cudaSuccess || status == cudaErrorPeerAccessAlreadyEnabled)
    parts.table.SetPeerAccess(CurrentDevice(parts.driver), peer, true);
  return status;
}

cudaError_t DisablePeerAccess(Parts& parts, const Call& call, int peer) {
  const cudaError_t status = call.forward();
  if (status == cudaSuccess) parts.table.SetPeerAccess(CurrentDevice(parts.driver), peer, false);
  return status;
}

cudaError_t WithoutQuarantine(Parts& parts, const Call& call, const Arguments&) {
  parts.allocator.EmptyQuarantine();
  return call.forward();
}

}  // namespace

std::vector<QueryRow<Parts>> Queries() {
  return {
      {"cudaGraphKernelNodeGetParams",
       AnswerAs<decltype(cudaGraphKernelNodeGetParams), GetKernelNode>},
      {"cudaGetSymbolAddress", AnswerAs<decltype(cudaGetSymbolAddress), AskAboutSymbol>},
      {"cudaGetSymbolSize", AnswerAs<decltype(cudaGetSymbolSize), AskAboutSymbol>},
      {"cudaPointerGetAttributes", AnswerAs<decltype(cudaPointerGetAttributes), AskAboutPointer>},
      {"cudaDeviceEnablePeerAccess",
       AnswerAs<decltype(cudaDeviceEnablePeerAccess), EnablePeerAccess>},
      {"cudaDeviceDisablePeerAccess",
       AnswerAs<decltype(cudaDeviceDisablePeerAccess), DisablePeerAccess>},
      {"cudaFuncSetAttribute", ChangeSetting},
      {"cudaKernelSetAttributeForDevice", ChangeSetting},
      {"cudaDeviceSetLimit", ChangeSetting},
      {"cudaMemGetInfo", WithoutQuarantine},
      {"cudaMemPoolGetAttribute", WithoutQuarantine},
      {"cudaMemPoolTrimTo", WithoutQuarantine},
      {"cudaMemPoolDestroy", WithoutQuarantine},
      {"cudaGetLastError",
       [](Parts&, const Call& call, const Arguments&) { return TakeLastError(call); }},
      {"cudaPeekAtLastError",
       [](Parts&, const Call& call, const Arguments&) { return PeekAtLastError(call); }},
  };
}

}  // namespace cudacheck::gpu
