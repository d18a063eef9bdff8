// The scheduling of blocks: one host thread's part in a launch.
//
// The model. Workers claim blocks from the launch's BlockSchedule, and normally run each to its end
// before the next. A block that waits for another thread comes back as polling or stuck. The worker
// then admits more blocks, up to what a GPU could hold, and gives them turns, because the one that
// is waited for may not have started. If no more can be admitted, and all blocks are stuck or one
// has polled for long, only the host or later work can help: the launch is parked. Patience is
// counted in ops, never by the clock. The blocks of a cluster are claimed, run and parked as one.
//
// Invariants. A block belongs to one worker at a time, so its shared memory, barriers and warps
// need no lock. A kernel that may wait for other blocks claims them one at a time, so no block that
// is waited for lies unstarted in another worker's batch.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/run/cluster.h"
#include "engine/run/deferred_reductions.h"
#include "engine/run/progress.h"
#include "engine/run/stall_detector.h"

namespace cudacheck::engine {

class Worker {
 public:
  // `call_for_help`, if set, is called once when the launch turns out to take a while.
  void Run(LaunchState& launch, uint32_t workers, std::function<void()> call_for_help);

  LaunchState& launch() const { return *launch_; }
  uint32_t workers() const { return workers_; }  // that may take part in it
  const std::vector<ThreadRegisters>& thread_registers() const { return thread_registers_; }
  const Row<uint32_t>* scratch() const { return scratch_.data(); }
  // A warp has run a time slice of so many ops.
  void NoteSlice(uint64_t ops) {
    effort_ += ops + kOpsPerSlice;
    if (call_for_help_) CallForHelpIfDue();
  }
  // A warp has taken a lock for which it had to wait.
  void NoteContendedLock() { has_won_lock_ = true; }

  DeferredReductions reductions;

 private:
  static constexpr uint64_t kOpsPerSlice = 256;  // what ending one costs

  void Prepare();
  bool HasRoom() const;
  bool CanAdmit() const;
  uint64_t NextBatchSize();
  std::optional<uint64_t> ClaimTurn();
  bool Admit();
  bool AdmitMore();
  Block::Status Rehearse(Cluster& cluster);
  Block::Status RunRound();
  void OnFinished(const Cluster& cluster, bool is_ahead);
  void OnPolling();
  void OnStuck();
  void CheckTime();
  void CallForHelpIfDue();

  LaunchState* launch_ = nullptr;
  uint32_t workers_ = 1;
  std::function<void()> call_for_help_;
  uint64_t next_ = 0, end_ = 0, batch_ = 1;  // the turns that it has claimed
  std::chrono::steady_clock::time_point batch_start_;
  uint64_t finished_ = 0;        // blocks of which Progress has not been told
  Cost spent_ = 0;               // of which the launch has not been told
  std::vector<uint64_t> ahead_;  // the turns that it runs ahead of their order
  // The ops run since a block began to poll, and how many of the launch's had finished by then.
  uint64_t effort_ = 0;
  std::optional<uint64_t> polling_since_;
  bool has_won_lock_ = false;  // since its last pause, and in a block that still runs
  StallDetector::Member stall_state_;
  uint64_t stuck_generation_ = 0;
  uint32_t stuck_rounds_ = 0;
  std::vector<std::unique_ptr<Cluster>> running_, spare_;
  Dim3 block_size_{0, 0, 0};
  std::vector<ThreadRegisters> thread_registers_;
  std::vector<Row<uint32_t>> scratch_;
};

}  // namespace cudacheck::engine
