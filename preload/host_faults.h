// Turns the program's segmentation faults into events.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace cudacheck {

class Session;

// Runs in the SIGSEGV handler. Says whether the faulting instruction can resume; ends the process
// if it misused CUDA memory. The fault is synchronous and in the program's own code, so the
// analyzer and the report may lock and allocate.
bool OnSegmentationFault(Session& session, const siginfo_t& info, ucontext_t& context,
                         bool program_has_handler);

}  // namespace cudacheck
