// A function in the form that the analyses read: one name means one thing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

// The types of a function's scalar registers.
class Registers {
 public:
  void Declare(const Variable& variable);
  std::optional<Type> TypeOf(const std::string& name) const;
  // In bytes; 0 for what is no scalar register.
  uint32_t WidthOf(const std::string& name) const;

 private:
  absl::flat_hash_map<std::string, Type> single_, runs_;
};

struct FlatFunction {
  // Declarations come first, and no label is unused. Braces remain only around a call, holding
  // just its parameters' declarations, their stores, the call and the loads of its result.
  Function function;
  Registers registers;
};

absl::StatusOr<FlatFunction> Flatten(const Function& function);

}  // namespace cudacheck::ptx
