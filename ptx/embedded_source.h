// Python programs keep a kernel's source in a string, or read it into one, and their frameworks
// compile it from a file that is gone at once. A line of that file is of no use to the user.
#pragma once

#include <string>
#include <string_view>

#include "ptx/module.h"

namespace cudacheck::ptx {

// For each kernel whose file does not exist, and that the text defines just once: makes the
// module's positions name `path`. In a Python script, that goes for the triple-quoted string with
// the kernel.
void MovePositionsToSource(Module& module, const std::string& path, std::string_view text);

}  // namespace cudacheck::ptx
