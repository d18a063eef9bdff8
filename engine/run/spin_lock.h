// For what workers hold for less than a microsecond, and seldom want at the same time.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>

#include "engine/code/dispatch.h"

namespace cudacheck::engine {

// Each test takes a cache line from the worker that it waits for, so they come ever more seldom.
template <typename Test>
void SpinUntil(Test is_done) {
  constexpr int kLongestPause = 32;
  constexpr int kPatience = 2000;  // after that, the other worker has probably lost its core
  for (int paused = 0; !is_done();) {
    if (paused >= kPatience) {
      std::this_thread::yield();
      continue;
    }
    for (int left = std::clamp(paused, 1, kLongestPause); left > 0; --left, ++paused) PauseCore();
  }
}

class SpinLock {
 public:
  void lock() {
    if (!try_lock()) [[unlikely]]
      Wait();
  }
  bool try_lock() {
    return std::atomic_ref(is_locked_).exchange(1, std::memory_order_acquire) == 0;
  }
  void unlock() { std::atomic_ref(is_locked_).store(0, std::memory_order_release); }

 private:
  [[gnu::noinline]] void Wait() {
    SpinUntil([&] {
      return std::atomic_ref(is_locked_).load(std::memory_order_relaxed) == 0 && try_lock();
    });
  }

  // Not a std::atomic, so that what holds it can be copied.
  uint32_t is_locked_ = 0;
};

}  // namespace cudacheck::engine
