#include "device/cpu/runtime/allocations.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/pages.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

// What a driver keeps for itself.
constexpr uint64_t kContextBytes = uint64_t{256} << 20;
// Managed and pinned memory may exceed the card's.
constexpr uint64_t kMaxHostVisibleBytes = 4 * card::kMemoryBytes;

void SetUse(Pool& pool, uint64_t bytes) {
  uint64_t* values = pool.attributes;
  values[cudaMemPoolAttrUsedMemCurrent] = values[cudaMemPoolAttrReservedMemCurrent] = bytes;
  for (cudaMemPoolAttr high : {cudaMemPoolAttrUsedMemHigh, cudaMemPoolAttrReservedMemHigh}) {
    values[high] = std::max(values[high], bytes);
  }
}

constexpr std::byte kUntouched{0xA5};

// Through the device's mapping, which is never protected.
std::span<std::byte> RestOfLastPage(engine::DeviceMemory& memory, Range allocation) {
  const engine::Extent* extent = memory.ExtentOf(allocation.begin);
  if (extent == nullptr || extent->object->freed || extent->object->range != allocation) return {};
  return {extent->object->data + allocation.size, PagesAround(allocation).end() - allocation.end()};
}

bool IsOnCard(MemoryKind kind) { return kind == MemoryKind::kDevice || kind == MemoryKind::kArray; }

uint64_t BytesOf(const Allocation& allocation) {
  return allocation.is_reservation ? 0 : allocation.size;
}

uint64_t UseOf(const Pool& pool) { return pool.attributes[cudaMemPoolAttrUsedMemCurrent]; }

}  // namespace

std::optional<Address> Allocations::Allocate(Allocation allocation) {
  const bool on_device = IsOnCard(allocation.kind);
  if (BytesOf(allocation) > (on_device ? FreeBytes(allocation.device) : kMaxHostVisibleBytes))
    return std::nullopt;
  std::optional<Address> base = memory_.Allocate(allocation.size, allocation.kind);
  if (!base) return std::nullopt;
  if (on_device) {
    cards_[allocation.device].used_bytes += BytesOf(allocation);
    ShowToUsers(*base, allocation);
  } else {
    Watch({*base, allocation.size});
    std::ranges::fill(RestOfLastPage(memory_, {*base, allocation.size}), kUntouched);
  }
  if (allocation.pool) SetUse(*allocation.pool, UseOf(*allocation.pool) + allocation.size);
  if (allocation.owner == Owner::kGraph) of_graphs_.insert(*base);
  live_[*base] = std::move(allocation);
  return base;
}

void Allocations::Watch(Range object) { watch_.Track(object, PagesAround(object)); }

bool Allocations::Register(Range range, unsigned flags, int device) {
  auto next = registered_.lower_bound(range.end());
  if (next != registered_.begin() && std::prev(next)->second > range.begin) return false;
  registered_.emplace(range.begin, range.end());
  // It shares its pages with the program's other data, so it is never watched.
  const bool read_only = (flags & cudaHostRegisterReadOnly) != 0;
  memory_.Attach(range, read_only ? engine::Protection::kReadOnly : engine::Protection::kReadWrite);
  live_.emplace(
      range.begin,
      Allocation{
          .size = range.size, .kind = MemoryKind::kRegistered, .flags = flags, .device = device});
  return true;
}

void Allocations::Free(Address base) {
  const Allocation* known = StartingAt(base);
  if (known == nullptr) return;
  if (!known->nodes.expired()) return memory_.RemovePoolBlock(base);
  of_graphs_.erase(base);
  const auto entry = live_.extract(base);
  const Allocation& allocation = entry.mapped();
  if (allocation.pool) SetUse(*allocation.pool, UseOf(*allocation.pool) - allocation.size);
  if (IsOnCard(allocation.kind)) {
    cards_[allocation.device].used_bytes -= BytesOf(allocation);
  } else {
    watch_.Forget(base);
    advice_.erase(base);
  }
  if (allocation.kind == MemoryKind::kRegistered) {
    registered_.erase(base);
    memory_.Detach(base);
  } else {
    memory_.Free(base);
  }
}

void Allocations::FreeContextsMemory(int device) {
  FreeEach([&](const Allocation& allocation) { return allocation.device == device; });
}

void Allocations::FreeMemoryOf(CUcontext context) {
  FreeEach([&](const Allocation& allocation) { return allocation.context == context; });
}

void Allocations::FreeEach(absl::FunctionRef<bool(const Allocation&)> goes) {
  std::vector<Address> bases;
  for (const auto& [base, allocation] : live_) {
    if (allocation.owner == Owner::kContext && goes(allocation)) bases.push_back(base);
  }
  std::ranges::sort(bases);  // the order decides what the quarantine keeps
  for (Address base : bases) Free(base);
}

std::vector<Address> Allocations::UnusedGraphMemory() const {
  std::vector<Address> unused;
  for (Address base : of_graphs_) {
    if (!live_.at(base).mapped && live_.at(base).nodes.expired()) unused.push_back(base);
  }
  return unused;
}

void Allocations::AddVariable(const engine::ProgramVariable& variable, int device) {
  const Address base = variable.range.begin;
  ShowToUsers(base, variables_[base] = {.kind = variable.kind, .device = device});
}

void Allocations::SetPeerAccess(int device, int peer, bool enabled) {
  cards_[peer].open_to.Set(device, enabled);
  UpdateAccess();
}

void Allocations::EndPeerAccess(int device) {
  cards_[device].open_to = {};
  for (CardMemory& other : cards_) other.open_to.Set(device, false);
  UpdateAccess();
}

void Allocations::UpdateAccess() {
  for (const auto* objects : {&live_, &variables_}) {
    for (const auto& [base, allocation] : *objects) ShowToUsers(base, allocation);
  }
}

DeviceSet Allocations::UsersOf(const Allocation& allocation) const {
  if (IsPageLocked(allocation.kind) || allocation.kind == MemoryKind::kManaged) return AllCards();
  const DeviceSet others = allocation.owner == Owner::kGraph || allocation.is_reservation
                               ? allocation.shared_with
                           : allocation.pool != nullptr ? allocation.pool->shared_with
                                                        : cards_[allocation.device].open_to;
  return others.With(DeviceSet::Of(allocation.device));
}

void Allocations::ShowToUsers(Address base, const Allocation& allocation) {
  if (cards_.size() > 1) memory_.Hide(base, AllCards().Without(UsersOf(allocation)));
}

int Allocations::DeviceOf(Address base) const {
  for (const auto* objects : {&live_, &variables_}) {
    if (const auto found = objects->find(base); found != objects->end())
      return found->second.device;
  }
  return CurrentDevice();  // a block of a kernel's heap
}

Allocation* Allocations::StartingAt(Address base) {
  auto found = live_.find(base);
  return found == live_.end() ? nullptr : &found->second;
}

std::optional<engine::ObjectView> Allocations::ObjectAt(Address address) const {
  std::optional<engine::ObjectView> object = memory_.Find(address);
  return object && object->freed ? std::nullopt : object;
}

std::optional<Range> Allocations::WrittenBehind(Range allocation) const {
  const std::span<std::byte> rest = RestOfLastPage(memory_, allocation);
  const auto changed = [](std::byte value) { return value != kUntouched; };
  const auto first = std::ranges::find_if(rest, changed);
  if (first == rest.end()) return std::nullopt;
  const auto last = std::find_if(rest.rbegin(), rest.rend(), changed).base();
  return Range{allocation.end() + (first - rest.begin()), static_cast<uint64_t>(last - first)};
}

uint64_t Allocations::FreeBytes(int device) const {
  return card::kMemoryBytes - kContextBytes - cards_[device].used_bytes;
}

}  // namespace cudacheck::cpu::cudart
