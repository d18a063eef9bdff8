#include "device/gpu/instrument/access_group.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace cudacheck::gpu {

Condition ConditionOfGuard(const Segment& segment, size_t index) {
  const ptx::Guard& guard = segment.GuardOf(index);
  return {segment.VersionAt(guard.name, index), !guard.negated, index};
}

std::string AllHold(const std::vector<Condition>& conditions, Lookahead& ahead, Emitter& emitter) {
  std::string all;
  for (const auto& [predicate, holds, index] : conditions)
    all = emitter.And(all, emitter.Holds({ahead.Compute(predicate.name, index), !holds}));
  return all;
}

AccessCheck AccessGroup::Early(Lookahead& ahead) const {
  AccessCheck check = *first;
  check.base = ahead.Compute(check.base, index);
  check.bounds = {ahead.Compute(check.bounds.low, index),
                  ahead.ComputeSize(check.bounds.size, index)};
  return check;
}

size_t Join(std::vector<AccessGroup>& groups, const Segment& segment, size_t index,
            const AccessCheck& check, std::vector<Condition> conditions) {
  constexpr int64_t kWidestGroup = 1 << 24;
  const auto [origin, base] = segment.Origin(check.base, index);
  const Version object = segment.Origin(check.bounds.low.name, index).first;
  for (AccessGroup& group : groups) {
    if (group.origin != origin || group.object != object || group.conditions != conditions ||
        group.first->root != check.root || group.first->window != check.window) {
      continue;
    }
    const int64_t at = base - group.base + check.offset;
    if (std::abs(at - group.begin) > kWidestGroup) continue;
    if (!check.aligned && group.unaligned != nullptr &&
        (at - group.unaligned_at) % std::min(check.bytes, group.unaligned->bytes) != 0) {
      continue;
    }
    group.last_index = index;
    group.begin = std::min(group.begin, at);
    group.end = std::max<int64_t>(group.end, at + check.bytes);
    if (!check.aligned && (group.unaligned == nullptr || check.bytes > group.unaligned->bytes)) {
      group.unaligned = &check;
      group.unaligned_at = at;
    }
    return &group - groups.data();
  }
  groups.push_back({.first = &check,
                    .index = index,
                    .last_index = index,
                    .origin = origin,
                    .object = object,
                    .conditions = std::move(conditions),
                    .base = base,
                    .begin = check.offset,
                    .end = check.offset + check.bytes,
                    .unaligned = check.aligned ? nullptr : &check,
                    .unaligned_at = check.offset});
  return groups.size() - 1;
}

}  // namespace cudacheck::gpu
