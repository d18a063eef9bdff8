#include "engine/run/tape_deck.h"

#include <algorithm>
#include <utility>

#include "engine/run/block.h"
#include "engine/run/tape_editor.h"

namespace cudacheck::engine {
namespace {

constexpr uint32_t kMissesBeforeRecording = 2, kMissesOfBadTape = 16;
// Tapes that outgrow a core's cache are no faster than the ops.
constexpr uint64_t kMostOps = 1 << 14, kFewestOps = 64;
constexpr uint32_t kMostIntervals = 1 << 12;

// Null unless all live lanes go on at one op of the kernel itself, and hold no undefined values.
const Op* CommonStart(const Block& block) {
  const Op* start = nullptr;
  for (const auto& warp : block.warps()) {
    if (warp->live() == 0) continue;
    const Op* const own = warp->NextOfAllLanes();
    if (own == nullptr || warp->tainted || (start != nullptr && own != start)) return nullptr;
    start = own;
  }
  return start;
}

}  // namespace

void TapeDeck::Reset(uint64_t warps) {
  // To record and edit an op takes less time than to run the shortest warp with a barrier.
  ops_to_record_ = std::min(warps, kMostOps);
  warps_ = warps;
  interval_ = 0;
  intervals_.clear();
  tapes_.clear();
  latest_by_start_.clear();
  recorder_.reset();
}

// The first block shows whether the warps are longer than that.
void TapeDeck::OnStart() {
  constexpr uint32_t kIntervalsPerOp = 4;
  if (interval_ == 0) return;
  const uint64_t more = std::exchange(warps_, 0) * (std::exchange(interval_, 0) / kIntervalsPerOp);
  ops_to_record_ = std::min(ops_to_record_ + more, kMostOps);
}

const Tape* TapeDeck::Find(Block& block, Interval& interval, const Op* start) {
  if (interval.tape == nullptr) {
    const auto latest = latest_by_start_.find(start);
    if (latest == latest_by_start_.end() || !latest->second->Fits(block)) return nullptr;
    return interval.tape = latest->second;
  }
  return interval.tape->start == start && interval.tape->Fits(block) ? interval.tape : nullptr;
}

const Tape* TapeDeck::AtInterval(Block& block) {
  if (recorder_ != nullptr) {
    recorder_->OnInterval(CommonStart(block));
    FinishRecording(block);
  }
  const bool may_record = ops_to_record_ >= kFewestOps;
  if ((!may_record && tapes_.empty()) || recorder_ != nullptr || interval_ >= kMostIntervals)
    return nullptr;
  if (interval_ >= intervals_.size()) intervals_.resize(interval_ + 1);
  Interval& interval = intervals_[interval_];
  const Op* const start = interval.is_hopeless ? nullptr : CommonStart(block);
  if (start == nullptr) return nullptr;
  if (const Tape* tape = Find(block, interval, start)) {
    interval.misses = 0;
    return tape;
  }
  // A tape that keeps missing has guards that depend on the block.
  const bool records = may_record && interval.tape == nullptr;
  interval.is_hopeless = ++interval.misses == (records ? kMissesBeforeRecording : kMissesOfBadTape);
  if (records && interval.is_hopeless) {
    recorder_ = std::make_unique<TapeRecorder>(block, start, ops_to_record_);
    recorded_interval_ = interval_;
  }
  return nullptr;
}

void TapeDeck::FinishRecording(Block& block) {
  if (!recorder_->has_stopped()) return;
  ops_to_record_ -= recorder_->ops();
  const Recording recording = std::move(*std::exchange(recorder_, nullptr)).Take();
  if (recording.intervals == 0) return;
  const Tape& tape = *tapes_.emplace_back(EditTape(recording, block));

  intervals_[recorded_interval_] = {&tape};
  latest_by_start_[tape.start] = &tape;
}

}  // namespace cudacheck::engine
