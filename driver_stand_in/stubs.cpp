// The stand-in libcuda.so.1 lets programs load that were made for a driver. The checker patches
// these functions as it does the real driver's. A call that still arrives here is one that it does
// not follow, such as an MPI library's probe, and is told that there is no GPU.
#include "options/stand_in_driver.h"

[[gnu::visibility("default")]] extern const int kMarker asm(CUDACHECK_STAND_IN_SYMBOL) = 1;

// Weak, so that the other files' definitions win, and so that no two share their code.
#define DRIVER_CALL(name, version, symbol)                            \
  extern "C" [[gnu::weak, gnu::visibility("default")]] int symbol() { \
    constexpr int kNotInitialized = 3;                                \
    return kNotInitialized;                                           \
  }
#include "driver_calls.inc"
