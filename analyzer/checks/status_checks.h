// Calls that fail for a reason that no other check names: api-error.
#pragma once

#include "analyzer/checks/transfer.h"

namespace cudacheck {

// Correct programs provoke and handle it, whichever call gives it.
bool IsRoutine(const FailedStatus& status);
// It comes from a kernel, and every later call repeats it.
bool IsSticky(const FailedStatus& status);

// `last_launch` is the suspect if the status is sticky.
Finding ExplainStatus(const CallSite& call, const FailedStatus& status, StackId last_launch);
Finding ExplainOtherGpusMemory(const CallSite& call, const FailedStatus& status,
                               const StrayArgument& stray);

Finding ExplainUseAfterFork(const CallSite& call);
Finding ExplainMissingAmpersand(const CallSite& allocation);

// Turns a finding about a bad pointer into one about the failed allocation that left it so.
void BlameFailedAllocation(const AllocationEvent& failed, Finding& finding);

}  // namespace cudacheck
