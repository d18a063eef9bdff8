#include "tests/fake_gpu/card.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "tests/fake_gpu/machine.h"

namespace cudacheck::fake_gpu {
namespace {

// MADV_RANDOM changes nothing that matters here, but shows in /proc/self/smaps for as long as the
// pages stay mapped. fakeGpuCount looks for it.
void MarkPages(Range host) {
  const Address page = getpagesize(), first = RoundUp(host.begin, page);
  const Address end = host.end() / page * page;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_RANDOM);
}

uint64_t NewContextId() {
  static uint64_t last = 0;
  return ++last;
}

}  // namespace

Card::Card(int device, Scheduler& scheduler, Queue& queue)
    : device_(device), scheduler_(scheduler), queue_(queue), context_id_(NewContextId()) {}

void Card::Poll(const std::function<void()>& wait) {
  try {
    wait();
  } catch (const Stalled&) {
    throw Failure{cudaErrorNotReady};
  }
}

void Card::Reset() {
  scheduler_.Reset(device_);
  queue_.Reset(device_);
  std::erase_if(allocations_, [&](const auto& allocation) {
    if (allocation.second == Lifetime::kPool && !dying_.contains(allocation.first)) return false;
    hardware_.memory().Free(allocation.first);
    return true;
  });
  dying_.clear();
  for (const auto& [base, size] : std::exchange(registered_, {})) hardware_.memory().Detach(base);
  peers_.clear();
  for (Card& other : Cards()) other.peers_.erase(device_);
  std::erase_if(modules_, [](const auto& module) { return !module->survives_reset; });
  hardware_.Reset();
  is_active_ = false;
  context_id_ = NewContextId();
}

std::set<Address> Card::UnmappedOn(const Card& other) const {
  const bool is_peer = other.peers_.contains(device_);
  std::set<Address> bases;
  // Peer access does not extend to the memory of pools and graphs.
  for (const auto& [base, lifetime] : allocations_) {
    if (!is_peer || lifetime != Lifetime::kContext) bases.insert(base);
  }
  for (const std::shared_ptr<Module>& module : modules_) {
    for (const auto& variable : module->program->variables()) {
      if (!is_peer) bases.insert(variable.range.begin);
    }
  }
  std::erase_if(bases, [&](Address base) { return IsHostVisible(base); });
  return bases;
}

cudaError_t Card::Run(const Action& action) {
  if (const auto* launch = std::get_if<KernelLaunch>(&action)) {
    std::set<Address> unmapped;
    for (const Card& other : Cards()) {
      if (&other != this) unmapped.merge(other.UnmappedOn(*this));
    }
    return hardware_.Run(*launch, unmapped);
  }
  if (const auto* copy = std::get_if<Copy>(&action)) Hardware::Run(*copy);
  if (const auto* set = std::get_if<Set>(&action)) Hardware::Run(*set);
  if (const auto* function = std::get_if<HostFunction>(&action)) (*function)();
  return cudaSuccess;
}

Address Card::Allocate(size_t size, MemoryKind kind, Lifetime lifetime) {
  scheduler_.RequireAlive(device_);
  if (size == 0) return 0;
  Require(size <= FreeBytes(), cudaErrorMemoryAllocation);
  const Address base = hardware_.memory().Allocate(size, kind).value_or(0);
  Require(base != 0, cudaErrorMemoryAllocation);
  allocations_[base] = lifetime;
  return base;
}

Address Card::AllocateAsync(size_t size, MemoryKind kind, cudaStream_t stream) {
  const bool is_node = queue_.StreamOf(stream).is_capturing();
  const Address base = Allocate(size, kind, is_node ? Lifetime::kGraph : Lifetime::kPool);
  queue_.Submit(stream, GraphAllocation{{base, size}});
  return base;
}

bool Card::Owns(Address base) const {
  const auto is_there = [&](const auto& variable) { return variable.range.begin == base; };
  return allocations_.contains(base) || registered_.contains(base) ||
         std::ranges::any_of(modules_, [&](const std::shared_ptr<Module>& module) {
           return std::ranges::any_of(module->program->variables(), is_there);
         });
}

void Card::AwaitUsers(Address base) {
  for (Card& card : Cards()) {
    if (&card == this || card.peers_.contains(device_) || IsHostVisible(base)) card.Synchronize();
  }
}

void Card::Free(Address base, const std::set<MemoryKind>& kinds) {
  scheduler_.RequireAlive(device_);
  if (base == 0) return;
  Card& owner = AllocatorOf(base);
  const auto object = hardware_.Find(base);
  Require(object && kinds.contains(object->kind));
  if (owner.allocations_.at(base) != Lifetime::kContext) return FreeAsync(base, nullptr);
  owner.AwaitUsers(base);
  owner.allocations_.erase(base);
  hardware_.memory().Free(base);
}

void Card::FreeAsync(Address base, cudaStream_t stream) {
  if (base == 0) return;
  if (queue_.StreamOf(stream).is_capturing()) return queue_.Submit(stream, MakeGraphFree(base));
  Card& owner = AllocatorOf(base);
  if (owner.allocations_.at(base) == Lifetime::kGraph) return;
  owner.dying_.insert(base);
  queue_.Submit(stream, [&owner, base] {
    // A reset of the owner may have come first.
    if (owner.dying_.erase(base) == 0) return;
    owner.allocations_.erase(base);
    Hardware::memory().Free(base);
  });
}

Card& Card::AllocatorOf(Address base) {
  Card* owner = OwnerOf(base);
  Require(owner != nullptr && owner->allocations_.contains(base) && !owner->dying_.contains(base));
  return *owner;
}

void Card::Register(Range host) {
  Require(host.begin != 0 && host.size != 0);
  for (const Card& card : Cards()) {
    for (const auto& [base, size] : card.registered_)
      Require(!host.Overlaps({base, size}), cudaErrorHostMemoryAlreadyRegistered);
  }
  Require(!Knows(host.begin));
  registered_[host.begin] = host.size;
  hardware_.memory().Attach(host);
  MarkPages(host);
}

void Card::Unregister(Address base) {
  Card* owner = OwnerOf(base);
  Require(owner != nullptr && owner->registered_.erase(base) == 1,
          cudaErrorHostMemoryNotRegistered);
  hardware_.memory().Detach(base);
}

bool Card::IsHostVisible(Address address) const {
  const auto object = hardware_.Find(address);
  return !object || object->kind == MemoryKind::kManaged || object->kind == MemoryKind::kPinned ||
         object->kind == MemoryKind::kRegistered;
}

size_t Card::RegisteredBytes() const {
  size_t bytes = 0;
  for (const auto& [base, size] : registered_) bytes += size;
  return bytes;
}

void Card::CheckRows(Rows rows, cudaExtent extent) const {
  Require(rows.base != 0);
  const auto object = hardware_.Find(rows.base);
  if (!object) return;
  const Address last_row = rows.At(extent.height - 1, extent.depth - 1);
  Require(object->range.Contains(last_row) && extent.width <= object->range.end() - last_row);
}

Copy Card::MakeCopy(Rows to, Rows from, cudaExtent extent, cudaMemcpyKind kind) {
  Require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (!IsEmpty(extent)) {
    const bool both = kind == cudaMemcpyDeviceToDevice;
    if (both || kind == cudaMemcpyHostToDevice) Require(Knows(to.base));
    if (both || kind == cudaMemcpyDeviceToHost) Require(Knows(from.base));
    CheckRows(to, extent);
    CheckRows(from, extent);
  }
  return {to, from, extent, kind};
}

Set Card::MakeSet(Rows to, std::vector<uint8_t> element, cudaExtent extent) {
  if (!IsEmpty(extent)) {
    Require(Knows(to.base));
    CheckRows(to, extent);
  }
  return {to, std::move(element), extent};
}

GraphFree Card::MakeGraphFree(Address base) const {
  Require(AllocatorOf(base).allocations_.at(base) == Lifetime::kGraph);
  return {base};
}

void Card::CopyAsync(Rows to, Rows from, cudaExtent extent, cudaMemcpyKind kind,
                     cudaStream_t stream) {
  queue_.Submit(stream, MakeCopy(to, from, extent, kind));
  const bool waits = !Knows(to.base) || !Knows(from.base) || kind == cudaMemcpyHostToHost;
  if (waits && !queue_.StreamOf(stream).is_capturing()) queue_.Await(stream);
}

Module& Card::Load(std::vector<ptx::Module> code) {
  scheduler_.RequireAlive(device_);
  Module& module = *modules_.emplace_back(hardware_.Load(std::move(code)));
  module.device = device_;
  return module;
}

void Card::Unload(Module* module) {
  std::erase_if(modules_, [&](const auto& each) { return each.get() == module; });
}

Node& InstanceOf(cudaGraphExec_t executable, cudaGraphNode_t node) {
  Node* instance = From<Executable>(executable).graph->CloneOf(From<Node>(node));
  Require(instance != nullptr);
  return *instance;
}

}  // namespace cudacheck::fake_gpu
