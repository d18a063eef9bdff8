// A Module to PTX text.
#pragma once

#include <string>

#include "ptx/module.h"

namespace cudacheck::ptx {

// Parsing the text gives the module back.
std::string Print(const Module& module);

}  // namespace cudacheck::ptx
