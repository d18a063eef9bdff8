// Whether different threads' accesses can reach the same byte.
#pragma once

#include <cstdint>
#include <span>

#include "engine/ownership/linear.h"

namespace cudacheck::engine::ownership {

// What some threads do at one instruction, in any number of turns of its loops.
struct AccessPattern {
  Linear address;
  ThreadSet threads;  // not empty
  uint32_t bytes = 0;
  bool writes = false;

  bool operator==(const AccessPattern&) const = default;
};

// False only if no byte that one thread reaches in `a` is reached by another thread in `b`.
bool MayShareBytes(const AccessPattern& a, const AccessPattern& b);

// True only if no thread reaches a byte that another one writes.
bool KeepApart(std::span<const AccessPattern> patterns);

}  // namespace cudacheck::engine::ownership
