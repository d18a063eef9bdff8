// An integer that is a linear function of a thread's indices.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "engine/ownership/thread_set.h"

namespace cudacheck::engine::ownership {

// With no more blocks along an axis, no sum or difference of Linears overflows 64 bits.
inline constexpr uint32_t kMostBlocksOfAxis = 1 << 22;

// factor * index, for an index of one axis.
struct Term {
  int axis;
  Index index;
  int64_t factor;
};

// The sum of the factors times their indices, plus any one of the offsets. Whatever would make it
// too large gives an empty optional.
class Linear {
 public:
  static std::optional<Linear> Constant(int64_t value) { return AnyOf({value, value}); }
  static std::optional<Linear> AnyOf(Interval values);
  // Of kThread or kBlock.
  static Linear OfIndex(int axis, Index index);

  std::optional<int64_t> constant() const;
  Interval offsets() const { return offsets_; }
  int64_t step() const { return step_; }  // between the offsets; 0 if there is just one
  bool HasFactorsOf(const Linear& other) const { return factors_ == other.factors_; }
  // A power of two of which it is a multiple.
  int64_t Alignment() const;

  // A term for each index that an axis needs, also with a factor of 0: kGlobal if that will do, and
  // else the other two.
  absl::InlinedVector<Term, 2 * kAxes> Terms(const ThreadSet& threads) const;
  Interval RangeIn(const ThreadSet& threads) const;
  // Those of the threads in which it may be 0 or less.
  ThreadSet WhereNotPositive(const ThreadSet& threads) const;

  std::optional<Linear> Plus(const Linear& other) const;
  std::optional<Linear> Times(int64_t factor) const;
  // What may be either of the two.
  std::optional<Linear> Or(const Linear& other) const;

  bool operator==(const Linear&) const = default;

 private:
  std::optional<Linear> IfSmall() const;

  std::array<std::array<int64_t, 2>, kAxes> factors_{};  // by axis, of kThread and kBlock
  Interval offsets_;
  int64_t step_ = 0;
};

}  // namespace cudacheck::engine::ownership
