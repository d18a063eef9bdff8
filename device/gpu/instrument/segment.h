// A stretch of code without branches or barriers, and the means to compute its values early, which
// lets one check point cover accesses that come later.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "device/gpu/instrument/code.h"

namespace cudacheck::gpu {

// What a register holds between two of its assignments.
struct Version {
  std::string name;
  std::optional<size_t> definition;  // empty before the first in the segment

  bool operator==(const Version&) const = default;
};

class Segment {
 public:
  explicit Segment(std::span<const Step> steps);

  std::span<const Step> steps() const { return steps_; }
  // What the register holds just before the step `index`, which may be one past the last.
  Version VersionAt(const std::string& name, size_t index) const;
  // The earliest version from which that value differs by a constant, and the constant.
  std::pair<Version, int64_t> Origin(const std::string& name, size_t index) const;

 private:
  std::span<const Step> steps_;
  absl::flat_hash_map<std::string, std::vector<size_t>> definitions_;
};

// Computes before the step `start` what registers will hold later, by emitting copies of the steps
// that lead there. The assembler finds the common subexpressions.
class Lookahead {
 public:
  // Loads are copied only if `checked` says that they are safe; it may be null.
  Lookahead(const Segment& segment, size_t start, const std::vector<bool>* checked,
            Emitter& emitter);

  // Makes it look at another iteration of a loop, in which the register starts with another value.
  void Substitute(const std::string& name, std::string value);

  bool CanCompute(const std::string& name, size_t index);
  // The register that holds now what `name` will hold before the step `index`.
  std::string Compute(const std::string& name, size_t index);
  ptx::Operand Compute(ptx::Operand operand, size_t index);

  // The registers into which steps have been copied, by the step's index.
  const absl::flat_hash_map<size_t, ptx::Operand>& copies() const { return copies_; }

 private:
  bool CanCopy(size_t index);
  bool CanLoadEarly(size_t index) const;

  const Segment& segment_;
  size_t start_;
  const std::vector<bool>* checked_;
  Emitter& emitter_;
  absl::flat_hash_map<std::string, std::string> substitutes_;
  absl::flat_hash_map<size_t, bool> can_copy_;
  absl::flat_hash_map<size_t, ptx::Operand> copies_;
};

}  // namespace cudacheck::gpu
