// The card and the context that a host thread's calls go to.
#pragma once

#include <cuda.h>

#include <vector>

namespace cudacheck::cpu::cudart {

struct ThreadChoice {
  int device = 0;               // that of the context, if there is one
  bool is_explicit = false;     // made by cudaSetDevice, which outranks cudaSetValidDevices
  CUcontext context = nullptr;  // the top of the thread's stack
  // The rest of the stack. It is never freed, since calls arrive after the thread's destructors.
  std::vector<CUcontext>* pushed_down = nullptr;
};

inline ThreadChoice& ChoiceOfThread() {
  static constinit thread_local ThreadChoice choice;
  return choice;
}

inline int CurrentDevice() { return ChoiceOfThread().device; }

}  // namespace cudacheck::cpu::cudart
