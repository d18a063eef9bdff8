#include "engine/run/worker_pool.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <vector>

#include "engine/run/launch_state.h"
#include "engine/run/usable_cores.h"

namespace cudacheck::engine {

class WorkerPool::Helpers {
 public:
  explicit Helpers(uint32_t workers) : workers_(workers) {
    sigset_t asynchronous, before;
    sigfillset(&asynchronous);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP}) {
      sigdelset(&asynchronous, fault);
    }
    pthread_sigmask(SIG_SETMASK, &asynchronous, &before);
    // A limit on processes may refuse some; the launch then runs on fewer.
    for (pthread_t thread;
         threads_.size() + 1 < workers && pthread_create(&thread, nullptr, Main, this) == 0;) {
      pthread_setname_np(thread, "cudacheck-cpu");
      threads_.push_back(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  ~Helpers() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    offered_.notify_all();
    for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
  }

  void Offer(LaunchState& launch) {
    {
      const std::lock_guard lock(mutex_);
      launch_ = &launch;
    }
    offered_.notify_all();
  }

  // A helper that has not woken by now stays out.
  void Withdraw() {
    std::unique_lock lock(mutex_);
    launch_ = nullptr;
    idle_.wait(lock, [&] { return busy_ == 0; });
  }

 private:
  static void* Main(void* self) {
    static_cast<Helpers*>(self)->Serve();
    return nullptr;
  }

  void Serve() {
    Worker worker;
    uint64_t served = 0;
    std::unique_lock lock(mutex_);
    while (true) {
      offered_.wait(lock,
                    [&] { return closing_ || (launch_ != nullptr && launch_->serial != served); });
      if (closing_) return;
      LaunchState& launch = *launch_;
      served = launch.serial;
      ++busy_;
      lock.unlock();
      worker.Run(launch, workers_, nullptr);
      lock.lock();
      if (--busy_ == 0) idle_.notify_one();
    }
  }

  const uint32_t workers_;
  std::vector<pthread_t> threads_;
  std::mutex mutex_;
  std::condition_variable offered_, idle_;
  LaunchState* launch_ = nullptr;
  uint32_t busy_ = 0;
  bool closing_ = false;
};

WorkerPool::WorkerPool(uint32_t threads)
    : threads_(std::min(threads != 0 ? threads : UsableCores(), 1024u)) {}

WorkerPool::~WorkerPool() {
  if (owner_ != getpid()) static_cast<void>(helpers_.release());
}

void WorkerPool::Run(LaunchState& launch) {
  // The program may have changed the rounding, or be built with -ffast-math. Helpers inherit this.
  femode_t program_mode;
  fegetmode(&program_mode);
  fesetmode(FE_DFL_MODE);

  bool offered = false;
  own_.Run(launch, threads_, [&] {
    if (threads_ == 1 || launch.next_block >= launch.blocks) return;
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
