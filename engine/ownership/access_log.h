// The accesses that a walk has met, by object.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/range.h"
#include "engine/ownership/overlap.h"
#include "engine/ownership/walk.h"

namespace cudacheck::engine::ownership {

class AccessLog {
 public:
  AccessLog(std::span<const Range> objects, size_t steps);

  // Those of which a proof is still possible.
  ObjectSet open() const { return open_; }
  void GiveUp(ObjectSet objects) { open_ &= ~objects; }
  // The objects that have some of these addresses, counting their ends.
  ObjectSet ObjectsAt(Interval addresses) const;

  void Add(size_t step, const AccessPattern& access, ObjectSet among);
  // Counts the accesses to open objects that have differed from their step's last.
  uint64_t moves() const { return moves_; }

  ObjectSet KeptApart() const;

 private:
  static constexpr size_t kNone = SIZE_MAX;

  struct Entry {
    AccessPattern pattern;
    ObjectSet objects;
    Linear last_address;
  };

  const std::span<const Range> objects_;
  ObjectSet open_;
  std::vector<Entry> entries_;
  std::vector<size_t> latest_;  // by step, its entry
  uint64_t moves_ = 0;
};

}  // namespace cudacheck::engine::ownership
