#include "preload/host_heap.h"

#include <malloc.h>

#include <cerrno>
#include <cstdlib>

#include "preload/heap_map.h"
#include "preload/interpose.h"
#include "preload/session.h"
#include "preload/stack_capture.h"

extern "C" void* __libc_malloc(size_t size);

namespace cudacheck {
namespace {

// Since glibc 2.34 a dlsym that succeeds does not allocate, so these resolve on first use.
constinit NextFunction<void*(size_t)> next_malloc("malloc");
constinit NextFunction<void*(size_t, size_t)> next_calloc("calloc"),
    next_aligned_alloc("aligned_alloc");
constinit NextFunction<void*(void*, size_t)> next_realloc("realloc");
constinit NextFunction<int(void**, size_t, size_t)> next_posix_memalign("posix_memalign");
constinit NextFunction<void(void*)> next_free("free");
constinit NextFunction<size_t(void*)> next_usable_size("malloc_usable_size");

constinit HeapMap heap_map;
constinit std::atomic<bool> watching = false, keeping_sizes = false;
// Registered blocks are the only ones that are both malloc's and CUDA's.
constinit std::atomic<bool> has_registered_memory = false;

void* Keep(void* block, size_t size) {
  // dlsym frees the message of an earlier failure, so free must be known before there is one.
  next_free.get();
  // What is allocated inside a CUDA call is the checker's or the runtime's, and is never copied.
  if (keeping_sizes.load(std::memory_order_relaxed) && block != nullptr &&
      Call::Current() == nullptr) {
    heap_map.Add(reinterpret_cast<Address>(block), size);
  }
  return block;
}

// Says whether the pointer is CUDA's, which the C library must not be given.
[[gnu::noinline]] bool Intercept(Address pointer, Address caller) {
  Session* session = Session::Running();
  if (session == nullptr || Call::Current() != nullptr) return false;
  const std::optional<Allocation> allocation = session->analyzer().FindForLibc(pointer);
  if (!allocation) return false;
  if (allocation->kind == MemoryKind::kRegistered) {
    session->analyzer().Forget(allocation->range.begin);
    return false;
  }
  const CallSite call{"free or delete", CaptureStack(session->stacks(), caller)};
  session->analyzer().BeforeFree({call, FreeEvent::Family::kLibc, pointer});
  return true;
}

}  // namespace

void WatchHostHeap() {
  // Another allocator has ways to free a block that would leave a stale size behind.
  keeping_sizes = next_malloc.get() == &__libc_malloc;
  watching = true;
}

void WatchRegisteredMemory() { has_registered_memory = true; }

std::optional<Range> FindHeapBlock(Address address) { return heap_map.Find(address); }

CUDACHECK_EXPORT void* malloc(size_t size) noexcept { return Keep(next_malloc.get()(size), size); }

CUDACHECK_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return Keep(next_calloc.get()(count, size), count * size);
}

CUDACHECK_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return Keep(next_aligned_alloc.get()(alignment, size), size);
}

CUDACHECK_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int status = next_posix_memalign.get()(block, alignment, size);
  if (status == 0) Keep(*block, size);
  return status;
}

CUDACHECK_EXPORT void free(void* block) noexcept {
  if (block != nullptr && watching.load(std::memory_order_relaxed)) {
    const auto pointer = reinterpret_cast<Address>(block);
    const bool suspect =
        !heap_map.Remove(pointer) || has_registered_memory.load(std::memory_order_relaxed);
    if (suspect && Intercept(pointer, reinterpret_cast<Address>(__builtin_return_address(0))))
      return;
  }
  next_free.get()(block);
}

CUDACHECK_EXPORT void* realloc(void* block, size_t size) noexcept {
  const auto pointer = reinterpret_cast<Address>(block);
  std::optional<size_t> old_size;
  if (block != nullptr && watching.load(std::memory_order_relaxed)) {
    old_size = heap_map.Remove(pointer);
    const bool suspect = !old_size || has_registered_memory.load(std::memory_order_relaxed);
    if (suspect && Intercept(pointer, reinterpret_cast<Address>(__builtin_return_address(0)))) {
      errno = ENOMEM;
      return nullptr;
    }
  }
  void* moved = next_realloc.get()(block, size);
  if (moved == nullptr && size != 0 && old_size) heap_map.Add(pointer, *old_size);
  return Keep(moved, size);
}

// A program that asks may use the slack.
CUDACHECK_EXPORT size_t malloc_usable_size(void* block) noexcept {
  const size_t size = next_usable_size.get()(block);
  if (block != nullptr && heap_map.Remove(reinterpret_cast<Address>(block))) Keep(block, size);
  return size;
}

}  // namespace cudacheck
