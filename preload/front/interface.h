// What the two halves of the preload know of each other. The front is libcudacheck.so, which every
// process gets and which needs only the C library. The core is the checker, with all its libraries;
// the front loads it when CUDA appears.
#pragma once

#include "base/range.h"

namespace cudacheck {

struct Front {
  // The function that the program would have reached without the preload, for a name in
  // interposed.h. Async-signal-safe.
  void* (*next_function)(const char* name);
  // See InsideChecker. Gives the state before.
  bool (*exchange_inside)(bool inside);
  // See AllocatingApart. Gives the state before.
  bool (*exchange_apart)(bool apart);
  // Whether the program has loaded code that reaches the C library's free past ours.
  bool (*heap_is_bypassed)();
};

struct Core {
  // The module that holds `address` is loaded, and its constructors are about to run.
  void (*on_module_init)(Address address);
  // Covers the modules that are there already.
  void (*on_start)();
  // Called after the last destructor.
  void (*on_exit)(int status);
  // The checker's own heap cannot grow. If this returns, the allocation fails.
  void (*on_exhaustion)();
};

// The core exports this, and a function for each name of CUDACHECK_REPLACED_FUNCTIONS.
using ConnectCore = const Core*(const Front& front);
inline constexpr char kConnectCore[] = "cudacheck_connect_core";

}  // namespace cudacheck

#define CUDACHECK_EXPORT extern "C" [[gnu::visibility("default")]]
