// What the engine's caller chooses.
#pragma once

#include <cstdint>

namespace cudacheck::engine {

struct EngineLimits {
  uint64_t heap_bytes = 8 << 20;
  uint64_t stack_bytes = 1024;
};

}  // namespace cudacheck::engine
