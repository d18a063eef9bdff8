// A program that loads the driver at run time gets the stand-in, if the machine has no driver.
#pragma once

#include <dlfcn.h>

namespace cudacheck::front {

// Gives the path that dlopen is to be called with. `open` is the C library's.
const char* PrepareToOpen(const char* path, int flags, decltype(&dlopen) open);

}  // namespace cudacheck::front
