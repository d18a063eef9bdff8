// The fake libcudart: access and copies between devices.
#include "tests/fake_gpu/runtime.h"

namespace cudacheck::fake_gpu {
namespace {

Copy PeerCopy(Card& card, void* to, int to_device, const void* from, int from_device, size_t size) {
  CardAt(to_device).Activate();
  CardAt(from_device).Activate();
  return card.MakeCopy({AddressFrom(to)}, {AddressFrom(from)}, {size, 1, 1},
                       cudaMemcpyDeviceToDevice);
}

}  // namespace

extern "C" {

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return WithoutContext([&](Card&) { *can = &CardAt(device) != &CardAt(peer) ? 1 : 0; });
}
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return RuntimeCall([&](Card& card) {
    Require(flags == 0);
    Require(&CardAt(peer) != &card, cudaErrorInvalidDevice);
    Require(card.peers().insert(peer).second, cudaErrorPeerAccessAlreadyEnabled);
    CardAt(peer).Activate();
  });
}
cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return RuntimeCall([&](Card& card) {
    Require(card.peers().contains(CardAt(peer).device()), cudaErrorPeerAccessNotEnabled);
    // Kernels that were launched with the access keep it.
    card.Synchronize();
    card.peers().erase(peer);
  });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           size_t size) {
  return RuntimeCall([&](Card& card) {
    card.queue().SubmitAcross({to_device, from_device},
                              PeerCopy(card, to, to_device, from, from_device, size));
  });
}
cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t size, cudaStream_t stream) {
  return RuntimeCall([&](Card& card) {
    card.queue().Submit(stream, PeerCopy(card, to, to_device, from, from_device, size));
  });
}

}  // extern "C"
}  // namespace cudacheck::fake_gpu
