#include "tests/fake_gpu/card.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

namespace cudacheck::fake_gpu {
namespace {

// MADV_RANDOM changes nothing that matters here, but shows in /proc/self/smaps for as long as the
// pages stay mapped. fakeGpuCount looks for it.
void MarkPages(Range host) {
  const Address page = getpagesize(), first = RoundUp(host.begin, page);
  const Address end = host.end() / page * page;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_RANDOM);
}

}  // namespace

cudaError_t Card::Call(const std::function<void(Card&)>& body) {
  // A copy from a bad host address crashes inside the call, and the checker's signal handler then
  // asks the driver about the address.
  static auto& mutex = *new std::recursive_mutex;
  static Card& card = *new Card;
  try {
    const std::lock_guard lock(mutex);
    body(card);
    return cudaSuccess;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const Stalled&) {
    while (true) pause();
  }
}

void Card::Poll(const std::function<void()>& wait) {
  try {
    wait();
  } catch (const Stalled&) {
    throw Failure{cudaErrorNotReady};
  }
}

CUcontext Card::RetainContext() {
  is_active_ = true;
  return reinterpret_cast<CUcontext>(this);
}

CUcontext& Card::CurrentContext() {
  static thread_local CUcontext current = nullptr;
  return current;
}

void Card::Reset() {
  queue_.Reset();
  std::erase_if(allocations_, [&](const auto& allocation) {
    if (allocation.second == Lifetime::kPool) return false;
    hardware_.memory().Free(allocation.first);
    return true;
  });
  while (!registered_.empty()) Unregister(registered_.begin()->first);
  std::erase_if(modules_, [](const auto& module) { return !module->survives_reset; });
  hardware_.Reset();
  is_active_ = false;
  ++context_id_;
}

Address Card::Allocate(size_t size, MemoryKind kind, Lifetime lifetime) {
  queue_.RequireAlive();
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

void Card::Free(Address base, const std::set<MemoryKind>& kinds) {
  queue_.RequireAlive();
  if (base == 0) return;
  const auto object = hardware_.Find(base);
  Require(allocations_.contains(base) && object && kinds.contains(object->kind));
  if (allocations_.at(base) != Lifetime::kContext) return FreeAsync(base, nullptr);
  queue_.AwaitAll();
  allocations_.erase(base);
  hardware_.memory().Free(base);
}

void Card::FreeAsync(Address base, cudaStream_t stream) {
  if (base == 0) return;
  if (queue_.StreamOf(stream).is_capturing()) return queue_.Submit(stream, MakeGraphFree(base));
  Require(allocations_.contains(base));
  if (allocations_.at(base) == Lifetime::kGraph) return;
  allocations_.erase(base);
  queue_.Submit(stream, [this, base] { hardware_.memory().Free(base); });
}

void Card::Register(Range host) {
  Require(host.begin != 0 && host.size != 0);
  for (const auto& [base, size] : registered_)
    Require(!host.Overlaps({base, size}), cudaErrorHostMemoryAlreadyRegistered);
  Require(!Knows(host.begin));
  registered_[host.begin] = host.size;
  hardware_.memory().Attach(host);
  MarkPages(host);
}

void Card::Unregister(Address base) {
  Require(registered_.erase(base) == 1, cudaErrorHostMemoryNotRegistered);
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
  Require(allocations_.contains(base) && allocations_.at(base) == Lifetime::kGraph);
  return {base};
}

void Card::CopyAsync(Rows to, Rows from, cudaExtent extent, cudaMemcpyKind kind,
                     cudaStream_t stream) {
  queue_.Submit(stream, MakeCopy(to, from, extent, kind));
  const bool waits = !Knows(to.base) || !Knows(from.base) || kind == cudaMemcpyHostToHost;
  if (waits && !queue_.StreamOf(stream).is_capturing()) queue_.Await(stream);
}

Module& Card::Load(std::vector<ptx::Module> code) {
  queue_.RequireAlive();
  return *modules_.emplace_back(hardware_.Load(std::move(code)));
}

void Card::Unload(Module* module) {
  std::erase_if(modules_, [&](const auto& each) { return each.get() == module; });
}

Module& Card::ModuleOf(const void* handle) {
  for (const std::shared_ptr<Module>& module : modules_) {
    if (module.get() == handle) return *module;
  }
  throw Failure{cudaErrorInvalidResourceHandle};
}

Function& Card::FunctionOf(const void* handle) {
  for (const std::shared_ptr<Module>& module : modules_) {
    for (auto& [name, function] : module->functions) {
      if (&function == handle) return function;
    }
  }
  throw Failure{cudaErrorInvalidResourceHandle};
}

const char* NameOfStatus(int status) {
#define STATUS(name) \
  if (status == (name)) return #name
  STATUS(cudaSuccess);
  STATUS(cudaErrorInvalidValue);
  STATUS(cudaErrorMemoryAllocation);
  STATUS(cudaErrorInvalidConfiguration);
  STATUS(cudaErrorInvalidPitchValue);
  STATUS(cudaErrorInvalidSymbol);
  STATUS(cudaErrorInvalidMemcpyDirection);
  STATUS(cudaErrorInvalidDeviceFunction);
  STATUS(cudaErrorInvalidDevice);
  STATUS(cudaErrorDeviceUninitialized);
  STATUS(cudaErrorInvalidResourceHandle);
  STATUS(cudaErrorIllegalState);
  STATUS(cudaErrorSymbolNotFound);
  STATUS(cudaErrorNotReady);
  STATUS(cudaErrorIllegalAddress);
  STATUS(cudaErrorAssert);
  STATUS(cudaErrorHostMemoryAlreadyRegistered);
  STATUS(cudaErrorHostMemoryNotRegistered);
  STATUS(cudaErrorMisalignedAddress);
  STATUS(cudaErrorLaunchFailure);
  STATUS(cudaErrorNotSupported);
  STATUS(cudaErrorStreamCaptureUnsupported);
  STATUS(cudaErrorStreamCaptureMerge);
  STATUS(cudaErrorStreamCaptureUnmatched);
  STATUS(cudaErrorStreamCaptureUnjoined);
  STATUS(cudaErrorStreamCaptureIsolation);
  STATUS(cudaErrorStreamCaptureImplicit);
  STATUS(cudaErrorCapturedEvent);
#undef STATUS
  return "an unknown status";
}

Node& InstanceOf(cudaGraphExec_t executable, cudaGraphNode_t node) {
  Node* instance = From<Executable>(executable).graph->CloneOf(From<Node>(node));
  Require(instance != nullptr);
  return *instance;
}

}  // namespace cudacheck::fake_gpu
