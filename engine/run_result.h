// What running a kernel gives back.
#pragma once

#include <cstdint>
#include <memory>

#include "operations/footprint.h"

namespace cudacheck::engine {

enum class Outcome : uint8_t {
  kDone,
  kParked,
  kIllegalAddress,
  kAssert,
  kTrap,
  kStackOverflow,
  kDeadlock,
  kBudget,
  kUnsupported,  // the engine has reported the gap
};

// Why a kernel has been parked.
enum class Waiting : uint8_t {
  kBusily,      // it keeps polling while it does other things, such as counting
  kStuck,       // all its threads wait for memory to change
  kStillStuck,  // and none has moved since it was last parked
};

// A kernel that waits for the host or for later work, and has stepped aside so that they can go on.
struct ParkedKernel {
  virtual ~ParkedKernel() = default;

  Waiting waiting = Waiting::kBusily;
  bool polls_host_memory = false;
};

struct RunResult {
  Outcome outcome = Outcome::kDone;
  Footprint footprint;                   // once it has ended
  std::unique_ptr<ParkedKernel> parked;  // with Outcome::kParked
  bool is_partial = false;               // the footprint is, as in WorkEffect
  uint64_t ops = 0;                      // about as many as a rehearsal has run
};

}  // namespace cudacheck::engine
