// What the preload tells the analyzer besides operations.
#pragma once

#include <string_view>

#include "base/range.h"

namespace cudacheck {

struct CallStatus {
  int code = 0;           // a cudaError_t or CUresult, which agree where it matters
  std::string_view name;  // "cudaErrorInvalidValue"; empty for success
  std::string_view text;

  bool ok() const { return code == 0; }
};

struct HostFault {
  Address address = 0;
  bool is_write = false;
  bool program_has_handler = false;
  std::string_view inside_call;  // the CUDA call that was running, if any
};

}  // namespace cudacheck
