// What the preload assumes of x86-64's address space, calling convention and signal frames.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

#ifndef __x86_64__
#error "The preload needs a counterpart of preload/x86_64/ for this processor."
#endif

// qemu-user 7.2 enters a signal handler with a misaligned stack.
#define CUDACHECK_SIGNAL_HANDLER [[gnu::force_align_arg_pointer]]

namespace cudacheck {

inline constexpr uint64_t kHardwarePageSize = 4096;

// No CUDA entry point takes floating-point arguments, so six registers and the caller's next
// stack words hold all the arguments of any of them. Reading more words than were passed is
// harmless.
using Word = uint64_t;
struct StackWords {
  std::array<Word, 12> words;
};

inline bool IsWriteFault(const ucontext_t& context) {
  constexpr int kWriteBit = 2;
  return (context.uc_mcontext.gregs[REG_ERR] & kWriteBit) != 0;
}

}  // namespace cudacheck
