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
  // The optimiser may have put a branch on it where the program has none, so that is no mistake.
  // See decode/unwritten_registers.cpp.
  bool may_steer = false;
  // Stands for the garbage in an integer. Sums and differences do to it what they do to the values,
  // so it shows when the garbage cancels, as in CUB's `exclusive = inclusive - input`. 0 asks for a
  // number that no other value has.
  uint32_t garbage = 0;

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
  static bool IsLocalWord(Key key) { return key % 2 != 0; }

  const ShadowRow* Find(Key key) const { return Lookup(key).row; }
  LaneMask LanesOf(Key key) const {
    const ShadowRow* row = Find(key);
    return row != nullptr ? row->lanes : 0;
  }
  Undefined Get(Key key, int lane) const {
    const ShadowRow* row = Find(key);
    return row != nullptr ? row->At(lane) : Undefined{};
  }
  void Set(Key key, int lane, Undefined value) {
    if (!value) return Define(key, LaneBit(lane));
    ShadowRow*& row = Lookup(key).row;
    if (row == nullptr) row = &rows_[key];
    if (value.garbage == 0) value.garbage = NewGarbage();
    row->lanes |= LaneBit(lane);
    row->values[lane] = value;
  }
  void Define(Key key, LaneMask lanes) {
    ShadowRow*& row = Lookup(key).row;
    if (row == nullptr || (row->lanes &= ~lanes) != 0) return;
    row = nullptr;
    rows_.erase(key);
  }
  template <typename Test>
  void DefineWhere(LaneMask lanes, Test is_meant) {
    for (auto next = rows_.begin(); next != rows_.end();) {
      const Key key = (next++)->first;
      if (is_meant(key)) Define(key, lanes);
    }
  }
  bool empty() const { return rows_.empty() && detours.empty(); }
  void Clear() {
    rows_.clear();
    recent_ = {};
    detours.clear();
  }
  // Makes the numbers for garbage the same in each run.
  void Restart() { garbage_ = 1; }

  std::vector<DetourInProgress> detours;  // a lane is on one at most

 private:
  struct Recent {
    Key key = 0;
    ShadowRow* row = nullptr;
  };
  static constexpr int kRecentBits = 7;

  // Every op of a tainted warp asks for its rows, and mostly finds that they have no entry.
  Recent& Lookup(Key key) const {
    Recent& recent = recent_[key * 0x9E37'79B9'7F4A'7C15 >> (64 - kRecentBits)];
    if (recent.key != key) [[unlikely]] {
      const auto found = rows_.find(key);
      recent = {key, found != rows_.end() ? &found->second : nullptr};
    }
    return recent;
  }
  // Marsaglia's xorshift, which never gives 0.
  uint32_t NewGarbage() {
    garbage_ ^= garbage_ << 13;
    garbage_ ^= garbage_ >> 17;
    return garbage_ ^= garbage_ << 5;
  }

  mutable absl::node_hash_map<Key, ShadowRow> rows_;
  mutable std::array<Recent, 1 << kRecentBits> recent_;
  uint32_t garbage_ = 1;
};

}  // namespace cudacheck::engine
