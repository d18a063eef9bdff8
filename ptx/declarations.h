// What the names inside one function stand for: registers, parameters and local variables.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

// Gives a prefix to each name that is declared between inner braces, so that afterwards a name has
// one meaning in the whole function. The braces stay.
void ResolveScopes(Function& function);

// nvcc puts all of a function's local variables into one array, the depot. These two registers hold
// its generic and its local address.
inline bool IsFramePointer(const std::string& name) { return name == "%SP" || name == "%SPL"; }

// One of the source's local variables.
struct DepotRange {
  uint64_t offset = 0, size = 0;
};

class Declarations {
 public:
  Declarations() = default;
  // Keeps pointers into the function, whose scopes must have been resolved.
  explicit Declarations(const Function& function);

  // Keeps a pointer to the variable.
  void Declare(const Variable& variable);
  // For %r3 it is the run %r<10>. Null if the name is not declared here.
  const Variable* Find(const std::string& name) const;
  // Empty unless the name is a scalar register.
  std::optional<Type> TypeOf(const std::string& name) const;
  // In bytes; 0 unless the name is a scalar register.
  uint32_t WidthOf(const std::string& name) const;

  const Variable* depot() const { return depot_; }
  // The local variable whose address the instruction takes. It extends to the start of the next.
  std::optional<DepotRange> LocalAddressedBy(const Instruction& instruction) const;

 private:
  absl::flat_hash_map<std::string, const Variable*> singles_, runs_;
  const Variable* depot_ = nullptr;
  std::set<uint64_t> local_starts_;
};

}  // namespace cudacheck::ptx
