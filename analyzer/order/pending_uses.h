// For each allocation, the uses of it by work that the host has not waited for.
//
// A use is dropped once later work of its lane covers it, since whatever would race with the one
// races with the other. So a loop costs no more than one of its rounds. Past a limit the oldest
// uses are forgotten, which can hide a race but not invent one.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "analyzer/order/work.h"

namespace cudacheck::order {

// The caller serialises calls.
class PendingUses {
 public:
  explicit PendingUses(const Lanes& lanes) : lanes_(lanes) {}

  // These two look at the uses that do not precede work with the clock.

  // The lanes with which a flag is shared. That may be a hand-over, which orders the work.
  std::vector<LaneId> LanesSharingFlags(const AllocationUse& next, const VectorClock& clock);
  struct Comparison {
    // With the latest such work of each lane, since a wait for that covers the rest. Latest first.
    std::vector<Race> races;
    bool is_complete = true;  // no use that might have raced was forgotten
  };
  Comparison Compare(const PlacedWork& work, const AllocationUse& next, const VectorClock& clock);

  void Add(const PlacedWork& work, const AllocationUse& next);
  void Forget(uint64_t allocation) { allocations_.erase(allocation); }

 private:
  struct Use {
    PlacedWork work;
    MemoryUse use;
  };
  struct LaneUses {
    LaneId lane = 0;
    std::vector<Use> uses;  // the oldest first
    size_t runs = 0;
    WorkId last_forgotten = 0;
    Range forgotten;  // around all such uses
  };
  using Uses = std::vector<LaneUses>;

  template <typename Visit>
  void ForEachUnordered(const Uses& uses, const VectorClock& clock, Visit visit) const;
  void DropExcused(Uses& uses) const;
  static void ForgetOldest(LaneUses& lane, size_t count);
  void Sweep();

  const Lanes& lanes_;
  absl::flat_hash_map<uint64_t, Uses> allocations_;
  size_t runs_since_sweep_ = 0;
};

}  // namespace cudacheck::order
