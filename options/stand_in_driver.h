// What the command and the checker know of the stand-in libcuda.so.1, which they do not link.
#pragma once

// By this symbol they tell it from a driver. A macro, since its definition needs a literal.
#define CUDACHECK_STAND_IN_SYMBOL "cudacheck_stand_in_driver"
