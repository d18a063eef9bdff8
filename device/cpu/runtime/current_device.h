// The card that a host thread's calls go to.
#pragma once

namespace cudacheck::cpu::cudart {

struct ThreadChoice {
  int device = 0;
  bool is_explicit = false;  // made by cudaSetDevice, which outranks cudaSetValidDevices
};

inline ThreadChoice& ChoiceOfThread() {
  static constinit thread_local ThreadChoice choice;
  return choice;
}

inline int CurrentDevice() { return ChoiceOfThread().device; }

}  // namespace cudacheck::cpu::cudart
