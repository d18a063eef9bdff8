// From an operation to checked work, for streams and graph nodes alike.
#pragma once

#include "device/cpu/runtime/runtime.h"

namespace cudacheck::cpu::cudart {

// A failure is the status that the real runtime gives. A graph's memory is allocated here, since
// the program gets its address at once.
cudaError_t MakeWork(Runtime& runtime, Operation& operation, Work& work);

}  // namespace cudacheck::cpu::cudart
