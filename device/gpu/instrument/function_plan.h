// Which pointers need bounds, across the calls between a module's functions.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "device/gpu/instrument/instrumenter.h"
#include "ptx/provenance.h"

namespace cudacheck::gpu {

struct FunctionPlan;

struct CallSite {
  size_t begin = 0, call = 0, end = 0;  // statements: the braces and the call between them
  FunctionPlan* callee = nullptr;       // null unless it takes the added parameters
  std::string result;                   // the name of the parameter, if any
  // The 64-bit value of each argument; null for others.
  std::vector<const ptx::Operand*> arguments;
};

struct FunctionPlan {
  enum class Role : uint8_t {
    kKernel,  // the host gives it its arguments' bounds
    kCallee,  // its callers do, and tell it the launch and the calls that led to it
    kFixed,   // reached through a pointer, so its signature stays; it looks its arguments up
  };

  FunctionPlan(const Program& program, const SourceFunction& source, Role role);

  const ptx::Function& function() const { return source.flat.function; }
  // Whether the root is a whole parameter whose bounds the caller passes.
  bool IsPassed(size_t root) const;
  // Whether the instruction stores this function's result.
  bool StoresResult(const ptx::Instruction& instruction) const;

  const SourceFunction& source;
  Role role;
  ptx::Provenance provenance;
  std::vector<CallSite> calls;
  absl::btree_set<size_t> needed_roots;
  absl::flat_hash_set<std::string> needed_registers;  // those without a single root
  bool returns_bounds = false;
};

// Fills in the calls and the needs.
void PlanBounds(const Program& program, std::deque<FunctionPlan>& plans);

}  // namespace cudacheck::gpu
