// A Module to PTX text.
#pragma once

#include <string>

#include "ptx/module.h"

namespace cudacheck::ptx {

// Parsing the text gives the module back, without its debug information. Reports take their lines
// from the original module, so the driver is spared compiling it.
std::string Print(const Module& module);

}  // namespace cudacheck::ptx
