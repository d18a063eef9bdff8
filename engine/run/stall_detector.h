// Tells when every worker has only blocks that wait for each other.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/assertion.h"
#include "base/mutex.h"

namespace cudacheck::engine {

// A worker that may have changed memory begins a new generation before it stalls or leaves, and one
// that has stalled does so before it takes on another block. All are stalled once each has found
// its blocks stuck throughout the same generation. Thread-safe.
class StallDetector {
 public:
  struct Member {
    bool stalled = false;
    uint64_t confirmed = 0;  // the last generation in which it was stuck
  };

  uint64_t generation() const { return generation_.load(); }
  uint64_t members() const { return members_.load(); }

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
    const MutexLock lock(mutex_);
    if (since != generation_) return false;
    if (member.confirmed != since) ++confirmations_;
    member.confirmed = since;
    CHECK(confirmations_ <= members_);
    return confirmations_ == members_;
  }

 private:
  void Change(int members) {
    const MutexLock lock(mutex_);
    members_ += members;
    confirmations_ = 0;
    ++generation_;
  }

  Mutex mutex_;
  std::atomic<uint64_t> generation_ = 1;
  std::atomic<int> members_ = 0;  // it changes only under the lock
  int confirmations_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace cudacheck::engine
