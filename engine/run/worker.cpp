#include "engine/run/worker.h"

#include <algorithm>
#include <new>
#include <thread>
#include <utility>

#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

using namespace std::chrono_literals;

constexpr auto kWorthHelp = 40us;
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
  standing_ = {};
  // Neighbouring blocks share cache lines, so they go to one worker; but a block that another
  // waits for must not lie unstarted in a batch.
  batch_ = launch.code.polls ? 1 : std::clamp<uint64_t>(launch.blocks / (32 * workers), 1, 64);
  Prepare();
  launch.stalls.Join();
  while (!launch.stopped() && (!running_.empty() || Admit())) {
    const uint64_t epoch = launch.stalls.epoch();
    if (launch.code.calls_runtime) launch.services.heap.PassSafePoint();
    const Block::Status status = RunRound();
    if (status != Block::Status::kFinished || next_ == end_ || call_for_help_) CheckTime();
    if (status == Block::Status::kStuck) {
      stuck_rounds_ = std::exchange(stuck_epoch_, epoch) == epoch ? stuck_rounds_ + 1 : 0;
      OnStuck();
      continue;
    }
    launch.stalls.Resume(standing_);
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
  while (!running_.empty()) {
    spare_.push_back(std::move(running_.back()));
    running_.pop_back();
  }
  spare_.resize(std::min<size_t>(spare_.size(), launch.cooperative ? spare_.size() : 4));
} catch (const std::bad_alloc&) {
  DieOfExhaustedMemory();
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

// Gives the status of the block that got on best.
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

// The blocks wait in a way that changes their state, so nothing can be proved about them.
void Worker::OnPolling() {
  if (launch_->cooperative || elapsed_ - last_finish_ > kPollingPatience * running_.size()) {
    AdmitMore();
    last_finish_ = elapsed_;
  }
}

void Worker::OnStuck() {
  if (launch_->cooperative && AdmitMore()) return;
  // A block's verdict is two rounds old, so it counts only once those lie in this epoch.
  if (!launch_->stalls.Stall(standing_, stuck_rounds_ > 2 ? stuck_epoch_ : 0)) {
    std::this_thread::yield();
    return;
  }
  if (AdmitMore()) return launch_->stalls.Resume(standing_);
  if (launch_->polls_host_memory && elapsed_ - last_progress_ < kHostPatience) {
    launch_->services.waits_for_host = true;
    std::this_thread::sleep_for(100us);
    return;
  }
  running_.front()->ReportDeadlock();
  launch_->Stop();
}

}  // namespace cudacheck::engine
