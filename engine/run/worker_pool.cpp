#include "engine/run/worker_pool.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <vector>

#include "base/own_threads.h"
#include "base/usable_cores.h"
#include "engine/run/launch_state.h"
#include "engine/run/spin_lock.h"
#include "engine/settings.h"

namespace cudacheck::engine {
namespace {

constexpr uint32_t kMostThreads = 1024;

// Gives the new value. Launches tend to follow each other closely, and waking a core can take as
// long as one of them. So it stays awake for a moment first.
uint32_t AwaitChange(const std::atomic<uint32_t>& word, uint32_t old) {
  constexpr std::chrono::microseconds kAwake(200);
  const Clock::time_point bedtime = Clock::now() + kAwake;
  SpinUntil([&] { return word != old || Clock::now() > bedtime; });
  word.wait(old);
  return word;
}

}  // namespace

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
    is_closing_ = true;
    Announce();
    for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
  }

  void Offer(LaunchState& launch) {
    launch_ = &launch;
    gate_ = kOpen;
    Announce();
  }

  // Waits for the helpers that have joined the launch. One that has not woken by now stays out.
  void Withdraw() {
    for (uint32_t inside = gate_ -= kOpen; inside != 0;) inside = AwaitChange(gate_, inside);
  }

 private:
  static constexpr uint32_t kOpen = 1u << 31;

  void Announce() {
    ++offers_;
    offers_.notify_all();
  }

  bool TryToJoin() {
    for (uint32_t gate = gate_; (gate & kOpen) != 0;) {
      if (gate_.compare_exchange_weak(gate, gate + 1)) return true;
    }
    return false;
  }

  void Serve() {
    Worker worker;
    for (uint32_t seen = 0; seen = AwaitChange(offers_, seen), !is_closing_;) {
      if (!TryToJoin()) continue;
      worker.Run(*launch_, workers_, nullptr);
      if (--gate_ == 0) gate_.notify_one();
    }
  }

  const uint32_t workers_;
  std::vector<pthread_t> threads_;
  LaunchState* launch_ = nullptr;   // it changes only while the gate is 0
  std::atomic<uint32_t> gate_ = 0;  // kOpen while helpers may join, plus those that are inside
  std::atomic<uint32_t> offers_ = 0;
  std::atomic<bool> is_closing_ = false;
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
