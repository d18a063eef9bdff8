// Decides when a block records a tape, and finds the one that it can play. See tape.h.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/run/tape_recorder.h"

namespace cudacheck::engine {

// It serves the blocks that one Block runs in a launch.
class TapeDeck {
 public:
  // For a new launch, of which it will see about so many warps. With 0 it makes no tape.
  void Reset(uint64_t warps);
  void OnStart();
  void OnBarrier() { ++interval_; }
  // A barrier has completed and no warp has run since. Gives the tape that the block should play.
  const Tape* AtInterval(Block& block);
  // After a round of the warps' turns.
  void FinishRecording(Block& block);

  TapeRecorder* recorder() const { return recorder_.get(); }

 private:
  // An interval, by the number of barriers before it.
  struct Interval {
    const Tape* tape = nullptr;
    uint32_t misses = 0;  // in a row, of blocks that have run it without a tape
    bool is_hopeless = false;
  };

  const Tape* Find(Block& block, Interval& interval, const Op* start);

  uint64_t ops_to_record_ = 0;
  uint64_t warps_ = 0;  // that it will see, until its first block has ended
  uint32_t interval_ = 0, recorded_interval_ = 0;

  std::vector<Interval> intervals_;
  std::vector<std::unique_ptr<Tape>> tapes_;
  absl::flat_hash_map<const Op*, const Tape*> latest_by_start_;  // for the next turn of a loop
  std::unique_ptr<TapeRecorder> recorder_;
};

}  // namespace cudacheck::engine
