// Bounds that are worked out once, at the kernel's start, so that one comparison judges an access.
// That takes registers, but only a third of the instructions: it suits Tuning::kFastToCompile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "device/gpu/instrument/code.h"
#include "device/gpu/instrument/comparison.h"
#include "device/gpu/instrument/function_entry.h"

namespace cudacheck::gpu {

// An access outside the object fails, unless ObjectBounds::kAbuts lets it through.
class PreparedLimits {
 public:
  PreparedLimits(FunctionEntry& entry, Emitter& emitter) : entry_(entry), emitter_(emitter) {}

  struct Verdict {
    std::string fails;
    // If it has flags, its distance is too large by the size's bit of kAbuts.
    Position position;
  };
  // The check must have a root, and be aligned.
  Verdict Compare(const AccessCheck& check);

  // What has to run before the comparisons.
  Code TakePrologue() { return std::exchange(prologue_, {}); }

 private:
  struct Limits {
    ptx::Operand low,
        limit;  // an access is good if its distance from the first is below the second
    bool is_generic = false, has_flags = false;
  };

  Limits Prepare(size_t root, const AccessCheck& check, uint32_t bits);

  FunctionEntry& entry_;
  Emitter& emitter_;
  Code prologue_;
  // By root, window, the address's bits and the access's bytes.
  absl::flat_hash_map<std::tuple<size_t, std::optional<ptx::StateSpace>, uint32_t, uint32_t>,
                      Limits>
      limits_;
};

}  // namespace cudacheck::gpu
