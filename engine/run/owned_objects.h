// Decides which launches get a proof that their threads keep apart (ownership/walk.h), and marks
// the objects for which it holds.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "absl/container/node_hash_map.h"
#include "engine/memory/object.h"
#include "engine/ownership/address_slice.h"

namespace cudacheck::engine {

class LaunchState;

// Not thread-safe.
class OwnedObjects {
 public:
  // Before any block runs. The kernel reaches `objects` only through its arguments.
  void Mark(const LaunchState& launch, std::span<MemoryObject* const> objects);

 private:
  struct Kernel {
    std::optional<ownership::AddressSlice> slice;
    uint32_t failures = 0;  // in a row
  };

  absl::node_hash_map<uint64_t, Kernel> by_serial_;
};

}  // namespace cudacheck::engine
