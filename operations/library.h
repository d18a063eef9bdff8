// One copy of the CUDA runtime, the driver or another of NVIDIA's libraries in the process.
#pragma once

#include <string_view>

namespace cudacheck {

// Every module that links the runtime statically has a copy of its own.
class Library {
 public:
  virtual ~Library() = default;

  // The real function, callable without interception; null if this copy has none of that name.
  virtual void* Original(std::string_view symbol) const = 0;
  // As cudaRuntimeGetVersion gives it, such as 12080; 0 for other libraries.
  virtual int RuntimeVersion() const = 0;
};

// A library's real function, with the type that CUDA's header declares for it.
#define CUDACHECK_ORIGINAL(library, name) \
  reinterpret_cast<decltype(&::name)>((library).Original(#name))

}  // namespace cudacheck
