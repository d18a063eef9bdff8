// nvJitLink makes a cubin of code for link-time optimisation. Its twin is built with FIXED.
// toolkit: 12
// libraries: cuda nvrtc nvJitLink
#include <nvJitLink.h>

#include "parts/compile.h"

int main() {
  UsePrimaryContext();
  nvrtcProgram program = CompileRamp(__FILE__, __LINE__, "-dlto");  // expect: out-of-bounds
  std::vector<char> input = ResultOf(program, nvrtcGetLTOIRSize, nvrtcGetLTOIR);
  const std::string architecture = ArchitectureOption();
  const char* options[] = {architecture.c_str(), "-lto"};
  nvJitLinkHandle link = nullptr;
  DRIVER(nvJitLinkCreate(&link, 2, options));
  DRIVER(nvJitLinkAddData(link, NVJITLINK_INPUT_LTOIR, input.data(), input.size(), "ramp"));
  DRIVER(nvJitLinkComplete(link));
  const std::vector<char> cubin = ResultOf(link, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
  DRIVER(nvJitLinkDestroy(&link));
  RunRamp(LoadKernel(cubin.data(), "ramp"));
}
