// `cudacheck --gdb`.
#pragma once

#include "cli/process_tree.h"

namespace cudacheck::cli {

// The same job inside gdb, which runs it and stops in the user's frame at each error.
Job InDebugger(Job job, const Scratch& scratch);

}  // namespace cudacheck::cli
