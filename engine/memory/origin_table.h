// The loads where undefined values began, numbered so that a shadow needs two bytes for one.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "base/mutex.h"
#include "operations/device_events.h"

namespace cudacheck::engine {

// What travels with an undefined value.
struct alignas(2) Taint {
  // The highest origins are not in the table. They number the shuffles of the running block that
  // have read from an absent lane (see BlockFaults).
  static constexpr uint16_t kShuffles = 256, kFirstShuffle = (1 << 15) - kShuffles;

  uint16_t origin : 15 = 0;   // 0 is none
  uint16_t computed : 1 = 0;  // else it was only moved

  Taint Computed() const { return {.origin = origin, .computed = 1}; }
  bool from_shuffle() const { return origin >= kFirstShuffle; }
  explicit operator bool() const { return origin != 0; }
  bool operator==(const Taint&) const = default;
};

// Thread-safe.
class OriginTable {
 public:
  // Numbers a new origin; 0 if the table is full.
  uint16_t Add();
  void Describe(uint16_t number, UndefinedOrigin origin);
  // The mistake behind this origin has been reported, so its values count as defined.
  void Explain(uint16_t number);
  // Empty once it is explained.
  std::optional<UndefinedOrigin> Unexplained(uint16_t number) const;

 private:
  mutable Mutex mutex_;
  std::deque<std::optional<UndefinedOrigin>> origins_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::engine
