// Which test of GoogleTest or pytest the process is in.
#pragma once

#include "base/range.h"
#include "elf/loaded_modules.h"

namespace cudacheck {

// Takes GoogleTest from the module, if that is the program or its library and has it.
void FindGoogleTest(const LoadedModule& module);
// Exit handlers destroy GoogleTest's state, and CUDA calls may follow them.
void ForgetGoogleTest();

// The mark for stacks (base/stack_depot.h), or 0 outside a test. Tells the report of a new test.
// The session must be prepared.
Address MarkOfRunningTest();

// False if the process may have further tests to run.
bool IsOnlyTest();

}  // namespace cudacheck
