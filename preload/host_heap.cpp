#include "preload/host_heap.h"

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/exhaustion.h"
#include "base/inside_checker.h"
#include "preload/address_filter.h"
#include "preload/heap_map.h"
#include "preload/hooked_call.h"
#include "preload/interpose.h"
#include "preload/session.h"
#include "preload/stack_capture.h"

extern "C" void* __libc_malloc(size_t size);

namespace cudacheck {
namespace {

constinit NextFunction<void*(size_t)> next_malloc("malloc"), next_valloc("valloc"),
    next_pvalloc("pvalloc");
constinit NextFunction<void*(size_t, size_t)> next_calloc("calloc"),
    next_aligned_alloc("aligned_alloc"), next_memalign("memalign");
constinit NextFunction<void*(void*, size_t)> next_realloc("realloc");
constinit NextFunction<int(void**, size_t, size_t)> next_posix_memalign("posix_memalign");
constinit NextFunction<void(void*)> next_free("free");
constinit NextFunction<size_t(void*)> next_usable_size("malloc_usable_size");

constinit HeapMap heap_map;
constinit std::atomic<bool> watching = false, keeping_sizes = false;
constinit AddressFilter cuda_memory;

// The checker may have taken the room that the program misses, so what the program does next, such
// as giving up quietly, must not pass for clean.
[[gnu::noinline]] void OnRefused(size_t size) {
  Session* session = Session::Running();
  if (session == nullptr || HookedCall::Current() != nullptr || size == 0 || !FitsMemoryLimit(size))
    return;
  const InsideChecker inside;
  session->ReportGap(
      {.cause = "the program ran out of host memory, which it shares with the checker",
       .way_out = std::string(WayOutOfShortage(Resource::kMemory)),
       .program_can_go_on = true});
  errno = ENOMEM;
}

[[gnu::always_inline]] inline void* Keep(void* block, size_t size) {
  if (block == nullptr) [[unlikely]] {
    OnRefused(size);
    return nullptr;
  }
  // What is allocated inside a CUDA call is the checker's or the runtime's, and is never copied.
  if (keeping_sizes.load(std::memory_order_relaxed) && HookedCall::Current() == nullptr)
    heap_map.Add(AddressOf(block), size);
  return block;
}

// The lock-free test before Intercept. No call announces a __managed__ variable or a block from a
// kernel's malloc. So where sizes are kept, the rare pointer without one is looked up as well.
[[gnu::always_inline]] inline bool MayBeCudaMemory(Address pointer,
                                                   std::optional<size_t> kept_size) {
  return cuda_memory.MayHold(pointer) ||
         (!kept_size && keeping_sizes.load(std::memory_order_relaxed));
}

// Says whether the pointer is CUDA's, which the C library must not be given.
[[gnu::noinline]] bool Intercept(Address pointer, Address caller) {
  Session* session = Session::Running();
  if (session == nullptr || HookedCall::Current() != nullptr) return false;
  const InsideChecker inside;
  const std::optional<Allocation> allocation = session->analyzer().FindForLibc(pointer);
  if (!allocation) return false;
  if (allocation->kind == MemoryKind::kRegistered) {
    session->analyzer().Forget(allocation->range.begin);
    return false;
  }
  const CallSite call{"free or delete", CaptureStack(session->stacks(), caller)};
  Verdict verdict;
  session->analyzer().Before({.action = Free{Free::Family::kLibc, pointer}, .call = call}, verdict);
  return true;
}

// An executable's own malloc comes before the preload's, and may or may not pass its calls on.
bool ProgramsBlocksPassHere() {
  const InsideChecker as_the_program(false);
  void* block = reinterpret_cast<decltype(&malloc)>(dlsym(RTLD_DEFAULT, "malloc"))(1);
  const bool seen = heap_map.Find(AddressOf(block)).has_value() || heap_map.has_missed_blocks();
  reinterpret_cast<decltype(&free)>(dlsym(RTLD_DEFAULT, "free"))(block);
  return seen && !heap_map.Find(AddressOf(block));
}

}  // namespace

void WatchHostHeap() {
  // Another allocator has ways to free a block that would leave a stale size behind.
  keeping_sizes = next_malloc.get() == &__libc_malloc;
  watching = true;
  if (keeping_sizes) keeping_sizes = ProgramsBlocksPassHere();
}

std::optional<std::string_view> UnknownHeapBlocks() {
  if (!keeping_sizes)
    return "for heap blocks, since the program has an allocator other than glibc's";
  if (the_front.heap_is_bypassed())
    return "for heap blocks, since a library was loaded with RTLD_DEEPBIND";
  if (heap_map.has_missed_blocks())
    return "for some heap blocks, since there was no memory to note their sizes";
  return std::nullopt;
}

void WatchCudaMemory(Range range) { cuda_memory.Add(range); }

std::optional<Range> FindHeapBlock(Address address) {
  return keeping_sizes && !the_front.heap_is_bypassed() ? heap_map.Find(address) : std::nullopt;
}

CUDACHECK_EXPORT void* malloc(size_t size) noexcept { return Keep(next_malloc.get()(size), size); }

CUDACHECK_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return Keep(next_calloc.get()(count, size), count * size);
}

CUDACHECK_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return Keep(next_aligned_alloc.get()(alignment, size), size);
}

CUDACHECK_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return Keep(next_memalign.get()(alignment, size), size);
}

CUDACHECK_EXPORT void* valloc(size_t size) noexcept { return Keep(next_valloc.get()(size), size); }

// Its block is the size rounded up to whole pages.
CUDACHECK_EXPORT void* pvalloc(size_t size) noexcept {
  return Keep(next_pvalloc.get()(size), RoundUp(size, getpagesize()));
}

CUDACHECK_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int status = next_posix_memalign.get()(block, alignment, size);
  if (status != EINVAL) Keep(status == 0 ? *block : nullptr, size);
  return status;
}

CUDACHECK_EXPORT void free(void* block) noexcept {
  if (block != nullptr && watching.load(std::memory_order_relaxed)) {
    const Address pointer = AddressOf(block);
    if (MayBeCudaMemory(pointer, heap_map.Remove(pointer)) &&
        Intercept(pointer, AddressOf(__builtin_return_address(0))))
      return;
  }
  next_free.get()(block);
}

CUDACHECK_EXPORT void* realloc(void* block, size_t size) noexcept {
  const Address pointer = AddressOf(block);
  std::optional<size_t> old_size;
  if (block != nullptr && watching.load(std::memory_order_relaxed)) {
    old_size = heap_map.Remove(pointer);
    if (MayBeCudaMemory(pointer, old_size) &&
        Intercept(pointer, AddressOf(__builtin_return_address(0)))) {
      errno = ENOMEM;
      return nullptr;
    }
  }
  void* moved = next_realloc.get()(block, size);
  if (moved == nullptr && size != 0 && old_size) heap_map.Add(pointer, *old_size);
  return Keep(moved, size);
}

// A program that asks for the usable size may use all of it, so the block grows to that.
CUDACHECK_EXPORT size_t malloc_usable_size(void* block) noexcept {
  const size_t size = next_usable_size.get()(block);
  if (block != nullptr && heap_map.Remove(AddressOf(block))) Keep(block, size);
  return size;
}

}  // namespace cudacheck
