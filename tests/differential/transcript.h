// What the differential program prints: one line for each call, the same on every run.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <string>

// Prints a call's status, and says whether it succeeded.
inline bool Log(const std::string& call, cudaError_t status) {
  // CUDA 13 dropped this status. The scenario "kernels" checks that each toolkit gives its own.
  cudaError_t shown = status == cudaErrorInvalidConfiguration ? cudaErrorInvalidValue : status;
  std::printf("%s: %s\n", call.c_str(), cudaGetErrorName(shown) + sizeof "cuda" - 1);
  return status == cudaSuccess;
}

inline void LogValue(const std::string& what, long long value) {
  std::printf("%s = %lld\n", what.c_str(), value);
}

#define CALL(...) Log(#__VA_ARGS__, __VA_ARGS__)
#define VALUE(...) LogValue(#__VA_ARGS__, static_cast<long long>(__VA_ARGS__))

void RunSequence(unsigned seed);
void RunLifetimes();
// False if there is none of that name.
bool RunScenario(const std::string& name);
