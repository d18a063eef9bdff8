// What an instrumented function knows from its start: its launch, and the bounds of its roots.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "device/gpu/instrument/code.h"
#include "device/gpu/instrument/function_plan.h"
#include "device/gpu/instrument/instrumenter.h"

namespace cudacheck::gpu {

// Where kernels leave their launch word for functions with a fixed signature.
inline constexpr char kLastLaunchName[] = "__cudacheck_last_launch";

// All methods emit through the emitter. Roots' bounds are emitted anew at each use, so that they
// occupy no register in between.
class FunctionEntry {
 public:
  // Emits the code that starts the function.
  FunctionEntry(const FunctionPlan& plan, InstrumentedModule& module, Emitter& emitter);

  std::string Launch();  // the LaunchWord
  // The chain of calls that led here, as in a FaultRecord.
  const ptx::Operand& calls() const { return calls_; }

  Bounds BoundsOf(size_t root);
  // The bounds as shared or local addresses of `bits` bits, which are cheaper to compare than
  // generic ones. Empty unless the root is a variable in that memory.
  std::optional<Bounds> BoundsInWindow(size_t root, ptx::StateSpace window, uint32_t bits);
  // Searches the table of allocations at run time.
  Bounds LookUp(const std::string& pointer, ptx::Operand note = ToOperand(0));
  // The address of a variable that stays in the original module; empty for any other.
  std::optional<std::string> LinkedAddress(const ptx::Variable& variable);

  // Whether the root can be taken as aligned. For an argument this is noted in pointers(), and the
  // host tests it at each launch.
  bool AssumeAligned(size_t root, uint32_t alignment);

  std::vector<ptx::Variable> AddedParameters() const;
  const std::vector<PointerArgument>& pointers() const { return pointers_; }

 private:
  std::string LoadAddedWord();
  void StartRoot(size_t root);
  ptx::Operand ArgumentNote(const ptx::Root& root) const;
  ptx::Operand VariableSize(const ptx::Root& root, uint32_t bits);

  const FunctionPlan& plan_;
  InstrumentedModule& module_;
  Emitter& emitter_;
  std::string launch_;
  ptx::Operand calls_ = ToOperand(0);
  std::vector<std::string> added_words_;
  std::vector<PointerArgument> pointers_;
  absl::flat_hash_map<size_t, size_t> pointer_of_;  // by root
  absl::flat_hash_map<size_t, Bounds> held_;        // by root
};

}  // namespace cudacheck::gpu
