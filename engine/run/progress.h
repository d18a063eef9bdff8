// Tells the user how far a slow kernel is.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "operations/device_events.h"
#include "operations/gap.h"

namespace cudacheck::engine {

using Clock = std::chrono::steady_clock;

// How often the sink is told what the device is busy with.
inline constexpr std::chrono::milliseconds kBeat(500);

std::string DescribeSeconds(double seconds);
// What follows the kernel's name in a note.
std::string DescribeProgress(double seconds, uint64_t finished, uint64_t blocks);

// All launches of a kernel share `next_note_seconds`, and each note doubles it. So a kernel that is
// launched in a loop gets a new note only when a launch has run twice as long. Thread-safe.
class Progress {
 public:
  Progress(GapSink& sink, const Launch& launch, std::atomic<int64_t>& next_note_seconds)
      : sink_(sink), launch_(launch), next_note_seconds_(next_note_seconds) {}

  void Update(uint64_t newly_finished);
  Clock::duration elapsed() const { return Clock::now() - start_; }
  uint64_t finished() const { return finished_.load(std::memory_order_relaxed); }

 private:
  GapSink& sink_;
  const Launch launch_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<uint64_t> finished_ = 0;
  std::atomic<Clock::duration> next_beat_{kBeat};
  std::atomic<int64_t>& next_note_seconds_;
};

}  // namespace cudacheck::engine
