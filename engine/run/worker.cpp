#include "engine/run/worker.h"

#include <algorithm>
#include <new>
#include <thread>
#include <utility>

#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

using namespace std::chrono_literals;

// A worker claims its share of the blocks in about this many batches, so that the load evens out.
constexpr uint64_t kBatchesEach = 32, kLargestBatch = 64;
constexpr uint64_t kKeptBlocks = 4;  // for the next launch

constexpr auto kWorthHelp = 40us;  // a shorter launch is over before helpers have woken
constexpr auto kPollingPatience = 20ms;
// The host may be about to set a flag, so a kernel that polls its memory gets this long.
constexpr auto kHostPatience = 10s;

}  // namespace

void Worker::Prepare() {
  const size_t rows = launch_->code.scratch_bytes / sizeof(Row<uint32_t>);
  if (scratch_.size() < rows) scratch_.resize(rows);
  if (std::exchange(block_size_, launch_->config.block) == launch_->config.block) return;
  thread_registers_.resize(launch_->warps_per_block);
  for (uint32_t thread = 0; thread < launch_->warps_per_block * kLanes; ++thread) {
    ThreadRegisters& registers = thread_registers_[thread / kLanes];
    const Dim3 position = Unflatten(thread, block_size_);
    registers.index[0][thread % kLanes] = position.x;
    registers.index[1][thread % kLanes] = position.y;
    registers.index[2][thread % kLanes] = position.z;
    registers.warp[thread % kLanes] = thread / kLanes;
  }
}

void Worker::Run(LaunchState& launch, uint32_t workers, std::function<void()> call_for_help) try {
  launch_ = &launch;
  call_for_help_ = std::move(call_for_help);
  next_ = end_ = finished_ = 0;
  elapsed_ = last_finish_ = last_progress_ = {};
  stall_state_ = {};
  // Neighbouring blocks share cache lines, so they go to one worker.
  batch_ = launch.code.polls
               ? 1
               : std::clamp<uint64_t>(launch.blocks / (kBatchesEach * workers), 1, kLargestBatch);
  Prepare();
  launch.stalls.Join();
  while (!launch.stopped() && (!running_.empty() || Admit())) {
    const uint64_t generation = launch.stalls.generation();
    if (launch.code.calls_runtime) launch.services.heap.PassSafePoint();
    const Block::Status status = RunRound();
    if (status != Block::Status::kFinished || next_ == end_ || call_for_help_) CheckTime();
    if (status == Block::Status::kStuck) {
      stuck_rounds_ =
          std::exchange(stuck_generation_, generation) == generation ? stuck_rounds_ + 1 : 0;
      OnStuck();
      continue;
    }
    launch.stalls.Resume(stall_state_);
    last_progress_ = elapsed_;
    if (launch.services.waits_for_host.load(std::memory_order_relaxed)) {
      launch.services.waits_for_host = false;
    }
    if (status == Block::Status::kFinished) last_finish_ = elapsed_;
    if (status == Block::Status::kPolling) OnPolling();
  }
  reductions.Flush();
  if (launch.code.calls_runtime) launch.services.heap.Leave();
  launch.stalls.Leave();
  running_.clear();  // of a launch that was stopped
  if (!launch.cooperative && spare_.size() > kKeptBlocks) spare_.resize(kKeptBlocks);
} catch (const std::bad_alloc&) {
  launch.memory.on_exhaustion();
}

bool Worker::Admit() {
  if (next_ == end_) {
    next_ = std::min(launch_->next_block.fetch_add(batch_), launch_->blocks);
    end_ = std::min(next_ + batch_, launch_->blocks);
    if (next_ == end_) return false;
  }
  if (next_ > launch_->last_block()) return false;
  if (spare_.empty()) spare_.push_back(std::make_unique<Block>());
  if (!running_.empty()) ++launch_->extra_blocks;
  running_.push_back(std::move(spare_.back()));
  spare_.pop_back();
  running_.back()->Start(*this, next_++);
  return true;
}

bool Worker::AdmitMore() {
  const size_t before = running_.size();
  while (running_.size() < 2 * before &&
         (launch_->cooperative || launch_->extra_blocks < launch_->resident_blocks) && Admit()) {
  }
  return running_.size() > before;
}

// Gives each running block a turn, and returns the status of the one that got furthest.
Block::Status Worker::RunRound() {
  Block::Status best = Block::Status::kStuck;
  for (auto& block : running_) {
    const Block::Status status = block->Run();
    best = std::min(best, status);
    launch_->printed.Take(block->index(), block->output);
    if (status != Block::Status::kFinished) continue;
    ++finished_;
    spare_.push_back(std::move(block));
  }
  const size_t before = running_.size();
  std::erase(running_, nullptr);
  if (const size_t fewer = before - std::max<size_t>(running_.size(), 1)) {
    launch_->extra_blocks -= fewer;
  }
  return best;
}

void Worker::CheckTime() {
  elapsed_ = launch_->progress.Update(std::exchange(finished_, 0));
  launch_->faults.ReportIfOverdue();
  if (call_for_help_ && elapsed_ > kWorthHelp) std::exchange(call_for_help_, nullptr)();
}

// A polling loop that counts its turns never repeats a state, so it never shows as stuck. If no
// block has finished for a while, it may be waiting for one that has not started.
void Worker::OnPolling() {
  if (launch_->cooperative || elapsed_ - last_finish_ > kPollingPatience * running_.size()) {
    AdmitMore();
    last_finish_ = elapsed_;
  }
}

void Worker::OnStuck() {
  if (launch_->cooperative && AdmitMore()) return;
  // A block takes two rounds to show as stuck. Both must lie in this generation, or another worker
  // may have changed what it polls since it last looked.
  if (!launch_->stalls.Stall(stall_state_, stuck_rounds_ > 2 ? stuck_generation_ : 0)) {
    std::this_thread::yield();
    return;
  }
  if (AdmitMore()) return launch_->stalls.Resume(stall_state_);
  if (launch_->polls_host_memory && elapsed_ - last_progress_ < kHostPatience) {
    launch_->services.waits_for_host = true;
    std::this_thread::sleep_for(100us);
    return;
  }
  running_.front()->ReportDeadlock();
  launch_->Stop();
}

}  // namespace cudacheck::engine
