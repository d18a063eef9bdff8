// What a program's start-up code told its runtime about one fatbinary.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/call.h"

namespace cudacheck {

struct RegisteredKernel {
  const void* stub = nullptr;  // the host function that stands for the kernel
  const char* name = nullptr;
  int thread_limit = -1;
};

struct RegisteredVariable {
  // The host's stand-in. For a managed variable: the host's pointer to it, which
  // __cudaInitModule fills in.
  void* stand_in = nullptr;
  const char* name = nullptr;
  uint64_t size = 0;
  int external = 0;
  int constant = 0;
  int global = 0;
  bool managed = false;
};

// The real runtime has been given all of this too, at the time when the program gave it.
struct Registration {
  const Library* runtime = nullptr;
  const void* wrapper = nullptr;  // the __fatBinC_Wrapper_t
  void** handle = nullptr;        // what the real __cudaRegisterFatBinary returned
  std::string module_path;        // the executable or library that holds the fatbinary
  std::vector<RegisteredKernel> kernels;
  std::vector<RegisteredVariable> variables;
};

}  // namespace cudacheck
