// Accesses to global memory that would tell the race check nothing new. Leaving them out spares
// its locks, and above all the cache lines that workers would take from each other.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "engine/code/op.h"
#include "engine/run/access_group.h"

namespace cudacheck::engine {

// The latest weak accesses in a block's loops. When the same threads make the same access again in
// the same epoch, as in `out[i] += ...`, the shadow has it already. Whoever came in between has
// been compared with it.
class RepeatedAccesses {
 public:
  // The lanes whose access the shadow has, and where each made it.
  class Entry {
   public:
    bool Holds(const AccessGroup& group) const {
      if ((group.lanes & ~lanes_) != 0) return false;
      uint64_t differences = 0;
      for (int lane = 0; lane < kLanes; ++lane) {
        differences |= (offsets_[lane] ^ group.offsets[lane]) &
                       -uint64_t((group.lanes & kLaneBitsAs<uint64_t>[lane]) != 0);
      }
      return differences == 0;
    }
    void Keep(const AccessGroup& group) {
      lanes_ |= group.lanes;
      Blend(offsets_.data(), group.offsets.data(), group.lanes);
    }

   private:
    friend RepeatedAccesses;

    uint64_t maker_ = 0;
    Address key_ = 0;
    LaneMask lanes_ = 0;
    Row<uint64_t> offsets_{};
  };

  // `maker` stands for the threads, the epoch and the kind of access. Null the first time, so that
  // a loop which walks through an array pays little for this.
  Entry* Find(uint64_t maker, const AccessGroup& group, const AccessInfo& access) {
    // Which lanes take part may change from turn to turn, and so the first address is only the
    // second choice. With it the fields of a structure get different entries, as do most arrays.
    const bool is_fixed = access.fixed_address != 0;
    const Address key =
        is_fixed ? group.object->range.begin : group.AddressOf(FirstLane(group.lanes));
    const uint64_t index =
        is_fixed
            ? access.fixed_address % kEach
            : kEach + ((key >> std::countr_zero(group.bytes)) + 5 * group.object->serial) % kEach;
    Entry& entry = entries_[access.kind == AccessKind::kWrite][index];
    if (entry.maker_ == maker && entry.key_ == key) return &entry;
    entry.maker_ = maker;
    entry.key_ = key;
    entry.lanes_ = 0;
    is_empty_ = false;
    return nullptr;
  }
  void Clear() {
    if (std::exchange(is_empty_, true)) return;
    for (auto& entries : entries_) {
      for (Entry& entry : entries) entry.key_ = 0;
    }
  }

 private:
  static constexpr uint32_t kEach = 8;  // for fixed addresses, and for others

  bool is_empty_ = true;
  std::array<std::array<Entry, 2 * kEach>, 2> entries_;
};

// The same for single threads that come back to their elements in any order, as in a sort or a
// histogram of their own.
class RevisitedElements {
 public:
  // `maker` stands for one thread, its epoch and the kind of access. `line` is a line's address,
  // and `bytes` has a bit for each of its 64.
  bool Has(uint64_t maker, Address line, uint64_t bytes) const {
    if (is_empty_) return false;
    const Entry& entry = entries_[IndexOf(maker, line)];
    return entry.line == line && entry.maker == maker && (bytes & ~entry.bytes) == 0;
  }
  void Add(uint64_t maker, Address line, uint64_t bytes) {
    if (std::exchange(is_empty_, false)) entries_.assign(1 << kIndexBits, {});
    Entry& entry = entries_[IndexOf(maker, line)];
    entry = {maker, line, entry.line == line && entry.maker == maker ? entry.bytes | bytes : bytes};
  }
  void Clear() { is_empty_ = true; }

 private:
  struct Entry {
    uint64_t maker = 0;
    Address line = 0;
    uint64_t bytes = 0;
  };
  static constexpr int kIndexBits = 11;

  static uint64_t IndexOf(uint64_t maker, Address line) {
    constexpr uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
    return (line / 64 * kGoldenRatio + maker * kGoldenRatio) >> (64 - kIndexBits);
  }

  bool is_empty_ = true;
  std::vector<Entry> entries_;
};

// Bytes that have weak reads of two blocks in the shadow, and no write. Unless something orders
// blocks, any later write races with one of these two, so no further read can matter.
class CoveredReads {
 public:
  // `line` is a line's address, and `bytes` has a bit for each of its 64.
  bool Has(Address line, uint64_t bytes) const {
    if (is_empty_) return false;
    const Entry& entry = (*entries_)[IndexOf(line)];
    return entry.line == line && (bytes & ~entry.bytes) == 0;
  }
  // The same for all of a warp's access. False if that would take long to tell.
  bool Has(const AccessGroup& group) const {
    if (is_empty_ || group.halves == Halves::kScattered || group.HalfBytes() > 64) return false;
    const uint64_t ones = ~uint64_t{0} >> (64 - group.HalfBytes());
    const auto has_half = [&](Address begin) {
      const uint32_t byte = begin % 64;
      return Has(begin - byte, ones << byte) &&
             (byte + group.HalfBytes() <= 64 || Has(begin - byte + 64, ones >> (64 - byte)));
    };
    return has_half(group.AddressOf(0)) && has_half(group.AddressOf(kHalfWarp));
  }
  void Add(Address line, uint64_t bytes) {
    if (std::exchange(is_empty_, false)) entries_ = std::make_unique<Entries>();
    Entry& entry = (*entries_)[IndexOf(line)];
    entry = {line, entry.line == line ? entry.bytes | bytes : bytes};
  }
  void Clear() { is_empty_ = true; }

 private:
  struct Entry {
    Address line = 0;
    uint64_t bytes = 0;
  };
  static constexpr int kIndexBits = 11;
  using Entries = std::array<Entry, 1 << kIndexBits>;

  // Neighbouring lines stay neighbours, and the lines of a matrix's column do not collide.
  static uint64_t IndexOf(Address line) {
    const uint64_t number = line / 64;
    return (number ^ number >> kIndexBits ^ number >> 2 * kIndexBits) % (1 << kIndexBits);
  }

  bool is_empty_ = true;
  std::unique_ptr<Entries> entries_;
};

}  // namespace cudacheck::engine
