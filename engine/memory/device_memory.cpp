// Where objects come from and go to. Their contents are in contents.cpp.
#include "engine/memory/device_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "absl/status/status.h"
#include "base/assertion.h"

namespace cudacheck::engine {
namespace {

// The smallest slot and the span of each size class (see SlotArena), as powers of two. A narrower
// span serves where addresses are scarce (ulimit -v).
constexpr int kDeviceSlot = 18, kWidestDeviceSpan = 40;
constexpr int kHostSlot = 14, kWidestHostSpan = 37;
constexpr int kNarrowestSpan = 24;

// The quarantine holds only addresses: a freed object has given its bytes back. So it is counted in
// objects, and quarantine_mb, which limits the memory that a GPU goes without, does not apply. An
// object costs its record and, if the host could see it, one of a process's 65,530 mappings.
constexpr size_t kDeviceQuarantine = 1 << 15, kHostQuarantine = 1 << 12;

uint64_t WholePages(uint64_t bytes) { return RoundUp(bytes, getpagesize()); }

// An object's bitmap lies behind its bytes, in the same buffer.
uint64_t DataBytes(const MemoryObject& object) { return RoundUp(object.range.size, 64); }

uint64_t BackingBytes(const MemoryObject& object, bool with_bitmap) {
  return DataBytes(object) + (with_bitmap ? 8 * ByteSet::WordsFor(object.range.size) : 0);
}

void* Pointer(Address address) { return reinterpret_cast<void*>(address); }

}  // namespace

absl::StatusOr<std::unique_ptr<DeviceMemory>> DeviceMemory::Create(const EngineSettings& settings,
                                                                   DeviceObserver& observer) {
  for (int span = kWidestDeviceSpan; span >= kNarrowestSpan; --span) {
    void* base = mmap(nullptr, SlotArena::BytesFor(kDeviceSlot, span), PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) continue;
    madvise(base, SlotArena::BytesFor(kDeviceSlot, span), MADV_DONTDUMP);
    return std::unique_ptr<DeviceMemory>(
        new DeviceMemory(settings, observer, reinterpret_cast<Address>(base), span));
  }
  return absl::ResourceExhaustedError(
      "cannot reserve addresses for the CPU device; raise the limit on virtual memory (ulimit -v)");
}

DeviceMemory::DeviceMemory(const EngineSettings& settings, DeviceObserver& observer, Address base,
                           int span)
    : track_definedness_(settings.detect_uninitialized),
      observer_(observer),
      device_arena_(base, kDeviceSlot, span) {}

DeviceMemory::~DeviceMemory() {
  for (MemoryObject& object : device_arena_.objects()) {
    if (!object.freed) TakeBytes(object);
  }
  munmap(Pointer(device_arena_.range().begin), device_arena_.range().size);
  if (host_arena_ == nullptr) return;
  munmap(Pointer(host_arena_->range().begin), host_arena_->range().size);
  munmap(host_arena_alias_, host_arena_->range().size);
}

bool DeviceMemory::MapHostVisibleArena() {
  for (int span = kWidestHostSpan; host_arena_ == nullptr && span >= kNarrowestSpan; --span) {
    const uint64_t bytes = SlotArena::BytesFor(kHostSlot, span);
    void* base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) continue;
    madvise(base, bytes, MADV_DONTDUMP);
    void* alias = mremap(base, 0, bytes, MREMAP_MAYMOVE);  // old size 0: the same pages again
    if (alias == MAP_FAILED) {
      munmap(base, bytes);
      continue;
    }
    host_arena_alias_ = static_cast<std::byte*>(alias);
    host_arena_ = std::make_unique<SlotArena>(reinterpret_cast<Address>(base), kHostSlot, span);
    published_host_arena_ = host_arena_.get();
  }
  return host_arena_ != nullptr;
}

std::optional<Address> DeviceMemory::Allocate(uint64_t size, MemoryKind kind) try {
  const bool host_visible = kind == MemoryKind::kManaged || kind == MemoryKind::kPinned;
  const MutexLock lock(mutex_);
  if (host_visible && !MapHostVisibleArena()) return std::nullopt;
  SlotArena& arena = host_visible ? *host_arena_ : device_arena_;
  if (size > arena.range().size) return std::nullopt;
  MemoryObject* object = arena.Take(size);
  while (object == nullptr && !arena.quarantine.empty()) {
    ReleaseOldest(arena);
    object = arena.Take(size);
  }
  if (object == nullptr) return std::nullopt;
  object->kind = kind;
  object->host_visible = host_visible;
  object->may_refuse_writes = kind == MemoryKind::kConstantVariable;
  object->serial = next_serial_++;
  if (!GiveBytes(*object)) {
    arena.Return(*object);
    return std::nullopt;
  }
  object->freed = false;
  if (kind != MemoryKind::kPinned) live_bytes_ += size;
  return object->range.begin;
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

bool DeviceMemory::GiveBytes(MemoryObject& object) {
  const uint64_t size = object.range.size;
  object.defined = ByteSet();
  object.defined_prefix = size;
  if (object.host_visible) {
    object.data =
        host_arena_alias_ + (object.range.begin - ArenaOf(object.range.begin)->range().begin);
    return true;
  }
  object.data = static_cast<std::byte*>(AllocateZeroed(BackingBytes(object, track_definedness_)));
  if (object.data == nullptr) return false;
  if (!track_definedness_) return true;
  object.defined = ByteSet(reinterpret_cast<uint64_t*>(object.data + DataBytes(object)));
  if (object.kind == MemoryKind::kDevice || object.kind == MemoryKind::kDeviceHeap) {
    object.defined_prefix = 0;
  } else {
    object.defined.Insert(0, size);
  }
  return true;
}

void DeviceMemory::TakeBytes(MemoryObject& object) {
  if (object.host_visible) {
    madvise(object.data, WholePages(object.range.size), MADV_REMOVE);
    mprotect(Pointer(object.range.begin), WholePages(object.range.size), PROT_NONE);
  } else {
    FreeZeroed(object.data, BackingBytes(object, track_definedness_));
  }
  object.taints.Release();
  object.launch.Release();
}

void DeviceMemory::Free(Address base) {
  const MemoryObject* object = AllocatedAt(base);
  if (object == nullptr || object->freed) return;
  MarkFreed(base);
  ReleaseFreed(base);
}

MemoryObject* DeviceMemory::AllocatedAt(Address base) const {
  const SlotArena* arena = ArenaOf(base);
  MemoryObject* object = arena != nullptr ? arena->Near(base) : nullptr;
  return object != nullptr && object->range.begin == base ? object : nullptr;
}

void DeviceMemory::MarkFreed(Address base) {
  MemoryObject* object = AllocatedAt(base);
  CHECK(object != nullptr && !object->freed);
  object->freed = true;
  if (object->kind != MemoryKind::kPinned) live_bytes_ -= object->range.size;
}

void DeviceMemory::ReleaseFreed(Address base) {
  const MutexLock lock(mutex_);
  MemoryObject* object = AllocatedAt(base);
  CHECK(object != nullptr && object->freed);
  if (std::exchange(object->has_pool_blocks, false)) DropPoolBlocks(object->range);
  TakeBytes(*object);
  SlotArena& arena = *ArenaOf(base);
  arena.quarantine.push_back(object);
  if (arena.quarantine.size() > (object->host_visible ? kHostQuarantine : kDeviceQuarantine))
    ReleaseOldest(arena);
}

void DeviceMemory::ReleaseOldest(SlotArena& arena) {
  MemoryObject& object = *arena.quarantine.front();
  arena.quarantine.pop_front();
  observer_.OnAddressReleased(object.range.begin);
  if (object.host_visible) {
    mprotect(Pointer(object.range.begin), WholePages(object.range.size), PROT_READ | PROT_WRITE);
  }
  arena.Return(object);
}

void DeviceMemory::Attach(Range host, Protection protection) {
  if (host.size == 0) return;
  const MutexLock lock(mutex_);
  CHECK(AttachedAt(host.begin) == nullptr && AttachedAt(host.end() - 1) == nullptr);
  registrations_[host.begin] = host;
  if (protection == Protection::kReadOnly) read_only_[host.begin] = host;
  const MemoryObject *before = AttachedAt(host.begin - 1), *after = AttachedAt(host.end());
  const Address begin = before != nullptr ? before->range.begin : host.begin;
  const Address end = after != nullptr ? after->range.end() : host.end();
  attached_.erase(attached_.lower_bound(begin), attached_.lower_bound(end));
  AttachRun({begin, end - begin});
}

void DeviceMemory::Detach(Address base) {
  const MutexLock lock(mutex_);
  const auto registration = registrations_.extract(base);
  if (!registration) return;
  const Range host = registration.mapped(), run = AttachedAt(base)->range;
  read_only_.erase(base);
  DropPoolBlocks(host);
  attached_.erase(run.begin);
  AttachRun({run.begin, host.begin - run.begin});
  AttachRun({host.end(), run.end() - host.end()});
}

void DeviceMemory::AttachRun(Range run) {
  if (run.size == 0) return;
  MemoryObject& object = attached_[run.begin];
  object.range = run;
  object.data = static_cast<std::byte*>(Pointer(run.begin));
  object.defined_prefix = run.size;
  object.kind = MemoryKind::kRegistered;
  object.host_visible = true;
  object.may_refuse_writes = IsReadOnly(run);
  object.serial = next_serial_++;
  for (auto block = pool_blocks_.lower_bound(run.begin);
       block != pool_blocks_.lower_bound(run.end()); ++block) {
    block->second.object = &object;
    object.has_pool_blocks = true;
  }
}

bool DeviceMemory::IsReadOnly(Range range) const {
  const auto after = read_only_.lower_bound(range.end());
  return after != read_only_.begin() && std::prev(after)->second.Overlaps(range);
}

void DeviceMemory::DropPoolBlocks(Range range) {
  auto first = pool_blocks_.lower_bound(range.begin);
  if (first != pool_blocks_.begin() && std::prev(first)->second.range.Overlaps(range)) --first;
  pool_blocks_.erase(first, pool_blocks_.lower_bound(range.end()));
}

void DeviceMemory::AddPoolBlock(Range block) {
  MemoryObject* holder = Holder(block.begin);
  if (holder == nullptr || holder->freed || block.size == 0 ||
      block.size > holder->range.end() - block.begin) {
    return;
  }
  const MutexLock lock(mutex_);
  DropPoolBlocks(block);
  holder->has_pool_blocks = true;
  Extent& extent = pool_blocks_[block.begin];
  extent.range = block;
  extent.object = holder;
}

void DeviceMemory::RemovePoolBlock(Address base) {
  const MutexLock lock(mutex_);
  const auto found = pool_blocks_.find(base);
  if (found != pool_blocks_.end()) found->second.freed = true;
}

SlotArena* DeviceMemory::ArenaOf(Address address) const {
  if (device_arena_.range().Contains(address)) return &device_arena_;
  SlotArena* host = published_host_arena_.load(std::memory_order_acquire);
  return host != nullptr && host->range().Contains(address) ? host : nullptr;
}

MemoryObject* DeviceMemory::AttachedAt(Address address) const {
  const auto after = attached_.upper_bound(address);
  if (after == attached_.begin()) return nullptr;
  MemoryObject& object = std::prev(after)->second;
  return object.range.Contains(address) ? &object : nullptr;
}

MemoryObject* DeviceMemory::Holder(Address address) const {
  if (const SlotArena* arena = ArenaOf(address)) {
    MemoryObject* object = arena->Near(address);
    return object != nullptr && object->range.Contains(address) ? object : nullptr;
  }
  const MutexLock lock(mutex_);
  return AttachedAt(address);
}

std::optional<ObjectView> DeviceMemory::Find(Address address) const {
  const MemoryObject* object = Holder(address);
  if (object == nullptr) return std::nullopt;
  if (object->kind != MemoryKind::kRegistered)
    return ObjectView{object->range, object->kind, object->freed};
  const MutexLock lock(mutex_);
  return ObjectView{std::prev(registrations_.upper_bound(address))->second, object->kind};
}

Extent* DeviceMemory::ExtentOf(Address pointer) {
  const SlotArena* arena = ArenaOf(pointer);
  MemoryObject* object = arena != nullptr ? arena->Near(pointer) : AttachedAt(pointer);
  if (object == nullptr || object->range.size == 0) return nullptr;
  if (!object->has_pool_blocks) return object;
  const auto after = pool_blocks_.upper_bound(pointer);
  if (after == pool_blocks_.begin()) return object;
  Extent& block = std::prev(after)->second;
  const bool is_end = pointer == block.range.end() && !block.freed;
  return block.range.Contains(pointer) || is_end ? &block : object;
}

}  // namespace cudacheck::engine
