// Invariants of the checker itself. They are tested in every build, because a checker that goes on
// with broken bookkeeping gives verdicts that nobody can trust.
#pragma once

#include <string_view>

// CHECK states what must hold whatever the program under test does. Never use it on the program's
// input: that gets a finding, a gap or a CUDA status.
#define CHECK(condition)                       \
  (__builtin_expect(!!(condition), 1) ? void() \
                                      : ::cudacheck::FailCheck(#condition, __FILE__, __LINE__))

namespace cudacheck {

// The exit status of a run that the checker could not see through.
inline constexpr int kIncompleteStatus = 125;

// Writes the request for a bug report to stderr and ends the process with kIncompleteStatus.
// Async-signal-safe, if the witness is.
[[noreturn]] void FailCheck(const char* condition, const char* file, int line);

// The witness puts a broken invariant on record just before the process ends. The failing thread
// may hold any lock, so a witness that has not returned after some seconds is abandoned.
void SetCheckWitness(void (*witness)(std::string_view cause));

}  // namespace cudacheck
