// Access from one card to another's memory. Every card can be given access to every other.
#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t CanAccessPeer(Runtime& runtime, int* can, int device, int peer) {
  if (!runtime.HasDevice(device) || !runtime.HasDevice(peer)) return cudaErrorInvalidDevice;
  return Give(can, device != peer);
}

cudaError_t GetLinkAttribute(Runtime& runtime, int* value, int attribute, int device, int peer) {
  constexpr int kOnlySomeAtomics = 5;  // not in every toolkit's header
  if (!runtime.HasDevice(device) || !runtime.HasDevice(peer) || device == peer)
    return cudaErrorInvalidDevice;
  switch (attribute) {
    case cudaDevP2PAttrAccessSupported:
    case cudaDevP2PAttrNativeAtomicSupported:
      return Give(value, 1);
    case cudaDevP2PAttrPerformanceRank:
    case cudaDevP2PAttrCudaArrayAccessSupported:
    case kOnlySomeAtomics:
      return Give(value, 0);
    default:
      return cudaErrorInvalidValue;
  }
}

cudaError_t EnablePeerAccess(Runtime& runtime, int peer, unsigned flags) {
  const int device = CurrentDevice();
  if (cudaError_t status = runtime.CheckDevice(peer)) return status;
  if (peer == device) return cudaErrorPeerAccessUnsupported;
  if (flags != 0) return cudaErrorInvalidValue;
  if (runtime.allocations.HasPeerAccess(device, peer)) return cudaErrorPeerAccessAlreadyEnabled;
  runtime.allocations.SetPeerAccess(device, peer, true);
  return cudaSuccess;
}

cudaError_t DisablePeerAccess(Runtime& runtime, int peer) {
  const int device = CurrentDevice();
  if (cudaError_t status = runtime.CheckDevice(peer)) return status;
  if (!runtime.allocations.HasPeerAccess(device, peer)) return cudaErrorPeerAccessNotEnabled;
  // Kernels that were launched with the access keep it.
  const cudaError_t status = runtime.AwaitDevice(device);
  runtime.allocations.SetPeerAccess(device, peer, false);
  return status;
}

// For the driver API, which names the peer by a context.
template <auto kBody, typename... Flags>
cudaError_t OnPeerContext(Runtime& runtime, CUcontext peer, Flags... flags) {
  const std::shared_ptr<Context> context = runtime.contexts.Find(peer);
  return context != nullptr ? kBody(runtime, context->device, flags...)
                            : cudaErrorDeviceUninitialized;
}

}  // namespace

std::vector<Row> PeerCalls() {
  return {
      CUDACHECK_QUERY(cudaDeviceCanAccessPeer, CanAccessPeer, Needs::kNothing),
      CUDACHECK_QUERY(cudaDeviceGetP2PAttribute, GetLinkAttribute, Needs::kNothing),
      CUDACHECK_QUERY(cudaDeviceEnablePeerAccess, EnablePeerAccess),
      CUDACHECK_QUERY(cudaDeviceDisablePeerAccess, DisablePeerAccess),
      CUDACHECK_QUERY(cuCtxEnablePeerAccess, OnPeerContext<EnablePeerAccess, unsigned>),
      CUDACHECK_QUERY(cuCtxDisablePeerAccess, OnPeerContext<DisablePeerAccess>),
  };
}

}  // namespace cudacheck::cpu::cudart
