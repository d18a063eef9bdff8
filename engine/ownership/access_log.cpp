#include "engine/ownership/access_log.h"

#include <algorithm>

#include "base/assertion.h"

namespace cudacheck::engine::ownership {
namespace {

// Each pair of them may have to be compared.
constexpr size_t kMostEntries = 128;

}  // namespace

AccessLog::AccessLog(std::span<const Range> objects, size_t steps)
    : objects_(objects), open_((uint64_t{1} << objects.size()) - 1), latest_(steps, kNone) {
  CHECK(objects.size() <= kMostObjects);
}

ObjectSet AccessLog::ObjectsAt(Interval addresses) const {
  ObjectSet met = 0;
  for (size_t i = 0; i < objects_.size(); ++i)
    met |= ObjectSet{addresses.Meets({int64_t(objects_[i].begin), int64_t(objects_[i].end())})}
           << i;
  return met;
}

void AccessLog::Add(size_t step, const AccessPattern& access, ObjectSet among) {
  const ObjectSet objects =
      open_ & among & ObjectsAt(access.address.RangeIn(access.threads) + Interval{0, access.bytes});
  if (objects == 0) return;
  // A loop's last turn mostly has fewer threads. In one entry with the others, it would seem to run
  // on into the next row.
  if (Entry* const entry = latest_[step] != kNone ? &entries_[latest_[step]] : nullptr;
      entry != nullptr && entry->pattern.threads == access.threads) {
    if (const std::optional<Linear> joined = entry->pattern.address.Or(access.address)) {
      moves_ += entry->last_address != access.address;
      entry->last_address = access.address;
      entry->pattern.address = *joined;
      entry->objects |= objects;
      return;
    }
  }
  // Most proofs that fail do so at the first store, which spares walking its loop.
  if (entries_.size() == kMostEntries || (access.writes && MayShareBytes(access, access)))
    return GiveUp(objects);
  latest_[step] = entries_.size();
  entries_.push_back({access, objects, access.address});
  ++moves_;
}

ObjectSet AccessLog::KeptApart() const {
  ObjectSet apart = open_;
  for (size_t i = 0; i < objects_.size(); ++i) {
    const ObjectSet object = ObjectSet{1} << i;
    std::vector<AccessPattern> patterns;
    for (const Entry& entry : entries_) {
      if ((entry.objects & open_ & object) != 0 && std::ranges::count(patterns, entry.pattern) == 0)
        patterns.push_back(entry.pattern);
    }
    if (!KeepApart(patterns)) apart &= ~object;
  }
  return apart;
}

}  // namespace cudacheck::engine::ownership
