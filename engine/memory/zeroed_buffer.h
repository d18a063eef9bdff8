// Zeroed memory that costs nothing until it is touched.
#pragma once

#include <atomic>
#include <cstdint>
#include <new>

namespace cudacheck::engine {

// Null if there is no room. The result is aligned to 16 bytes.
void* AllocateZeroed(uint64_t bytes);
void FreeZeroed(void* start, uint64_t bytes);

// An array that comes into being at its first use. Any thread may be the first.
template <typename T>
class LazyArray {
 public:
  LazyArray() = default;
  LazyArray(const LazyArray&) = delete;
  LazyArray& operator=(const LazyArray&) = delete;
  ~LazyArray() { Release(); }

  T* IfPresent() const { return items_.load(std::memory_order_acquire); }

  // Every call between two releases passes the same count. Throws std::bad_alloc.
  T* Get(uint64_t count) {
    T* items = IfPresent();
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
    return items != nullptr ? items : Create(count * sizeof(T));
  }

  void Release() {
    if (T* items = items_.exchange(nullptr)) FreeZeroed(items, bytes_);
  }

 private:
  [[gnu::noinline]] T* Create(uint64_t bytes) {
    T* fresh = static_cast<T*>(AllocateZeroed(bytes));
    if (fresh == nullptr) throw std::bad_alloc();
    T* winner = nullptr;
    if (!items_.compare_exchange_strong(winner, fresh)) {
      FreeZeroed(fresh, bytes);
      return winner;
    }
    bytes_ = bytes;
    return fresh;
  }

  std::atomic<T*> items_ = nullptr;
  uint64_t bytes_ = 0;
};

}  // namespace cudacheck::engine
