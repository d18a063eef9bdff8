// Where the exported functions lead: to the C library until the core is loaded, and then to the
// core. Each ends in a jump, not a call, so its target sees the program's return address.
#pragma once

#include <atomic>
#include <cstddef>

#include "preload/front/interposed.h"

namespace cudacheck::front {

#define CUDACHECK_ENUMERATOR(name) k_##name,
enum Function : size_t { CUDACHECK_REPLACED_FUNCTIONS(CUDACHECK_ENUMERATOR) kFunctions };
#undef CUDACHECK_ENUMERATOR

[[gnu::visibility("hidden")]] extern constinit std::atomic<void*> targets[kFunctions];

// Fills in the targets, and gives one. The first call of any exported function does it, which may
// well come before the constructors.
[[gnu::cold]] void* FindNextFunctions(Function wanted);

template <typename Signature>
Signature* Target(Function function) {
  void* target = targets[function].load(std::memory_order_acquire);
  return reinterpret_cast<Signature*>(target != nullptr ? target : FindNextFunctions(function));
}

void* NextFunctionNamed(const char* name);

// `core` is a handle from dlopen.
void ForwardToCore(void* core);

}  // namespace cudacheck::front

// The target of a function, with the type that the C library declares.
#define CUDACHECK_TARGET(name) \
  ::cudacheck::front::Target<decltype(::name)>(::cudacheck::front::k_##name)
