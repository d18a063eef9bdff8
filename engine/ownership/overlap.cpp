// Two accesses meet if the difference of their addresses is small. That is a sum of multiples of
// bounded integers. Real indices work like the digits of a number, so the largest factor leaves its
// integer few values, and each of those is tried.
#include "engine/ownership/overlap.h"

#include <algorithm>
#include <numeric>

namespace cudacheck::engine::ownership {
namespace {

class Sum {
 public:
  // Adds the factor times any integer of the range, which is not empty.
  void Add(int64_t factor, Interval range) {
    start_ += range.Times(factor).least;
    if (factor != 0 && range.least != range.most)
      digits_.push_back({std::abs(factor), range.most - range.least});
  }
  void AddOffsets(const Linear& linear, int sign) {
    const auto [least, most] = linear.offsets();
    start_ += sign * least;
    if (linear.step() != 0) Add(sign * linear.step(), {0, (most - least) / linear.step()});
  }

  bool MayLieIn(Interval window) const {
    int tries_left = kMostTries;
    return MayLieIn(digits_, {window.least - start_, window.most - start_}, tries_left);
  }

 private:
  static constexpr int kMostTries = 256, kMostChoices = 3;

  // The factor times any integer from 0 to `most`.
  struct Digit {
    int64_t factor, most;
  };
  using Digits = absl::InlinedVector<Digit, 8>;

  static bool MayLieIn(Digits digits, Interval window, int& tries_left) {
    if (digits.empty()) return window.Meets({0, 0});
    if (--tries_left < 0) return true;
    std::ranges::sort(digits, {}, &Digit::factor);
    const Digit top = digits.back();
    digits.pop_back();
    int64_t rest = 0;
    for (const Digit& digit : digits) rest += digit.factor * digit.most;
    const Interval choices = Interval{0, top.most}.Within(
        {QuotientAbove(window.least - rest, top.factor), QuotientBelow(window.most, top.factor)});
    if (choices.empty() || digits.empty()) return !choices.empty();
    if (choices.most - choices.least >= kMostChoices) {
      // One digit stands for the two largest, with all their sums and perhaps more.
      Digit& next = digits.back();
      const int64_t common = std::gcd(top.factor, next.factor);
      next = {common, top.factor / common * top.most + next.factor / common * next.most};
      return MayLieIn(digits, window, tries_left);
    }
    for (int64_t choice = choices.least; choice <= choices.most; ++choice) {
      const int64_t taken = choice * top.factor;
      if (MayLieIn(digits, {window.least - taken, window.most - taken}, tries_left)) return true;
    }
    return false;
  }

  int64_t start_ = 0;
  Digits digits_;
};

// Empty unless one pattern with the same factors covers them all.
std::optional<AccessPattern> HullOf(std::span<const AccessPattern> patterns) {
  AccessPattern hull = patterns.front();
  for (const AccessPattern& pattern : patterns) {
    const std::optional<Linear> address = hull.address.Or(pattern.address);
    if (!address) return std::nullopt;
    hull = {*address, hull.threads | pattern.threads, std::max(hull.bytes, pattern.bytes)};
  }
  return hull;
}

}  // namespace

bool MayShareBytes(const AccessPattern& a, const AccessPattern& b) {
  const Interval window{1 - int64_t{a.bytes}, int64_t{b.bytes} - 1};  // of a's address less b's
  Sum offsets;
  offsets.AddOffsets(a.address, 1);
  offsets.AddOffsets(b.address, -1);
  const auto terms = a.address.Terms(a.threads);
  // With other factors, it is not asked whether the two are one thread.
  if (!a.address.HasFactorsOf(b.address)) {
    for (const auto [axis, index, factor] : terms)
      offsets.Add(factor, a.threads.RangeOf(axis, index));
    for (const auto [axis, index, factor] : b.address.Terms(b.threads))
      offsets.Add(-factor, b.threads.RangeOf(axis, index));
    return offsets.MayLieIn(window);
  }
  const auto distances = [&](const Term& term) {
    return a.threads.RangeOf(term.axis, term.index) +
           b.threads.RangeOf(term.axis, term.index).Times(-1);
  };
  // Two threads differ in at least one index, upwards or downwards.
  for (const Term& differing : terms) {
    for (const Interval side : {Interval{1, INT64_MAX}, Interval{INT64_MIN, -1}}) {
      if (!distances(differing).Meets(side)) continue;
      Sum sum = offsets;
      for (const Term& term : terms)
        sum.Add(term.factor, &term == &differing ? distances(term).Within(side) : distances(term));
      if (sum.MayLieIn(window)) return true;
    }
  }
  return false;
}

bool KeepApart(std::span<const AccessPattern> patterns) {
  if (patterns.empty()) return true;
  // Mostly all stay in the thread's own element or row, which spares comparing each pair.
  if (const auto hull = HullOf(patterns); hull && !MayShareBytes(*hull, *hull)) return true;
  for (size_t i = 0; i < patterns.size(); ++i) {
    for (const AccessPattern& other : patterns.first(i + 1)) {
      if ((patterns[i].writes || other.writes) && MayShareBytes(patterns[i], other)) return false;
    }
  }
  return true;
}

}  // namespace cudacheck::engine::ownership
