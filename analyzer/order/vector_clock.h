// What happens before a point in a stream: for each lane, the latest such work.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "operations/footprint.h"

namespace cudacheck::order {

// A lane is a sequence of work in which each piece waits for the one before: a stream, or a branch
// of a graph.
using LaneId = uint32_t;

struct Position {
  LaneId lane = 0;
  WorkId work = 0;
};

// It is sparse, since a lane is left out once the host has waited for it.
class VectorClock {
 public:
  // 0 if the clock has nothing of the lane.
  WorkId At(LaneId lane) const {
    const auto* found = std::ranges::lower_bound(positions_, lane, {}, &Position::lane);
    return found != positions_.end() && found->lane == lane ? found->work : 0;
  }
  bool Includes(Position position) const { return position.work <= At(position.lane); }

  void Include(Position position) {
    auto* found = std::ranges::lower_bound(positions_, position.lane, {}, &Position::lane);
    if (found == positions_.end() || found->lane != position.lane) {
      positions_.insert(found, position);
    } else {
      found->work = std::max(found->work, position.work);
    }
  }

  bool empty() const { return positions_.empty(); }
  void Clear() { positions_.clear(); }
  template <typename Predicate>
  void EraseIf(Predicate goes) {
    positions_.erase(std::remove_if(positions_.begin(), positions_.end(), goes), positions_.end());
  }

  const Position* begin() const { return positions_.data(); }
  const Position* end() const { return positions_.data() + positions_.size(); }

 private:
  absl::InlinedVector<Position, 4> positions_;  // by lane
};

}  // namespace cudacheck::order
