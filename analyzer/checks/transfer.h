// One side of a copy or set, located: what the checks of calls work on.
#pragma once

#include <string_view>

#include "analyzer/finding.h"
#include "analyzer/host_events.h"
#include "analyzer/place.h"

namespace cudacheck {

struct Side {
  bool is_destination = false;
  Operand operand;
  Place place;
  bool named_device = false;  // the call or its kind says that this is device memory
  bool named_host = false;
  bool fits_either = false;  // managed memory, or mapped memory used as device memory

  std::string_view role() const { return is_destination ? "destination" : "source"; }
  Range Bytes(const Shape& shape) const {
    return {place.address + operand.offset, operand.Span(shape)};
  }
  bool OnDevice() const { return place.IsCudaMemory() && !place.allocation.IsHostMemory(); }
  bool Contradicts() const { return !fits_either && (OnDevice() ? named_host : named_device); }
};

inline Finding CallFinding(Check check, const CallSite& call, std::string message) {
  return {.check = check, .message = std::move(message), .traces = {{Role::kHere, call.stack}}};
}

}  // namespace cudacheck
