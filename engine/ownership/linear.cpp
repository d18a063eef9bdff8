#include "engine/ownership/linear.h"

#include <numeric>

namespace cudacheck::engine::ownership {
namespace {

constexpr int64_t kLargestFactor = int64_t{1} << 36, kLargestOffset = int64_t{1} << 56;

bool IsWithin(int64_t value, int64_t largest) { return value >= -largest && value <= largest; }

}  // namespace

std::optional<Linear> Linear::AnyOf(Interval values) {
  Linear any;
  any.offsets_ = values;
  any.step_ = values.least != values.most;
  return any.IfSmall();
}

Linear Linear::OfIndex(int axis, Index index) {
  Linear linear;
  linear.factors_[axis][index] = 1;
  return linear;
}

std::optional<Linear> Linear::IfSmall() const {
  bool is_small =
      IsWithin(offsets_.least, kLargestOffset) && IsWithin(offsets_.most, kLargestOffset);
  for (const auto& [of_thread, of_block] : factors_)
    is_small &= IsWithin(of_thread, kLargestFactor) && IsWithin(of_block, kLargestFactor);
  return is_small ? std::optional(*this) : std::nullopt;
}

std::optional<int64_t> Linear::constant() const {
  return step_ == 0 && HasFactorsOf({}) ? std::optional(offsets_.least) : std::nullopt;
}

int64_t Linear::Alignment() const {
  int64_t bits = offsets_.least | step_ | kLargestOffset;
  for (const auto& [of_thread, of_block] : factors_) bits |= of_thread | of_block;
  return bits & -bits;
}

absl::InlinedVector<Term, 2 * kAxes> Linear::Terms(const ThreadSet& threads) const {
  absl::InlinedVector<Term, 2 * kAxes> terms;
  for (int axis = 0; axis < kAxes; ++axis) {
    const auto [of_thread, of_block] = factors_[axis];
    if (of_block == of_thread * threads.BlockSize(axis)) {
      terms.push_back({axis, kGlobal, of_thread});
    } else {
      terms.push_back({axis, kThread, of_thread});
      terms.push_back({axis, kBlock, of_block});
    }
  }
  return terms;
}

Interval Linear::RangeIn(const ThreadSet& threads) const {
  Interval range = offsets_;
  for (const Term& term : Terms(threads))
    range = range + threads.RangeOf(term.axis, term.index).Times(term.factor);
  return range;
}

ThreadSet Linear::WhereNotPositive(const ThreadSet& threads) const {
  const Interval range = RangeIn(threads);
  if (range.least > 0) return {};
  if (range.most <= 0) return threads;
  // An index may go as far from its best end as the slack allows, with all the others at theirs.
  ThreadSet part = threads;
  for (const auto [axis, index, factor] : Terms(threads)) {
    if (factor == 0) continue;
    const auto [least, most] = threads.RangeOf(axis, index);
    const int64_t room = -range.least / std::abs(factor);
    part = part.Where(axis, index,
                      factor > 0 ? Interval{least, least + room} : Interval{most - room, most});
  }
  return part;
}

std::optional<Linear> Linear::Plus(const Linear& other) const {
  Linear sum = *this;
  for (int axis = 0; axis < kAxes; ++axis) {
    for (const Index index : {kThread, kBlock})
      sum.factors_[axis][index] += other.factors_[axis][index];
  }
  sum.offsets_ = offsets_ + other.offsets_;
  sum.step_ = std::gcd(step_, other.step_);
  return sum.IfSmall();
}

std::optional<Linear> Linear::Times(int64_t factor) const {
  Linear product = *this;
  bool overflows = false;
  const auto scale = [&](int64_t& value) {
    overflows |= __builtin_mul_overflow(value, factor, &value);
  };
  for (auto& of_axis : product.factors_) std::ranges::for_each(of_axis, scale);
  scale(product.offsets_.least);
  scale(product.offsets_.most);
  if (overflows || !product.IfSmall()) return std::nullopt;
  if (factor < 0) std::swap(product.offsets_.least, product.offsets_.most);
  product.step_ = std::abs(step_ * factor);
  return product;
}

std::optional<Linear> Linear::Or(const Linear& other) const {
  if (!HasFactorsOf(other)) return std::nullopt;
  Linear either = *this;
  either.offsets_ = offsets_.HullWith(other.offsets_);
  either.step_ = std::gcd(std::gcd(step_, other.step_), offsets_.least - other.offsets_.least);
  return either;
}

}  // namespace cudacheck::engine::ownership
