// A loop of one segment whose number of rounds is known when it starts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "device/gpu/instrument/code.h"
#include "device/gpu/instrument/segment.h"

namespace cudacheck::gpu {

class CountedLoop {
 public:
  // How a value changes from round to round.
  enum class Change : uint8_t { kNone, kLinear, kOther };

  // `branch` follows the body and leads back to its start.
  CountedLoop(const Segment& body, const ptx::Instruction& branch, Builder& builder);

  bool IsCounted() const { return test_ != nullptr; }
  Change ChangeOf(const std::string& name, size_t index);

  // Makes `last` look at the last round, for all that ChangeOf has called linear. Returns a
  // predicate that is true if the count failed.
  std::string LookAtLastRound(Lookahead& first, Lookahead& last);

 private:
  void FindTest(const ptx::Instruction& branch);
  Change ChangeOfStep(size_t index);
  Change ChangeOfCarried(const std::string& name);
  bool AddsConstantTo(const std::string& name, const Version& version);
  std::string StepOf(const std::string& name, Lookahead& first);

  const Segment& body_;
  Builder& builder_;
  Lookahead feasible_;
  absl::flat_hash_map<size_t, Change> steps_;
  absl::btree_map<std::string, Change> carried_;

  // The loop goes on while `counter` is not the limit or, if ordered, has not passed it.
  const ptx::Instruction* test_ = nullptr;
  size_t test_index_ = 0, counter_ = 1;
  bool ordered_ = false, rising_ = true, inclusive_ = false;
};

}  // namespace cudacheck::gpu
