// Makes the processor raise SIGTRAP after the next instruction of an interrupted thread.
#pragma once

#include <ucontext.h>

namespace cudacheck::cpu::cudart {

inline void SetSingleStep(ucontext_t& context, bool on) {
  constexpr greg_t kTrapFlag = 0x100;
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = on ? flags | kTrapFlag : flags & ~kTrapFlag;
}

}  // namespace cudacheck::cpu::cudart
