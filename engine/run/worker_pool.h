// The threads that help the launching one.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>

#include "engine/run/worker.h"

namespace cudacheck::engine {

// Helpers start when a launch first takes long enough to need them, so a short launch costs no
// system call. They block all asynchronous signals. A forked child gets helpers of its own.
class WorkerPool {
 public:
  // 0 threads are as many as the process has cores.
  explicit WorkerPool(uint32_t threads);
  ~WorkerPool();

  void Run(LaunchState& launch);

 private:
  class Helpers;

  uint32_t threads_;
  Worker own_;
  std::unique_ptr<Helpers> helpers_;
  pid_t owner_ = 0;
};

}  // namespace cudacheck::engine
