#include "analyzer/order/pending_uses.h"

#include <algorithm>

namespace cudacheck::order {
namespace {

constexpr size_t kMostUsesOfLane = 512;  // in one allocation
constexpr size_t kMostRuns = 1 << 20;    // in all; a run takes 32 bytes
constexpr size_t kRunsOfUse = 4;         // what the rest of a use takes, in runs
constexpr size_t kRecentUses = 8;        // that a new one may cover

bool Conflict(const PlacedWork& earlier, UseKind earlier_use, const PlacedWork& later,
              UseKind later_use) {
  using enum WorkName::Kind;
  // Only the memory's uses must be over when cudaFree takes it.
  if (earlier.name.kind == kAllocation && later.name.kind == kFree && later.name.is_synchronous)
    return false;
  return (Writes(earlier_use) || Writes(later_use)) &&
         (earlier_use != UseKind::kAtomic || later_use != UseKind::kAtomic);
}

bool Supersedes(const MemoryUse& later, const MemoryUse& earlier) {
  const bool is_no_weaker =
      later.kind == earlier.kind || (later.kind == UseKind::kWrite && !IsOfFlag(earlier.kind));
  return is_no_weaker && later.bytes.Covers(earlier.bytes);
}

size_t CostOf(const MemoryUse& use) { return kRunsOfUse + use.bytes.runs(); }

}  // namespace

template <typename Visit>
void PendingUses::ForEachUnordered(const Uses& uses, const VectorClock& clock, Visit visit) const {
  for (const LaneUses& lane : uses) {
    const WorkId ordered = clock.At(lane.lane);
    for (auto use = lane.uses.rbegin(); use != lane.uses.rend(); ++use) {
      if (use->work.position.work <= ordered || lanes_.IsExcused(use->work.position)) break;
      visit(*use);
    }
  }
}

std::vector<LaneId> PendingUses::LanesSharingFlags(const AllocationUse& next,
                                                   const VectorClock& clock) {
  std::vector<LaneId> sharing;
  const auto found = allocations_.find(next.allocation);
  if (found == allocations_.end()) return sharing;
  ForEachUnordered(found->second, clock, [&](const Use& earlier) {
    if ((IsOfFlag(earlier.use.kind) || IsOfFlag(next.use.kind)) &&
        (Writes(earlier.use.kind) || Writes(next.use.kind)) &&
        earlier.use.bytes.FirstOverlap(next.use.bytes)) {
      sharing.push_back(earlier.work.position.lane);
    }
  });
  return sharing;
}

PendingUses::Comparison PendingUses::Compare(const PlacedWork& work, const AllocationUse& next,
                                             const VectorClock& clock) {
  Comparison result;
  const auto found = allocations_.find(next.allocation);
  if (found == allocations_.end()) return result;
  ForEachUnordered(found->second, clock, [&](const Use& earlier) {
    std::vector<Race>& races = result.races;
    if (!Conflict(earlier.work, earlier.use.kind, work, next.use.kind) ||
        (!races.empty() && races.back().earlier.position.lane == earlier.work.position.lane)) {
      return;
    }
    if (const std::optional<Range> bytes = earlier.use.bytes.FirstOverlap(next.use.bytes))
      races.push_back(
          {earlier.work, work, earlier.use.kind, next.use.kind, next.allocation, *bytes});
  });
  std::ranges::sort(result.races, std::greater{},
                    [](const Race& race) { return race.earlier.position.work; });
  result.is_complete = std::ranges::none_of(found->second, [&](const LaneUses& lane) {
    return !lanes_.Precedes({lane.lane, lane.last_forgotten}, clock) &&
           lane.forgotten.Overlaps(next.use.bytes.Hull());
  });
  return result;
}

void PendingUses::Add(const PlacedWork& work, const AllocationUse& next) {
  Uses& uses = allocations_[next.allocation];
  auto lane = std::ranges::find(uses, work.position.lane, &LaneUses::lane);
  if (lane == uses.end()) {
    DropExcused(uses);
    lane = uses.insert(uses.end(), {work.position.lane});
  }
  const auto recent = lane->uses.end() - std::min<ptrdiff_t>(std::ssize(lane->uses), kRecentUses);
  const auto goes = [&](const Use& earlier) {
    if (!Supersedes(next.use, earlier.use) && !lanes_.IsExcused(earlier.work.position))
      return false;
    lane->runs -= CostOf(earlier.use);
    return true;
  };
  lane->uses.erase(std::remove_if(recent, lane->uses.end(), goes), lane->uses.end());
  lane->uses.push_back({work, next.use});
  lane->runs += CostOf(next.use);
  if (lane->uses.size() > kMostUsesOfLane) ForgetOldest(*lane, kMostUsesOfLane / 2);
  if ((runs_since_sweep_ += CostOf(next.use)) > kMostRuns / 4) Sweep();
}

void PendingUses::ForgetOldest(LaneUses& lane, size_t count) {
  const auto kept = lane.uses.begin() + static_cast<ptrdiff_t>(count);
  for (auto use = lane.uses.begin(); use != kept; ++use) {
    const Range hull = use->use.bytes.Hull();
    if (lane.forgotten.size == 0) lane.forgotten = hull;
    const Address begin = std::min(lane.forgotten.begin, hull.begin);
    lane.forgotten = {begin, std::max(lane.forgotten.end(), hull.end()) - begin};
    lane.last_forgotten = use->work.position.work;
    lane.runs -= CostOf(use->use);
  }
  lane.uses.erase(lane.uses.begin(), kept);
}

void PendingUses::DropExcused(Uses& uses) const {
  for (LaneUses& lane : uses) {
    if (lanes_.IsExcused({lane.lane, lane.last_forgotten})) lane.forgotten = {};
    std::erase_if(lane.uses, [&](const Use& use) {
      if (lanes_.IsExcused(use.work.position)) lane.runs -= CostOf(use.use);
      return lanes_.IsExcused(use.work.position);
    });
  }
  std::erase_if(uses,
                [](const LaneUses& lane) { return lane.uses.empty() && lane.forgotten.size == 0; });
}

void PendingUses::Sweep() {
  runs_since_sweep_ = 0;
  size_t runs = 0;
  for (auto entry = allocations_.begin(); entry != allocations_.end();) {
    DropExcused(entry->second);
    for (const LaneUses& lane : entry->second) runs += lane.runs;
    entry->second.empty() ? allocations_.erase(entry++) : void(++entry);
  }
  if (runs <= kMostRuns) return;
  for (auto& [allocation, uses] : allocations_) {
    for (LaneUses& lane : uses) {
      ForgetOldest(lane, (lane.uses.size() + 1) / 2);
      lane.uses.shrink_to_fit();
    }
  }
}

}  // namespace cudacheck::order
