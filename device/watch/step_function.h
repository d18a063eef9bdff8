// A value for every address, kept as the places where it changes.
#pragma once

#include <algorithm>
#include <iterator>

#include "absl/container/btree_map.h"
#include "base/range.h"

namespace cudacheck {

// All addresses start with the value `Value{}`. The cost of a call depends on the steps in its
// range, not on the size of that.
template <typename Value>
class StepFunction {
 public:
  size_t steps() const { return steps_.size(); }

  Value At(Address address) const { return Before(steps_.upper_bound(address)); }

  // Calls `visit(part, value)` for each part of the range that has one value, in order.
  template <typename Visit>
  void ForEach(Range range, Visit visit) const {
    auto next = steps_.upper_bound(range.begin);
    for (Address at = range.begin; at < range.end();) {
      const Value value = Before(next);
      const Address end = next == steps_.end() ? range.end() : std::min(next++->first, range.end());
      visit(Range{at, end - at}, value);
      at = end;
    }
  }

  // Calls `change(value)` for each part of the range that has one value.
  template <typename Change>
  void Update(Range range, Change change) {
    steps_.try_emplace(range.end(), At(range.end()));
    auto step = steps_.try_emplace(range.begin, At(range.begin)).first;
    while (step != steps_.end() && step->first <= range.end()) {
      if (step->first < range.end()) change(step->second);
      step = step->second == Before(step) ? steps_.erase(step) : std::next(step);
    }
  }

 private:
  using Steps = absl::btree_map<Address, Value>;

  Value Before(typename Steps::const_iterator step) const {
    return step == steps_.begin() ? Value{} : std::prev(step)->second;
  }

  Steps steps_;  // from each key on, up to the next; neighbours differ
};

}  // namespace cudacheck
