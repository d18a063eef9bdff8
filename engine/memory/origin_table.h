// The loads where undefined values began, numbered so that a shadow needs two bytes for one.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "operations/device_events.h"

namespace cudacheck::engine {

// What travels with an undefined value.
struct alignas(2) Taint {
  // From here on an origin is no load in the table, but a shuffle that the block at hand knows.
  static constexpr uint16_t kShuffles = 256, kFirstShuffle = (1 << 15) - kShuffles;

  uint16_t origin : 15 = 0;   // 0 is none
  uint16_t computed : 1 = 0;  // else it was only moved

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
  mutable std::mutex mutex_;
  std::deque<std::optional<UndefinedOrigin>> origins_;
};

}  // namespace cudacheck::engine
