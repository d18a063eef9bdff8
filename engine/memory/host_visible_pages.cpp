#include "engine/memory/host_visible_pages.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/address_space.h"
#include "base/pages.h"

namespace cudacheck::engine {
namespace {

constexpr uint64_t kLargestSharingSlot = 256 << 10, kSharedMappingBytes = 2 << 20;

// Each takes two of the process's mappings.
constexpr size_t kMostGuarded = 4096;

// An empty object has a page too.
Range PagesOf(Range object) {
  return PagesAround({object.begin, std::max<uint64_t>(object.size, 1)});
}

// A small object without a guard is opened with its whole slot, so that Linux can join it with its
// neighbours.
Range OpenPart(Range object, Range slot) {
  return slot.size <= kLargestSharingSlot ? slot : PagesOf(object);
}

Range MappedPart(Range object, Range slot) {
  return slot.size <= kLargestSharingSlot
             ? Range{slot.begin - slot.begin % kSharedMappingBytes, kSharedMappingBytes}
             : OpenPart(object, slot);
}

// Each of these two maps `host` as inaccessible, and gives the second view or MAP_FAILED.
void* MapTwiceByRemap(Range host) {
  if (!MapAt(host, PROT_READ | PROT_WRITE, MAP_SHARED)) return MAP_FAILED;
  // With an old size of 0, mremap maps the same pages again.
  void* view = mremap(PointerTo(host.begin), 0, host.size, MREMAP_MAYMOVE);
  view != MAP_FAILED ? void(mprotect(PointerTo(host.begin), host.size, PROT_NONE)) : Unmap(host);
  return view;
}

// qemu-user refuses that mremap. A file is only the second choice, since `ulimit -f` limits it.
void* MapTwiceByFile(Range host) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || host.size > limit.rlim_cur) return MAP_FAILED;
  const int file = memfd_create("cudacheck", MFD_CLOEXEC);
  if (file < 0) return MAP_FAILED;
  void* view = MAP_FAILED;
  if (ftruncate(file, host.size) == 0 && MapAt(host, PROT_NONE, MAP_SHARED, file)) {
    view = mmap(nullptr, host.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (view == MAP_FAILED) Unmap(host);
  }
  close(file);
  return view;
}

}  // namespace

Address HostVisiblePages::StartOf(Address address, uint64_t size) {
  constexpr uint64_t kAlignment = 512;  // what a texture needs
  return PageOf(address) + RoundUp(size, getpagesize()) - RoundUp(size, kAlignment);
}

std::byte* HostVisiblePages::Map(Range object, Range slot) {
  const bool is_guarded = guarded_.size() < kMostGuarded;
  if (is_guarded) guarded_.insert(object.begin);
  const Range mapped = MappedPart(object, slot);
  const Range open = is_guarded ? PagesOf(object) : OpenPart(object, slot);
  Mapping& mapping = mappings_[mapped.begin];
  if (mapping.objects == 0) {
    void* view = MapTwiceByRemap(mapped);
    if (view == MAP_FAILED) view = MapTwiceByFile(mapped);
    if (view == MAP_FAILED) return nullptr;
    mapping.device_view = static_cast<std::byte*>(view);
  }
  ++mapping.objects;
  if (mprotect(PointerTo(open.begin), open.size, PROT_READ | PROT_WRITE) != 0) return nullptr;
  return mapping.device_view + (object.begin - mapped.begin);
}

void HostVisiblePages::Unmap(Range object, Range slot) {
  const Range mapped = MappedPart(object, slot), open = OpenPart(object, slot);
  guarded_.erase(object.begin);
  Mapping& mapping = mappings_.at(mapped.begin);
  if (--mapping.objects != 0) {
    madvise(mapping.device_view + (open.begin - mapped.begin), open.size, MADV_REMOVE);
    mprotect(PointerTo(open.begin), open.size, PROT_NONE);
    return;
  }
  cudacheck::Unmap(mapped);
  cudacheck::Unmap({AddressOf(mapping.device_view), mapped.size});
  mappings_.erase(mapped.begin);
}

}  // namespace cudacheck::engine
