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

std::string DescribeProgress(std::string_view kernel, double seconds, uint64_t finished,
                             uint64_t blocks);

// Thread-safe. Each note doubles `next_note_seconds`, which all launches of a kernel share: one is
// told of only when it has run twice as long as any that was told of before.
class Progress {
 public:
  Progress(GapSink& sink, const Launch& launch, std::atomic<int64_t>& next_note_seconds)
      : sink_(sink), launch_(launch), next_note_seconds_(next_note_seconds) {}

  // Gives the time since the launch began.
  Clock::duration Update(uint64_t newly_finished);

 private:
  GapSink& sink_;
  const Launch launch_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<uint64_t> finished_ = 0;
  std::atomic<int64_t>& next_note_seconds_;
};

}  // namespace cudacheck::engine
