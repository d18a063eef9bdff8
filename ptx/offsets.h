// What is certain of each number in a function, and of each pointer's distance from where it began.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "ptx/flat_function.h"
#include "ptx/provenance.h"

namespace cudacheck::ptx {

struct Extent {
  static constexpr uint64_t kUnbounded = uint64_t{1} << 31;
  static constexpr uint64_t kMostAligned = 1024;

  uint64_t most = kUnbounded;  // it lies between 0 and this, or anywhere if kUnbounded
  uint64_t alignment = 1;      // it is a multiple of this power of two

  bool operator==(const Extent&) const = default;
};

class Offsets {
 public:
  Offsets(const FlatFunction& function, const Provenance& provenance);

  // Of a tracked register or a variable: the distance. Of a number: its value.
  Extent Of(const std::string& name) const;

 private:
  // These are empty while an operand has had no value yet.
  std::optional<Extent> OfOperand(const Operand& operand, bool as_pointer) const;
  std::optional<Extent> Evaluate(const Instruction& instruction, const std::string& name) const;

  const FlatFunction& function_;
  const Provenance& provenance_;
  absl::flat_hash_map<std::string, Extent> extents_;
};

}  // namespace cudacheck::ptx
