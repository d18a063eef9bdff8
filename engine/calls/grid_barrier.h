// The grid's barrier as functions of the device runtime. C++ inlines its own, but Numba calls
// these.
#pragma once

#include <vector>

#include "ptx/module.h"

namespace cudacheck::engine {

// Adds a module that defines them, if one of the modules declares them.
void SupplyGridBarrier(std::vector<ptx::Module>& modules);

}  // namespace cudacheck::engine
