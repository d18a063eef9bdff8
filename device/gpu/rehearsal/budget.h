// Shares the time for rehearsals out among a run's launches.
//
// Work is charged at fixed prices, measured on a server, and not by the clock. So the same blocks
// of the same launches are rehearsed on any machine and under any load. Only the waits for a stream
// are timed, and they have an allowance of their own.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace cudacheck::gpu {

// The caller serialises calls.
class RehearsalBudget {
 public:
  using Time = std::chrono::nanoseconds;

  struct Share {
    uint64_t ops = 0, pages = 0;
  };

  explicit RehearsalBudget(Time whole) : whole_(whole), left_(whole), waiting_left_(whole / 2) {}

  // The first launch of the user's kernel from a place gets a part of what is left, so that the
  // last kernel of a program gets some too. Other launches only use up the first half.
  // `new_statements` are those that have yet to be decoded. No ops mean no rehearsal.
  Share ShareOf(bool comes_first, uint64_t new_statements) const {
    const Time available = comes_first ? left_ : left_ - whole_ / 2;
    const Time share = (available - 2 * kStatement * static_cast<int64_t>(new_statements)) /
                       (comes_first ? 4 : 16);
    if (share < kSmallestShare) return {};
    return {static_cast<uint64_t>(share / 2 / kOp), static_cast<uint64_t>(share / 2 / kPage)};
  }

  void Charge(Share used, uint64_t new_statements) {
    left_ -= kLaunch + kOp * used.ops + kPage * used.pages + kStatement * new_statements;
  }

  // A wait for earlier kernels is mostly one that the program would make later, so the allowance
  // grows as the run goes on.
  Time LongestWait() const {
    constexpr int kOfRunTime = 50;
    const Time earned = (std::chrono::steady_clock::now() - start_) / kOfRunTime;
    return std::clamp((waiting_left_ + earned) / 2, Time(0), whole_);
  }
  void ChargeWait(Time waited) { waiting_left_ -= waited; }

 private:
  static constexpr Time kOp{20}, kPage{15'000}, kStatement{3'000}, kLaunch{100'000};
  static constexpr Time kSmallestShare{500'000};

  const Time whole_;
  Time left_, waiting_left_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace cudacheck::gpu
