// Where the source may be of a module that Python code is loading.
#pragma once

#include <vector>

#include "operations/module_registry.h"

namespace cudacheck::python {

struct KernelSources {
  // The user's scripts on the stack, and the .cu files that they name, if they define kernels.
  std::vector<LoadedCode::Source> of_user;
  // The code that has the module compiled is a framework's, and defines kernels itself.
  bool are_frameworks = false;
};

KernelSources FindKernelSources();

}  // namespace cudacheck::python
