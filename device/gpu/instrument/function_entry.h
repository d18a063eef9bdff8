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

// All methods emit through the builder. Roots' bounds are emitted anew at each use, so that they
// occupy no register in between.
class FunctionEntry {
 public:
  // Emits the code that starts the function.
  FunctionEntry(const FunctionPlan& plan, InstrumentedModule& module, Builder& builder);

  std::string Launch();
  const std::string& calls() const { return calls_; }

  Bounds BoundsOf(size_t root);
  // In the window's own addresses of `bits` bits, if the root is a variable there.
  std::optional<Bounds> BoundsInWindow(size_t root, ptx::StateSpace window, uint32_t bits);
  Bounds LookUp(const std::string& pointer, const std::string& note);
  // The address of a variable that stays in the original module; empty for any other.
  std::optional<std::string> LinkedAddress(const ptx::Variable& variable);

  // Whether pointers from the root can be taken as aligned. If it is an argument, the host checks.
  bool AssumeAligned(size_t root, uint32_t alignment);

  std::vector<ptx::Variable> AddedParameters() const;
  const std::vector<PointerArgument>& pointers() const { return pointers_; }

 private:
  void StartRoot(size_t root);
  std::string ArgumentNote(const ptx::Root& root) const;
  std::string VariableSize(const ptx::Root& root, uint32_t bits);
  std::optional<size_t> LinkOf(const ptx::Variable& variable) const;

  const FunctionPlan& plan_;
  InstrumentedModule& module_;
  Builder& builder_;
  std::string launch_, calls_;
  std::vector<std::string> added_words_;
  std::vector<PointerArgument> pointers_;
  absl::flat_hash_map<size_t, size_t> pointer_of_;  // by root
  absl::flat_hash_map<size_t, Bounds> held_;        // by root
};

}  // namespace cudacheck::gpu
