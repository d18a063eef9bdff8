// Recovers the PTX that machine code carries if it was built with -lineinfo or -G.
#pragma once

#include <string>

namespace cudacheck::ptx {

// With `.loc` and `.file` directives. Empty if the cubin carries none.
std::string PtxInCubin(std::string cubin);

}  // namespace cudacheck::ptx
