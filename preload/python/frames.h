// The calling thread's frames in CPython 3.10 to 3.14.
#pragma once

#include <cstddef>
#include <vector>

#include "base/stack_depot.h"

namespace cudacheck::python {

// Called once the interpreter is loaded. Takes the loader's lock.
void FindInterpreter();

// Innermost first. None in any other version, and in a thread that runs no Python.
std::vector<Frame> Frames(size_t most);

}  // namespace cudacheck::python
