// What running a kernel gives back.
#pragma once

#include <cstdint>
#include <vector>

#include "base/range.h"

namespace cudacheck::engine {

enum class Outcome : uint8_t {
  kDone,
  kIllegalAddress,
  kAssert,
  kTrap,
  kStackOverflow,
  kDeadlock,
  kBudget,
  kUnsupported,  // the engine has reported the gap
};

// The bytes of managed, pinned and registered memory that a kernel touched, sorted and merged.
struct Footprint {
  std::vector<Range> read, written;
};

struct RunResult {
  Outcome outcome = Outcome::kDone;
  Footprint footprint;
};

}  // namespace cudacheck::engine
