// For the few functions of the C library that the preload replaces. The front exports them, by
// the list in front/interposed.h, and jumps to the core's function of the same name.
#pragma once

#include <atomic>

#include "preload/front/interface.h"

namespace cudacheck {

// Set before the front calls anything else.
inline constinit Front the_front{};

// The function that the program would have reached without the preload. Async-signal-safe.
template <typename Function>
class NextFunction {
 public:
  constexpr explicit NextFunction(const char* name) : name_(name) {}

  Function* get() {
    Function* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]] {
      function = reinterpret_cast<Function*>(the_front.next_function(name_));
      function_.store(function, std::memory_order_relaxed);
    }
    return function;
  }

 private:
  const char* name_;
  std::atomic<Function*> function_ = nullptr;
};

}  // namespace cudacheck
