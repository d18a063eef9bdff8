// Programs try modules, kernels and variables that may not be there.
// libraries: cuda
#include "parts/driver.h"

int main() {
  UsePrimaryContext();
  CUmodule module = nullptr;
  GIVES(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, "no such file.ptx"));
  GIVES(CUDA_ERROR_INVALID_IMAGE, cuModuleLoadData(&module, "This is no device code."));
  char log[64] = "unwritten";
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* settings[] = {log, (void*)sizeof log};
  DRIVER(cuModuleLoadDataEx(&module, kRampPtx, 2, keys, settings));
  MUST(log[0] == 0);
  CUfunction ramp = nullptr;
  GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&ramp, module, "_Z4rampPii"));
  size_t size = 0;
GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetGlobal(nullptr, &size, module, "offset"));
  DRIVER(cuModuleGetFunction(&ramp, module, "ramp"));
  int most = 0, blocks = 0, threads = 0;
  DRIVER(cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, ramp));
  DRIVER(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, ramp, nullptr, 0, 512));
  MUST(most == 1024 && threads == 512 && blocks > 0);
  DRIVER(cuModuleUnload(module));
  puts("ok");
}
