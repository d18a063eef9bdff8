#include "preload/front/heap_routing.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/address_space.h"
#include "preload/front/driver_loading.h"
#include "preload/front/forwarding.h"
#include "preload/front/interface.h"
#include "preload/front/own_heap.h"
#include "preload/x86_64/abi.h"

extern "C" {
void* __libc_malloc(size_t size);
// The sanitizers', if the program has one.
[[gnu::weak]] void __lsan_disable();
[[gnu::weak]] void __lsan_enable();
[[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
[[gnu::weak]] void __tsan_init();
}

namespace cudacheck::front {
namespace {

static_assert(OwnHeap::kAddresses <= kOwnHeapAddresses.size);
constinit OwnHeap own_heap(kOwnHeapAddresses.begin);
constinit std::atomic<bool> own_heap_is_open = false, heap_is_bypassed = false;
constinit std::atomic<void (*)()> exhaustion_handler = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool inside_checker = false;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool allocates_apart = false;

bool UsesOwnHeap() {
  return __builtin_expect(inside_checker, 0) && own_heap_is_open.load(std::memory_order_relaxed);
}

// Few of those who allocate inside the checker could cope with a null, or would name the cause.
void* OrGiveUp(void* block) {
  if (block != nullptr) return block;
  if (const auto handler = exhaustion_handler.load()) handler();
  errno = ENOMEM;
  return nullptr;
}

size_t Padded(size_t size) { return allocates_apart ? OwnHeap::SizeApart(size) : size; }

[[gnu::noinline]] void* Allocate(size_t size) { return OrGiveUp(own_heap.Allocate(Padded(size))); }

void* AllocateAligned(size_t alignment, size_t size) {
  return OrGiveUp(own_heap.Allocate(Padded(size), std::bit_ceil(alignment)));
}

[[gnu::noinline]] void* ReallocateOwn(void* block, size_t size) {
  const size_t old_size = own_heap.SizeOf(block);
  if (size <= old_size && size > old_size / 2) return block;
  void* moved = size == 0 ? nullptr : std::malloc(size);
  if (moved != nullptr) std::memcpy(moved, block, std::min(size, old_size));
  if (moved != nullptr || size == 0) own_heap.Free(block);
  return moved;
}

bool IsOursForEveryone(const char* name) {
  Dl_info found{}, ours{};
  void* symbol = nullptr;
  dladdr1(dlsym(RTLD_DEFAULT, name), &found, &symbol, RTLD_DL_SYMENT);
  dladdr(&own_heap, &ours);
  // An executable with a fixed address has a stub for a function whose address it takes.
  const bool is_stub = symbol != nullptr && static_cast<ElfW(Sym)*>(symbol)->st_shndx == SHN_UNDEF;
  return is_stub || found.dli_fbase == ours.dli_fbase;
}

}  // namespace

void OpenOwnHeap() {
  if (heap_is_bypassed || CUDACHECK_TARGET(malloc) != &__libc_malloc) return;
  if (!std::ranges::all_of(std::array{"malloc", "realloc", "free"}, IsOursForEveryone)) return;
  // The addresses may be out of reach, as under Valgrind.
  void* trial = own_heap.Allocate(1);
  if (trial != nullptr) own_heap.Free(trial);
  own_heap_is_open = trial != nullptr;
}

void SetExhaustionHandler(void (*handler)()) { exhaustion_handler = handler; }

bool ExchangeInside(bool inside) {
  if (inside == inside_checker) return inside;
  inside_checker = inside;
  // ThreadSanitizer sees the checker's memcpy and malloc but not its atomics, and would report
  // races in it. It still sees the locks, which order a host function after the thread that queued
  // it.
  if (__tsan_init != nullptr && AnnotateIgnoreWritesBegin != nullptr)
    (inside ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
  // What the checker or the real runtime keeps is not the program's leak.
  if (__lsan_disable != nullptr) (inside ? __lsan_disable : __lsan_enable)();
  return !inside;
}

bool ExchangeApart(bool apart) { return std::exchange(allocates_apart, apart); }

bool HeapIsBypassed() { return heap_is_bypassed.load(std::memory_order_relaxed); }

// A library that is loaded with RTLD_DEEPBIND calls the C library's free directly, and must never
// be handed one of our blocks. The jump keeps the caller's RUNPATH in force.
CUDACHECK_EXPORT void* dlopen(const char* path, int flags) noexcept {
  if ((flags & RTLD_DEEPBIND) != 0) {
    own_heap_is_open = false;
    if (!inside_checker) heap_is_bypassed = true;
  }
  auto* next = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  return next(PrepareToOpen(path, flags, next), flags);
}

CUDACHECK_EXPORT void* malloc(size_t size) noexcept {
  return UsesOwnHeap() ? Allocate(size) : CUDACHECK_TARGET(malloc)(size);
}

CUDACHECK_EXPORT void* calloc(size_t count, size_t size) noexcept {
  if (!UsesOwnHeap() || (size != 0 && count > SIZE_MAX / size))
    return CUDACHECK_TARGET(calloc)(count, size);
  return OrGiveUp(own_heap.AllocateZeroed(Padded(count * size)));
}

CUDACHECK_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return UsesOwnHeap() ? AllocateAligned(alignment, size)
                       : CUDACHECK_TARGET(aligned_alloc)(alignment, size);
}

CUDACHECK_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return UsesOwnHeap() ? AllocateAligned(alignment, size)
                       : CUDACHECK_TARGET(memalign)(alignment, size);
}

CUDACHECK_EXPORT void* valloc(size_t size) noexcept {
  return UsesOwnHeap() ? AllocateAligned(kHardwarePageSize, size) : CUDACHECK_TARGET(valloc)(size);
}

CUDACHECK_EXPORT void* pvalloc(size_t size) noexcept {
  return UsesOwnHeap() ? AllocateAligned(kHardwarePageSize, size) : CUDACHECK_TARGET(pvalloc)(size);
}

CUDACHECK_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  if (!UsesOwnHeap()) return CUDACHECK_TARGET(posix_memalign)(block, alignment, size);
  *block = AllocateAligned(alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}

CUDACHECK_EXPORT void free(void* block) noexcept {
  return own_heap.Owns(block) ? own_heap.Free(block) : CUDACHECK_TARGET(free)(block);
}

CUDACHECK_EXPORT void* realloc(void* block, size_t size) noexcept {
  if (own_heap.Owns(block)) return ReallocateOwn(block, size);
  if (block == nullptr && UsesOwnHeap()) return Allocate(size);
  return CUDACHECK_TARGET(realloc)(block, size);
}

CUDACHECK_EXPORT size_t malloc_usable_size(void* block) noexcept {
  return own_heap.Owns(block) ? own_heap.SizeOf(block)
                              : CUDACHECK_TARGET(malloc_usable_size)(block);
}

}  // namespace cudacheck::front
