#include "engine/run/worker_pool.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <vector>

#include "base/mutex.h"
#include "base/own_threads.h"
#include "base/usable_cores.h"
#include "engine/run/launch_state.h"
#include "engine/settings.h"

namespace cudacheck::engine {

constexpr uint32_t kMostThreads = 1024;

class WorkerPool::Helpers {
 public:
  explicit Helpers(uint32_t workers) : workers_(workers) {
    // A limit on processes may refuse some; the launch then runs on fewer.
    while (threads_.size() + 1 < workers) {
      const auto thread = TryStartThread(kWorkerThreadName, StackSize::kSmall, [this] { Serve(); });
      if (!thread) break;
      threads_.push_back(*thread);
    }
  }

  ~Helpers() {
    mutex_.lock();
    closing_ = true;
    mutex_.unlock();
    offered_.notify_all();
    for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
  }

  void Offer(LaunchState& launch) {
    const MutexLock lock(mutex_);
    launch_ = &launch;
    ++offers_;
    offered_.notify_all();
  }

  // Waits for the helpers that have joined the launch. One that has not woken by now stays out.
  void Withdraw() {
    const MutexLock lock(mutex_);
    launch_ = nullptr;
    while (busy_ != 0) idle_.wait(mutex_);
  }

 private:
  void Serve() {
    Worker worker;
    uint64_t served = 0;
    const MutexLock lock(mutex_);
    while (true) {
      while (!closing_ && (launch_ == nullptr || offers_ == served)) offered_.wait(mutex_);
      if (closing_) return;
      LaunchState& launch = *launch_;
      served = offers_;
      ++busy_;
      mutex_.unlock();
      worker.Run(launch, workers_, nullptr);
      mutex_.lock();
      if (--busy_ == 0) idle_.notify_one();
    }
  }

  const uint32_t workers_;
  std::vector<pthread_t> threads_;
  Mutex mutex_;
  ConditionVariable offered_, idle_;
  LaunchState* launch_ ABSL_GUARDED_BY(mutex_) = nullptr;
  uint64_t offers_ ABSL_GUARDED_BY(mutex_) = 0;
  uint32_t busy_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

WorkerPool::WorkerPool(uint32_t threads)
    : threads_(std::min(threads != 0 ? threads : UsableCores(), kMostThreads)) {}

WorkerPool::~WorkerPool() {
  // After a fork the helpers' threads do not exist here, so they cannot be joined.
  if (owner_ != getpid()) static_cast<void>(helpers_.release());
}

void WorkerPool::Run(LaunchState& launch) {
  // The program may have changed the rounding, or be built with -ffast-math. Helpers inherit this.
  femode_t program_mode;
  fegetmode(&program_mode);
  fesetmode(FE_DFL_MODE);

  bool offered = false;
  own_.Run(launch, threads_, [&] {
    const BlockSchedule& schedule = launch.schedule;
    const bool has_work =
        schedule.HasInOrder(launch.last_turn()) || schedule.HasAhead() || !launch.parking.empty();
    // How often a thread polls depends on what runs beside it, and a sample's cost must not.
    if (threads_ == 1 || !has_work || (schedule.is_limited() && launch.code.polls)) return;
    if (const pid_t self = getpid(); std::exchange(owner_, self) != self) {
      static_cast<void>(helpers_.release());  // their threads stayed in the parent
      helpers_ = std::make_unique<Helpers>(threads_);
    }
    helpers_->Offer(launch);
    offered = true;
  });
  if (offered) helpers_->Withdraw();
  fesetmode(&program_mode);
}

}  // namespace cudacheck::engine
