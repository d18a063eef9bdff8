// Invariants of the checker itself. They are tested in every build, because a checker that goes on
// with broken bookkeeping gives verdicts that nobody can trust.
#pragma once

#include <string_view>

// Without the folder, two checkouts compile to the same objects and can share a compiler cache.
#ifdef __FILE_NAME__
#define CUDACHECK_FILE __FILE_NAME__
#else
#define CUDACHECK_FILE __FILE__
#endif

// CHECK states what must hold whatever the program under test does. Never use it on the program's
// input: that gets a finding, a gap or a CUDA status.
#define CHECK(condition)              \
  (__builtin_expect(!!(condition), 1) \
       ? void()                       \
       : ::cudacheck::FailCheck(#condition, CUDACHECK_FILE, __LINE__))

namespace cudacheck {

// The exit status of a run that the checker could not see through.
inline constexpr int kIncompleteStatus = 125;

// Asks for a bug report, and ends the process with kIncompleteStatus (see give_up.h).
[[noreturn]] void FailCheck(const char* condition, const char* file, int line);

}  // namespace cudacheck
