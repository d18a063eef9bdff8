// Never built. scripts/lint requires an error from Clang's lock analysis for each marked line.
#include "base/mutex.h"

namespace cudacheck {

class Counter {
 public:
  void Add() {
    const MutexLock lock(mutex_);
    AddLocked();
  }
  int Read() const { return count_; }    // Wrong: the field is guarded.
  void AddUnlocked() { AddLocked(); }    // Wrong: the function needs the lock.
  void LockForGood() { mutex_.lock(); }  // Wrong: the lock is still held at the end.

 private:
  void AddLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { ++count_; }

  Mutex mutex_;
  int count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace cudacheck
