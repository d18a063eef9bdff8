// One host thread's part in a launch: it takes blocks and runs them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "engine/run/block.h"
#include "engine/run/deferred_reductions.h"
#include "engine/run/progress.h"
#include "engine/run/stall_detector.h"

namespace cudacheck::engine {

// A worker runs one block after the other. It takes more at once only when those that it has wait
// for blocks that have not started.
class Worker {
 public:
  // `call_for_help`, if set, is called once when the launch turns out to take a while.
  void Run(LaunchState& launch, uint32_t workers, std::function<void()> call_for_help);

  LaunchState& launch() const { return *launch_; }
  const std::vector<ThreadRegisters>& thread_registers() const { return thread_registers_; }
  const Row<uint32_t>* scratch() const { return scratch_.data(); }

  DeferredReductions reductions;

 private:
  void Prepare();
  bool Admit();
  bool AdmitMore();
  Block::Status RunRound();
  void OnPolling();
  void OnStuck();
  void CheckTime();

  LaunchState* launch_ = nullptr;
  std::function<void()> call_for_help_;
  uint64_t next_ = 0, end_ = 0, batch_ = 1;  // the blocks that it has claimed
  uint64_t finished_ = 0;                    // and not yet told Progress of
  Clock::duration elapsed_{}, last_finish_{}, last_progress_{};
  StallDetector::Member standing_;
  uint64_t stuck_epoch_ = 0;
  uint32_t stuck_rounds_ = 0;
  std::vector<std::unique_ptr<Block>> running_, spare_;
  Dim3 block_size_{0, 0, 0};
  std::vector<ThreadRegisters> thread_registers_;
  std::vector<Row<uint32_t>> scratch_;
};

}  // namespace cudacheck::engine
