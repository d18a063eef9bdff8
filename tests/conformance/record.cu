// Runs every form on a real GPU and prints a line for each: its code, a tab, and its results.
//   nvcc -std=c++20 -I. tests/conformance/{record.cu,forms.cpp} -lcuda -o record
//   ./record | zstd -19 > tests/conformance/h100.txt.zst
#include <cuda.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "tests/conformance/forms.h"

using namespace cudacheck::conformance;

static bool Succeeded(CUresult status, const std::string& what) {
  if (status != CUDA_SUCCESS) std::fprintf(stderr, "%s: driver error %d\n", what.c_str(), status);
  return status == CUDA_SUCCESS;
}

int main() {
  void *inputs = nullptr, *results = nullptr;
  if (cudaMalloc(&inputs, 8 * kCases * kInputsPerCase) || cudaMalloc(&results, 8 * kCases)) {
    std::fputs("no usable GPU\n", stderr);
    return 1;
  }
  int status = 0;
  for (const Form& form : AllForms()) {
    cudaMemcpy(inputs, InputsOf(form).data(), 8 * kCases * kInputsPerCase, cudaMemcpyDefault);
    CUmodule module;
    CUfunction kernel;
    void* arguments[] = {&inputs, &results};
    uint64_t values[kCases];
    if (!Succeeded(cuModuleLoadData(&module, ModuleOf(form).c_str()), form.code) ||
        !Succeeded(cuModuleGetFunction(&kernel, module, "form"), form.code) ||
        !Succeeded(cuLaunchKernel(kernel, 1, 1, 1, kCases, 1, 1, 0, 0, arguments, 0), form.code) ||
        !Succeeded(cuMemcpyDtoH(values, CUdeviceptr(results), sizeof values), form.code)) {
      status = 1;
      continue;
    }
    cuModuleUnload(module);
    std::printf("%s\t", form.code.c_str());
    for (const uint64_t value : values) std::printf("%" PRIx64 " ", value);
    std::puts("");
  }
  return status;
}
