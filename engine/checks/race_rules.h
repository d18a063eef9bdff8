// Which unordered accesses race, and how grave that is. races.h has the model.
#pragma once

#include "engine/run/access_group.h"
#include "engine/run/race_order.h"
#include "engine/run/warp.h"

namespace cudacheck::engine {

// False if JudgeRace would pass every pair of these classes.
constexpr bool ClassesMayRace(AccessClass a, AccessClass b, Space space) {
  using enum AccessClass;
  const auto either = [&](auto... kinds) { return ((a == kinds || b == kinds) || ...); };
  if (a < kWrite && b < kWrite) return false;
  if (either(kRead, kWrite, kOverwritten)) return true;
  if (either(kPeek)) return either(kVolatileWrite) || space == Space::kShared;
  if (either(kBlockRead, kBlockWrite)) return space == Space::kGlobal;
  return !either(kAtomicRead, kAtomicWrite);
}

// One lane's part in the access at hand.
struct LaneAccess {
  Warp& warp;
  const Op& op;
  const AccessGroup& group;
  int lane;
};

struct EarlierAccess {
  const Op& op;
  Moment moment;
};

// For two conflicting accesses of which neither happens before the other. Reports them if they
// race. `same_value` says that both are stores, and of the same value.
void JudgeRace(const LaneAccess& later, const EarlierAccess& earlier, bool same_value);

}  // namespace cudacheck::engine
