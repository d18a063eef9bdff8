// A launch's printf output, put in the order of its blocks whichever worker ran them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>

namespace cudacheck::engine {

// Thread-safe.
class PrintedText {
 public:
  // Takes the text and leaves it empty.
  void Take(uint64_t block, std::string& text) {
    if (text.empty()) return;
    const std::lock_guard lock(mutex_);
    bytes_ += text.size();
    blocks_[block] += text;
    text.clear();
    if (bytes_ > kMostHeldBytes) Flush();
  }

  // The workers are done, or the lock is held.
  void Flush() {
    if (bytes_ == 0) return;
    for (const auto& [block, text] : blocks_) std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
    blocks_.clear();
    bytes_ = 0;
  }

 private:
  static constexpr size_t kMostHeldBytes = 4 << 20;

  std::mutex mutex_;
  std::map<uint64_t, std::string> blocks_;
  size_t bytes_ = 0;
};

}  // namespace cudacheck::engine
