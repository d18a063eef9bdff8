#include "engine/run/block.h"

#include <algorithm>
#include <utility>

#include "base/assertion.h"
#include "engine/run/launch_state.h"
#include "engine/run/worker.h"

namespace cudacheck::engine {

void Block::Prepare(uint32_t workers) {
  prepared_for_ = launch_->serial;
  warp_count_ = launch_->warps_per_block;
  if (warp_storage_.size() < warp_count_) warp_storage_ = std::vector<Warp>(warp_count_);
  const size_t frame_rows = launch_->code.entry().register_bytes / sizeof(Row<uint32_t>);
  frames_.resize(std::max(frames_.size(), warp_count_ * frame_rows + kRowsAgainstPrefetch));
  warps_.clear();
  for (uint32_t i = 0; i < warp_count_; ++i) {
    Warp& warp = *warps_.emplace_back(&warp_storage_[i]);
    warp.SetKernelRegisters(std::span(frames_).subspan(i * frame_rows, frame_rows));
    warp.SetBank(Bank::kConstants, launch_->code.constants.data());
    warp.SetBank(Bank::kLaunch, launch_->inputs.data());
    warp.SetBank(Bank::kBlock, &registers_);
    warp.SetBank(Bank::kExchange, &warp.exchange);
  }
  shared.LayOut(*launch_, rank_);
  registers_.shared_base.fill(shared.base());
  races.shared.Reserve(shared.slots(), shared.bytes(), launch_->code.sites.size());
  if (launch_->settings.detect_races) launch_->races.pointees.Survey(*launch_);
  races.covered_reads.Clear();
  races.repeats.Clear();
  races.revisits.Clear();
  // Blocks that wait for each other are all alive at once, and each would have traces of its own.
  races.traces.Reset(/*may_record=*/!launch_->cooperative && !launch_->code.waits &&
                     !launch_->distributes_shared);
  races.global_arena = nullptr;
  races.listed_reads = nullptr;
  follows_copies_ = launch_->settings.detect_races && launch_->code.copies_asynchronously;
  const KernelCode& code = launch_->code;
  const bool may_use_tapes = !launch_->settings.pedantic && !launch_->cooperative && !code.waits &&
                             !code.uses_cluster && !code.copies_asynchronously &&
                             !code.has_partial_barriers;
  tapes_.Reset(may_use_tapes ? launch_->turns * warp_count_ / workers : 0);
}

void Block::Bind(Worker& worker) {
  worker_ = &worker;
  for (uint32_t i = 0; i < warp_count_; ++i) {
    warps_[i]->SetBank(Bank::kThread, &worker.thread_registers()[i]);
    warps_[i]->SetBank(Bank::kScratch, worker.scratch());
  }
}

void Block::Start(Worker& worker, Cluster& cluster, uint64_t index, uint32_t rank) {
  launch_ = &worker.launch();
  cluster_ = &cluster;
  rank_ = rank;
  if (prepared_for_ != launch_->serial) Prepare(worker.workers());
  Bind(worker);
  index_ = index;
  const Dim3 position = Unflatten(index, launch_->config.grid);
  registers_.index[0].fill(position.x);
  registers_.index[1].fill(position.y);
  registers_.index[2].fill(position.z);
  shared.Clear();
  // Other blocks may have written in its planes.
  if (launch_->distributes_shared) races.shared.is_used = races.shared.has_planes = true;
  if (launch_->settings.detect_races) races.Start(launch_->races.order, index, warp_count_);
  ExpectSharedUses(launch_->code.first_shared_uses);
  if (follows_copies_) copies.Start(index, launch_->threads_per_block);
  faults.Clear();
  for (const int number : Lanes(std::exchange(used_barriers_, 0))) barriers_[number] = {};
  live_warps_ = warp_count_;
  begins_interval_ = false;
  tapes_.OnStart();
  stuck_rounds_ = 0;
  spinner_ = {};
  for (uint32_t i = 0; i < warp_count_; ++i) {
    warps_[i]->Start(*this, i, LowBits(launch_->threads_per_block - i * kLanes));
  }
}

void Block::ExpectSharedUses(uint8_t uses) {
  races.shared_may_race = launch_->settings.detect_races &&
                          (UsesMayRace(uses) || follows_copies_ || launch_->distributes_shared);
}

void Block::PlayTapes() {
  while (const Tape* tape = tapes_.AtInterval(*this)) {
    tape->Play(*this);
    for (uint32_t i = 0; i < tape->intervals; ++i) {
      if (launch_->settings.detect_races) races.OnBarrier();
      tapes_.OnBarrier();
    }
    ExpectSharedUses(tape->end[-1].info->shared_uses);
    progressed_ = true;
  }
}

Block::Status Block::Run() {
  spinner_ = {};
  for (bool is_first_round = true;; is_first_round = false) {
    bool ran = false, sliced = false, stuck = true, polled = false;
    if (begins_interval_) PlayTapes();
    TapeRecorder* const recorder = tapes_.recorder();
    for (const auto& warp : warps()) {
      if (warp->state() != Warp::State::kReady) continue;
      ran = true;
      begins_interval_ = false;
      warp->Run(recorder);
      stuck &= warp->stuck();
      if (warp->sliced()) {
        sliced = true;
        polled |= warp->polled();
      }
    }
    if (recorder != nullptr) tapes_.FinishRecording(*this);
    if (live_warps_ == 0) return Status::kFinished;
    if (!ran) {
      const auto awaits_cluster = [](const auto& warp) {
        return warp->state() == Warp::State::kAtClusterBarrier;
      };
      if (std::ranges::any_of(warps(), awaits_cluster))
        return is_first_round ? Status::kAtClusterBarrier : Status::kRunning;
      // Every warp waits at a barrier that cannot complete.
      ReportDeadlock();
      return Status::kFinished;
    }
    if (!sliced) continue;
    stuck_rounds_ = std::exchange(progressed_, false) || !stuck ? 0 : stuck_rounds_ + 1;
    if (stuck_rounds_ > 1) return Status::kStuck;
    return polled ? Status::kPolling : Status::kRunning;
  }
}

void Block::NoteSpin(Warp& warp, const LanePath& path) {
  if (spinner_.warp == nullptr) spinner_ = {&warp, path};
}

void Block::ReportDeadlock() {
  for (const auto& warp : warps()) {
    if (spinner_.warp == nullptr && warp->live() != 0) spinner_ = {warp, warp->paths()[0]};
  }
  CHECK(spinner_.warp != nullptr);
  const uint32_t expected =
      spinner_.path.wait == Wait::kBarrier ? barriers_[spinner_.path.barrier].expected_warps : 0;
  using enum KernelAbort::Kind;
  const KernelAbort::Kind kind = expected > warp_count_                 ? kBarrierTooLarge
                                 : spinner_.path.wait == Wait::kCluster ? kClusterBarrier
                                                                        : kDeadlock;
  launch_->faults.Abort(LanesAt::Waiting(*spinner_.warp, spinner_.path), kind,
                        std::to_string(expected * kLanes));
}

void Block::OnArrival(Warp& warp) {
  const uint32_t number = warp.paths()[0].barrier;
  Barrier& barrier = barriers_[number];
  used_barriers_ |= 1 << number;
  uint8_t variant = 0;
  for (const LanePath& path : warp.paths()) {
    const Op& op = path.waiting_op();
    variant = op.mode.variant;
    barrier.shared_uses |= op.info->shared_uses;
    if ((variant & kBarrierAligned) == 0) continue;
    if (barrier.op == nullptr) {
      barrier.op = &op;
      barrier.chain = path.activation->chain;
    }
    barrier.diverged |= barrier.op != &op || barrier.chain != path.activation->chain;
  }
  ++barrier.arrived_warps;
  if (barrier.expected_warps != 0 && launch_->settings.detect_races)
    races.order.OnArrival(warp.index, barrier.arrivals);
  if ((variant & kBarrierContinues) != 0) {
    warp.LeaveBarrier();
  } else {
    barrier.waiting |= 1u << warp.index;
    ++barrier.waiting_warps;
  }
  CompleteIfReady(barrier);
}

void Block::OnExit() {
  CHECK(live_warps_ != 0);
  --live_warps_;
  for (const int number : Lanes(used_barriers_)) {
    if (barriers_[number].arrived_warps != 0) CompleteIfReady(barriers_[number]);
  }
}

void Block::CompleteIfReady(Barrier& barrier) {
  const bool everyone = barrier.waiting_warps == live_warps_;
  const bool full = barrier.expected_warps != 0 && barrier.arrived_warps >= barrier.expected_warps;
  // Warps that have exited are not waited for, but those that never existed are.
  if (!full && (!everyone || barrier.expected_warps > warp_count_)) return;
  if (barrier.diverged && barrier.waiting != 0) ReportDivergence(barrier.waiting);
  if (launch_->settings.pedantic && barrier.expected_warps == 0)
    ReportReturnedThreads(barrier.waiting);
  // What threads did before they exited counts as done at __syncthreads, but not at a barrier that
  // is for only some warps.
  const bool orders_all = barrier.expected_warps == 0 || barrier.waiting_warps == warp_count_;
  if (orders_all && launch_->settings.detect_races) races.OnBarrier();
  ExpectSharedUses(barrier.shared_uses);
  for (const int index : Lanes(barrier.waiting)) {
    Warp& warp = *warps_[index];
    if (!orders_all && launch_->settings.detect_races)
      races.order.OnDeparture(index, barrier.arrivals);
    if (barrier.voters != 0)
      warp.exchange.result.fill(barrier.voters << kVotersShift | barrier.votes);
    warp.LeaveBarrier();
  }
  barrier = {};
  progressed_ = begins_interval_ = true;
  tapes_.OnBarrier();
}

std::vector<LanesAt> Block::WaitingIn(uint32_t warps) const {
  std::vector<LanesAt> waiting;
  for (const int index : Lanes(warps)) {
    Warp& warp = *warps_[index];
    for (const LanePath& path : warp.paths()) waiting.push_back(LanesAt::Waiting(warp, path));
  }
  return waiting;
}

void Block::ReportReturnedThreads(uint32_t waiting) {
  uint64_t returned = launch_->threads_per_block;
  for (const auto& warp : warps()) returned -= std::popcount(warp->live());
  if (returned == 0) return;
  const BarrierDivergence fault{.kind = BarrierDivergence::Kind::kAfterReturn,
                                .other_threads = returned};
  for (const LanesAt& at : WaitingIn(waiting))
    launch_->faults.Note(at, FaultKind::kPedantic, fault);
}

// Blames the barrier that comes first in the program, since the other threads have skipped it.
void Block::ReportDivergence(uint32_t waiting) {
  const auto position = [](const LanesAt& at) {
    const CallChain chain = ChainOf(at.op, at.activation);
    return CallChain(chain.rbegin(), chain.rend());
  };
  const std::vector<LanesAt> all = WaitingIn(waiting);
  const CallChain first = position(*std::ranges::min_element(all, {}, position));
  BarrierDivergence divergence;
  for (const LanesAt& at : all) {
    if (position(at) == first) continue;
    if (divergence.other_threads == 0) {
      divergence.other = launch_->faults.Intern(ChainOf(at.op, at.activation));
    }
    divergence.other_threads += std::popcount(at.lanes);
  }
  for (const LanesAt& at : all) {
    if (position(at) == first) launch_->faults.Note(at, FaultKind::kBarrier, divergence);
  }
}

}  // namespace cudacheck::engine
