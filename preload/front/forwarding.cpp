#include "preload/front/forwarding.h"

#include <dlfcn.h>

#include <cstring>
#include <string_view>

#include "preload/front/interface.h"
#include "preload/x86_64/abi.h"

namespace cudacheck::front {
namespace {

#define CUDACHECK_NAME(name) #name,
constexpr const char* kNames[] = {CUDACHECK_REPLACED_FUNCTIONS(CUDACHECK_NAME)};

constinit std::atomic<void*> next_functions[kFunctions] = {};

void DoNothing() {}

}  // namespace

constinit std::atomic<void*> targets[kFunctions] = {};

// Since glibc 2.34 a dlsym that succeeds does not allocate. It does free the message of an earlier
// failure, but that message came from malloc, so free is known by then.
void* FindNextFunctions(Function wanted) {
  for (size_t function = 0; function < kFunctions; ++function) {
    const bool is_our_own = std::string_view(kNames[function]).starts_with("cudacheck_");
    void* next =
        is_our_own ? reinterpret_cast<void*>(&DoNothing) : dlsym(RTLD_NEXT, kNames[function]);
    next_functions[function] = next;
    void* none = nullptr;
    targets[function].compare_exchange_strong(none, next);
  }
  return targets[wanted];
}

void* NextFunctionNamed(const char* name) {
  for (size_t function = 0; function < kFunctions; ++function) {
    if (std::strcmp(kNames[function], name) == 0) return next_functions[function];
  }
  return nullptr;
}

void ForwardToCore(void* core) {
  if (next_functions[kFunctions - 1] == nullptr) FindNextFunctions(k_free);
  for (size_t function = 0; function < kFunctions; ++function)
    targets[function] = dlsym(core, kNames[function]);
}

// The symbol is named by an asm label, because the C library's headers declare it with another
// type.
#define CUDACHECK_FORWARD(name)                                                            \
  CUDACHECK_EXPORT Word forward_##name(Word, Word, Word, Word, Word, Word) __asm__(#name); \
  Word forward_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                    \
    return Target<Word(Word, Word, Word, Word, Word, Word)>(k_##name)(a, b, c, d, e, f);   \
  }
CUDACHECK_FORWARDED_FUNCTIONS(CUDACHECK_FORWARD)

}  // namespace cudacheck::front
