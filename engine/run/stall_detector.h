// Tells when every worker has only blocks that wait for each other.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace cudacheck::engine {

// Whoever may have changed memory starts a new epoch before it stalls or leaves. A worker that
// finds its blocks stuck during a whole epoch confirms it. Thread-safe.
class StallDetector {
 public:
  // One worker's standing.
  struct Member {
    bool stalled = false;
    uint64_t confirmed = 0;
  };

  uint64_t epoch() const { return epoch_.load(); }

  void Join() { Change(+1); }
  void Leave() { Change(-1); }
  void Resume(Member& member) {
    if (member.stalled) Change(0);
    member.stalled = false;
  }

  // The member's blocks have been stuck since `since`. True if all workers say so.
  bool Stall(Member& member, uint64_t since) {
    if (!member.stalled) Change(0);
    member.stalled = true;
    const std::lock_guard lock(mutex_);
    if (since != epoch_) return false;
    if (member.confirmed != since) ++confirmations_;
    member.confirmed = since;
    return confirmations_ == members_;
  }

 private:
  void Change(int members) {
    const std::lock_guard lock(mutex_);
    members_ += members;
    confirmations_ = 0;
    ++epoch_;
  }

  std::mutex mutex_;
  std::atomic<uint64_t> epoch_ = 1;
  int members_ = 0, confirmations_ = 0;
};

}  // namespace cudacheck::engine
