// The undefined bits of a warp's registers and stack. Rows that are fully defined have no entry.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "engine/code/lanes.h"
#include "engine/memory/origin_table.h"
#include "engine/run/detour.h"

namespace cudacheck::engine {

struct Undefined {
  uint64_t bits = 0;
  Taint taint;

  explicit operator bool() const { return bits != 0; }
};

struct ShadowRow {
  Undefined At(int lane) const { return HasLane(lanes, lane) ? values[lane] : Undefined{}; }

  LaneMask lanes = 0;
  std::array<Undefined, kLanes> values;
};

// Lanes that an undefined value has sent on a detour.
struct DetourInProgress {
  Detour detour;
  const Op* branch = nullptr;
  uint32_t depth = 0;  // of the call that it lies in
  LaneMask lanes = 0;
  Taint taint;
  uint32_t ops = 0;  // that they have run since
};

class RegisterShadows {
 public:
  using Key = uintptr_t;
  static Key OfRow(const void* row) { return reinterpret_cast<Key>(row); }
  // Rows are aligned, so an odd key cannot be a row's address.
  static Key OfLocalWord(uint64_t offset) { return offset | 3; }

  const ShadowRow* Find(Key key) const {
    const auto found = rows_.find(key);
    return found != rows_.end() ? &found->second : nullptr;
  }
  Undefined Get(Key key, int lane) const {
    const ShadowRow* row = Find(key);
    return row != nullptr ? row->At(lane) : Undefined{};
  }
  void Set(Key key, int lane, Undefined value) {
    if (!value) return Define(key, LaneBit(lane));
    ShadowRow& row = rows_[key];
    row.lanes |= LaneBit(lane);
    row.values[lane] = value;
  }
  void Define(Key key, LaneMask lanes) {
    const auto found = rows_.find(key);
    if (found != rows_.end() && (found->second.lanes &= ~lanes) == 0) rows_.erase(found);
  }
  bool empty() const { return rows_.empty() && detours.empty(); }
  void Clear() {
    rows_.clear();
    detours.clear();
  }

  std::vector<DetourInProgress> detours;  // a lane is on one at most

 private:
  absl::node_hash_map<Key, ShadowRow> rows_;
};

}  // namespace cudacheck::engine
