// The latest timeline events beyond those that a process writes out. A race late in a long run
// still gets its picture from them.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "analyzer/finding.h"

namespace cudacheck::report {

class EventBacklog {
 public:
  struct Entry {
    uint64_t number = 0;  // among all events of the process, from 1
    TimelineEvent event;
    bool taken = false;
  };

  void Add(uint64_t number, const TimelineEvent& event);

  // The events of this work and their neighbours, as far as they are still here. None is given
  // twice.
  std::vector<Entry> TakeAround(std::span<const uint64_t> work);

 private:
  std::deque<Entry> entries_;
  size_t taken_ = 0;
};

}  // namespace cudacheck::report
