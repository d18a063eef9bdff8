// Machine code from NVRTC, made without line information, is checked and has lines. Its twin is
// built with FIXED.
// toolkit: 12
// libraries: cuda nvrtc
#include "parts/compile.h"

int main() {
  UsePrimaryContext();
  nvrtcProgram program = CompileRamp(__FILE__, __LINE__, "-w");  // expect: out-of-bounds
  const std::vector<char> cubin = ResultOf(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  DRIVER(cuLibraryLoadData(&library, cubin.data(), 0, 0, 0, 0, 0, 0));
  DRIVER(cuLibraryGetKernel(&kernel, library, "ramp"));
  RunRamp((CUfunction)kernel);
  DRIVER(cuLibraryUnload(library));
}
