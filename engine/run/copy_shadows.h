// Which asynchronous copy of a block last wrote or read each piece of memory.
// checks/unfinished_copies.h has the rules.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/run/copy_order.h"
#include "engine/run/fault_log.h"

namespace cudacheck::engine {

struct CopyCell {
  CopyTicket ticket;
  uint32_t place = 0;        // its index in BlockCopies::places
  bool is_repeated = false;  // another thread's cp.async to the same bytes was pending
};

// A cell for each word of shared memory, since no copy is smaller.
struct SharedCopies {
  static constexpr uint32_t kGrain = 4;

  // For each cell, a bit for each warp that has yet to be shown to know that the copy is done. Most
  // accesses need no more than this. Empty until the block's first copy.
  std::vector<uint32_t> unaware;
  std::vector<CopyCell> cells;
};

struct BlockCopies {
  // Only bulk copies write to global memory, and this is their unit.
  static constexpr uint32_t kGlobalGrain = 16;

  void Start(uint64_t block, uint32_t threads) {
    order.Start(block, threads);
    destinations.unaware.clear();
    sources.unaware.clear();
    global_destinations.clear();
    places.clear();
    place_indices.clear();
  }

  CopyOrder order;
  SharedCopies destinations, sources;
  absl::flat_hash_map<Address, CopyCell> global_destinations;
  // Where copies were started, and the index of each by its op and the hash of its calls.
  std::vector<CallChain> places;
  absl::flat_hash_map<std::pair<const Op*, uint64_t>, uint32_t> place_indices;
};

}  // namespace cudacheck::engine
