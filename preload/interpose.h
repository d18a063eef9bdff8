// For the few functions of the C library that the preload replaces.
#pragma once

#include <dlfcn.h>

#include <atomic>

// Only what exports.map lists as well is exported.
#define CUDACHECK_EXPORT extern "C" [[gnu::visibility("default")]]

namespace cudacheck {

// The function that the program would have reached without the preload. Needs no constructor.
template <typename Function>
class NextFunction {
 public:
  constexpr explicit NextFunction(const char* name) : name_(name) {}

  Function* get() {
    Function* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]] {
      function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_));
      function_.store(function, std::memory_order_relaxed);
    }
    return function;
  }

 private:
  const char* name_;
  std::atomic<Function*> function_ = nullptr;
};

}  // namespace cudacheck
