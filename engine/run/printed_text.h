// A launch's printf output, put in the order of its blocks whichever worker ran them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <string>

#include "base/mutex.h"

namespace cudacheck::engine {

// Thread-safe.
class PrintedText {
 public:
  // Takes the text and leaves it empty.
  void Take(uint64_t block, std::string& text) {
    if (text.empty()) return;
    const MutexLock lock(mutex_);
    bytes_ += text.size();
    blocks_[block] += text;
    text.clear();
    if (bytes_ > kMostHeldBytes) Print();
  }

  void Flush() {
    const MutexLock lock(mutex_);
    Print();
  }

 private:
  static constexpr size_t kMostHeldBytes = 4 << 20;

  void Print() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (bytes_ == 0) return;
    for (const auto& [block, text] : blocks_) std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
    blocks_.clear();
    bytes_ = 0;
  }

  Mutex mutex_;
  std::map<uint64_t, std::string> blocks_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace cudacheck::engine
