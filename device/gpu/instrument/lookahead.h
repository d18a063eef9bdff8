// Computes a segment's values early, which lets one check point cover accesses that come later.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "device/gpu/instrument/code.h"
#include "device/gpu/instrument/segment.h"

namespace cudacheck::gpu {

// Computes before the step `start` what registers will hold later, by emitting copies of the steps
// that lead there. The assembler finds the common subexpressions. `start` must dominate the steps
// that are asked about; for one that a thread skips, the answer means nothing.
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
  // The same for an ObjectBounds::size, but for flags that only the exact check reads.
  ptx::Operand ComputeSize(const ptx::Operand& size, size_t index);

  // The registers into which steps have been copied, by the step's index.
  const absl::flat_hash_map<size_t, ptx::Operand>& copies() const { return copies_; }

 private:
  bool CanCopy(size_t index);
  bool CanLoadEarly(size_t index) const;
  bool CanMerge(const Version& version);
  std::string Merge(const Version& version, const std::string& assigned);

  const Segment& segment_;
  size_t start_;
  const std::vector<bool>* checked_;
  Emitter& emitter_;
  absl::flat_hash_map<std::string, std::string> substitutes_;
  absl::flat_hash_map<size_t, bool> can_copy_, can_merge_;  // by definition
  absl::flat_hash_map<size_t, ptx::Operand> copies_;
  absl::flat_hash_map<size_t, std::string> merges_;
};

}  // namespace cudacheck::gpu
