// Tells the user how far a slow kernel is.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "analyzer/device_events.h"
#include "analyzer/finding.h"

namespace cudacheck::cpu {

using Clock = std::chrono::steady_clock;

std::string DescribeProgress(std::string_view kernel, double seconds, uint64_t finished,
                             uint64_t blocks);

// Thread-safe. The first note comes after two seconds, and each next one after twice as long.
class Progress {
 public:
  Progress(FindingSink& sink, const Launch& launch) : sink_(sink), launch_(launch) {}

  // Gives the time since the launch began.
  Clock::duration Update(uint64_t newly_finished);

 private:
  FindingSink& sink_;
  const Launch launch_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<uint64_t> finished_ = 0;
  std::atomic<int64_t> next_note_seconds_ = 2;
};

}  // namespace cudacheck::cpu
