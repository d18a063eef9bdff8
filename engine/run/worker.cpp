#include "engine/run/worker.h"

#include <algorithm>
#include <new>
#include <thread>
#include <utility>

#include "base/allocating_apart.h"
#include "base/exhaustion.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

using namespace std::chrono_literals;

// A worker claims its share of the blocks in no more than about this many batches.
constexpr uint64_t kBatchesEach = 32, kLargestBatch = 64;
constexpr auto kShortBatch = 300us;
constexpr uint64_t kKeptClusters = 4;  // for the next launch

// A shorter launch is over before helpers have woken. One with so many warps is never that short.
constexpr auto kWorthHelp = 40us;
constexpr uint64_t kWarpsWorthHelp = 512;
constexpr Clock::duration kLongestPauseForLock = 10ms;

// The ops for each block after which one that polls is taken to wait for something that is not
// running. A kernel that shows no sign of talking with the host is most likely just slow, and
// parking it would end the watch for a missing synchronisation, so it gets longer.
constexpr uint64_t kPatience = 1 << 22, kPatienceWithoutHost = 64 * kPatience;

}  // namespace

void Worker::Prepare() {
  const size_t rows = launch_->code.scratch_bytes / sizeof(Row<uint32_t>) + kRowsAgainstPrefetch;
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
  const CatchingBadAlloc catching;
  const AllocatingApart apart;
  launch_ = &launch;
  workers_ = workers;
  call_for_help_ = std::move(call_for_help);
  next_ = end_ = finished_ = spent_ = 0;
  ahead_.clear();
  polling_since_.reset();
  stuck_generation_ = 0;
  stall_state_ = {};
  batch_ = 0;
  Prepare();
  launch.stalls.Join();
  for (size_t share = launch.parking.size() / workers; share > 0 && Admit();) --share;
  bool moved = false;
  while (!launch.stopped() && !launch.parking.requested() &&
         (!running_.empty() || (CanAdmit() && Admit()))) {
    if (call_for_help_) CallForHelpIfDue();
    const uint64_t generation = launch.stalls.generation();
    if (launch.code.calls_runtime) launch.heap.PassSafePoint();
    const Block::Status status = RunRound();
    if (status != Block::Status::kFinished || next_ == end_) CheckTime();
    if (status == Block::Status::kStuck) {
      stuck_rounds_ =
          std::exchange(stuck_generation_, generation) == generation ? stuck_rounds_ + 1 : 0;
      OnStuck();
      continue;
    }
    launch.stalls.Resume(stall_state_);
    moved = true;
    if (status == Block::Status::kPolling) OnPolling();
  }
  reductions.Flush();
  if (spent_ != 0) launch.Spend(spent_);
  if (launch.code.calls_runtime) launch.heap.Leave();
  if (moved) launch.parking.NoteMovement();
  if (launch.stopped()) running_.clear();
  if (!running_.empty()) launch.parking.Put(running_);
  launch.stalls.Leave();
  if (!launch.cooperative && spare_.size() > kKeptClusters) spare_.resize(kKeptClusters);
} catch (const std::bad_alloc&) {
  if (!launch.settings.rehearses) launch.memory.on_exhaustion();
  reductions.Flush();
  launch.Stop();
  running_.clear();
}

// Whether the launch stays within what a GPU could hold. A worker's first block is already counted.
bool Worker::HasRoom() const {
  const uint64_t extra = launch_->extra_clusters + !running_.empty();
  return launch_->cooperative || extra == 0 ||
         (extra + launch_->stalls.members()) * launch_->together.Volume() <=
             launch_->resident_blocks;
}

bool Worker::CanAdmit() const {
  if (!launch_->parking.empty()) return true;
  if (launch_->schedule.HasAhead()) return true;
  if (next_ != end_) return next_ <= launch_->last_turn();
  return launch_->schedule.HasInOrder(launch_->last_turn()) && HasRoom();
}

// Neighbouring blocks share cache lines, so they go to one worker. Batches that are soon over grow,
// but shrink again towards the end, so that the load evens out.
uint64_t Worker::NextBatchSize() {
  if (launch_->code.polls || launch_->settings.rehearses) return 1;
  const auto now = std::chrono::steady_clock::now();
  const bool was_short = now - std::exchange(batch_start_, now) < kShortBatch;
  const uint64_t wanted = was_short ? 2 * batch_ : batch_ / 2;
  const uint64_t least = launch_->turns / (kBatchesEach * workers_);
  const uint64_t most = (launch_->turns - end_) / (2 * workers_);
  return batch_ = std::clamp<uint64_t>(std::max(least, std::min(wanted, most)), 1, kLargestBatch);
}

std::optional<uint64_t> Worker::ClaimTurn() {
  BlockSchedule& schedule = launch_->schedule;
  while (schedule.HasAhead()) {
    const std::optional<uint64_t> turn = schedule.ClaimAhead();
    if (!turn) break;
    if (*turn <= launch_->last_turn()) return ahead_.emplace_back(*turn);
    schedule.FinishAhead();
  }
  if (next_ == end_) {
    const BlockSchedule::Batch batch = schedule.Claim(NextBatchSize());
    next_ = batch.next;
    end_ = batch.end;
  }
  if (next_ == end_ || next_ > launch_->last_turn()) return std::nullopt;
  return next_++;
}

bool Worker::Admit() {
  std::unique_ptr<Cluster> cluster = launch_->parking.empty() ? nullptr : launch_->parking.Take();
  if (cluster != nullptr) {
    cluster->Bind(*this);
  } else {
    const std::optional<uint64_t> turn = ClaimTurn();
    if (!turn) return false;
    if (spare_.empty()) spare_.push_back(std::make_unique<Cluster>());
    cluster = std::move(spare_.back());
    spare_.pop_back();
    cluster->Start(*this, *turn);
  }
  if (!running_.empty()) ++launch_->extra_clusters;
  running_.push_back(std::move(cluster));
  return true;
}

bool Worker::AdmitMore() {
  if (!CanAdmit()) return false;
  launch_->stalls.Resume(stall_state_);
  const size_t before = running_.size();
  while (running_.size() < 2 * before && CanAdmit() && Admit()) {
  }
  return running_.size() > before;
}

// Only loops and calls count their ops, so each warp is also charged the whole of the kernel's
// code.
Block::Status Worker::Rehearse(Cluster& cluster) {
  const auto looped = [&] {
    uint64_t ops = 0;
    for (const auto& block : cluster.blocks()) {
      for (const auto& warp : block->warps()) ops += warp->executed();
    }
    return ops;
  };
  const uint64_t before = looped();
  const Block::Status status = cluster.Run();
  for (const auto& block : cluster.blocks()) block->output.clear();
  const uint64_t straight =
      status == Block::Status::kFinished ? launch_->code.entry().ops.size() : kOpsPerSlice;
  launch_->rehearsed_ops +=
      looped() - before + cluster.blocks().size() * launch_->warps_per_block * straight;
  if (launch_->rehearsed_ops >= launch_->limits.rehearsal_ops) launch_->Stop();
  return status;
}

// Gives each running cluster a turn, and returns the status of the one that got furthest.
Block::Status Worker::RunRound() {
  Block::Status best = Block::Status::kStuck;
  for (auto& cluster : running_) {
    if (launch_->settings.rehearses && launch_->stopped()) break;
    const Block::Status status = launch_->settings.rehearses ? Rehearse(*cluster) : cluster->Run();
    best = std::min(best, status);
    const bool is_ahead = std::ranges::find(ahead_, cluster->turn()) != ahead_.end();
    for (const auto& block : cluster->blocks())
      launch_->printed.Take(block->index(), block->output, is_ahead);
    if (status != Block::Status::kFinished) continue;
    OnFinished(*cluster, is_ahead);
    spare_.push_back(std::move(cluster));
  }
  const size_t before = running_.size();
  std::erase(running_, nullptr);
  if (const size_t fewer = before - std::max<size_t>(running_.size(), 1)) {
    launch_->extra_clusters -= fewer;
  }
  return best;
}

void Worker::OnFinished(const Cluster& cluster, bool is_ahead) {
  constexpr Cost kWorthTelling = kMillisecond;
  finished_ += cluster.blocks().size();
  has_won_lock_ = false;
  for (const auto& block : cluster.blocks()) {
    for (const auto& warp : block->warps()) spent_ += launch_->traits.CostOfWarp(warp->executed());
  }
  if (spent_ > kWorthTelling) launch_->Spend(std::exchange(spent_, 0));
  if (!is_ahead) return;
  std::erase(ahead_, cluster.turn());
  // Under an allowance the sampler searches, between its waves.
  if (launch_->schedule.FinishAhead() && !launch_->schedule.is_limited())
    launch_->SearchBelowFaults();
}

void Worker::CheckTime() {
  launch_->progress.Update(std::exchange(finished_, 0));
  if (!launch_->schedule.IsSearching()) launch_->faults.ReportIfOverdue();
}

void Worker::CallForHelpIfDue() {
  if (launch_->blocks * launch_->warps_per_block >= kWarpsWorthHelp ||
      launch_->progress.elapsed() > kWorthHelp) {
    std::exchange(call_for_help_, nullptr)();
  }
}

// A polling loop that counts its turns never repeats a state, so it never shows as stuck. If no
// block has finished for a while, it may be waiting for one that has not started, or for the host.
void Worker::OnPolling() {
  if ((launch_->cooperative || !launch_->parking.empty()) && AdmitMore()) return;
  const uint64_t finished = launch_->progress.finished();
  if (std::exchange(polling_since_, finished) != finished) effort_ = 0;
  const uint64_t effort_each = effort_ / running_.size();
  if (effort_each < kPatience) return;
  const KernelCode& code = launch_->code;
  const bool talks_with_host = launch_->polls_host_memory || code.facts.info.may_signal;
  if (AdmitMore()) {
    effort_ = 0;
  } else if (code.polls && (talks_with_host || effort_each > kPatienceWithoutHost)) {
    launch_->parking.Request(Waiting::kBusily);
  }
}

void Worker::OnStuck() {
  if ((launch_->cooperative || next_ != end_ || !launch_->parking.empty()) && AdmitMore()) return;
  // Asked first: whoever has taken the last block by now has also begun a new generation.
  const bool exhausted = !CanAdmit();
  // A block takes two rounds to show as stuck. Both must lie in this generation, or another worker
  // may have changed what it polls since it last looked.
  if (!launch_->stalls.Stall(stall_state_, stuck_rounds_ > 2 ? stuck_generation_ : 0)) {
    // Workers that take turns at a lock mostly pass its cache line and its shadow back and forth.
    // The launch may end during the pause, so that is short beside its time so far.
    if (std::exchange(has_won_lock_, false))
      std::this_thread::sleep_for(std::min(launch_->progress.elapsed() / 8, kLongestPauseForLock));
    std::this_thread::yield();
  } else if (exhausted) {
    launch_->parking.Request(Waiting::kStuck);
  } else {
    AdmitMore();
  }
}

}  // namespace cudacheck::engine
