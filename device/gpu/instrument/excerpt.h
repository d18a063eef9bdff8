// The part of a program's device code that a checked kernel needs.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "ptx/linker.h"

namespace cudacheck::gpu {

// What is loaded beside the program's own module. Its kernels use the original's variables, so
// that checked and unchecked kernels and the host all see the same memory. Lists are in source
// order.
struct Excerpt {
  std::vector<const ptx::Symbol*> kernels;    // those that the host launches
  std::vector<const ptx::Symbol*> functions;  // also kernels that are launched from the device
  std::vector<const ptx::Symbol*> shared;     // variables in shared memory
  std::vector<const ptx::Symbol*> linked;     // variables that stay in the original module
  std::vector<const ptx::Symbol*> copied;  // variables that are constant or hold function pointers
  // Linked variables whose initial value holds function pointers, and is to be replaced.
  std::vector<const ptx::Symbol*> reseeded;
  absl::flat_hash_set<const ptx::Symbol*> address_taken;
  // Function pointers mean nothing outside their module, so all kernels that make or follow them
  // are in one excerpt, and either all or none of them run checked.
  bool uses_function_pointers = false;
  bool needs_device_runtime = false;  // libcudadevrt
  bool recursive = false;
};

// Owns the linked PTX of one fatbinary, into which its excerpts point.
class Excerpter {
 public:
  // `registered` names the variables that the host can reach.
  Excerpter(std::vector<ptx::Module> modules, absl::flat_hash_set<std::string> registered)
      : program_(std::move(modules)), registered_(std::move(registered)) {}

  // Null unless the PTX defines that kernel.
  const ptx::Symbol* FindKernel(const std::string& name) const;
  const ptx::Variable* FindVariable(const std::string& name) const;
  absl::StatusOr<Excerpt> ExcerptFor(const std::string& kernel) const;
  // If the variable starts out holding a function pointer, a kernel whose excerpt replaces that
  // value. Otherwise null.
  const ptx::Symbol* KernelToReseed(const std::string& variable) const;

 private:
  absl::Status Complete(Excerpt& excerpt, std::vector<const ptx::Symbol*> pending) const;
  absl::Status AddVariable(Excerpt& excerpt, const ptx::Symbol& variable) const;
  bool CanCopy(const ptx::Symbol& variable) const;
  std::vector<const ptx::Symbol*> KernelsWithFunctionPointers() const;

  const ptx::LinkedProgram program_;
  const absl::flat_hash_set<std::string> registered_;
};

// String literals, virtual tables, and the compiler's and the math library's tables.
bool IsCompilersConstant(const std::string& name);

}  // namespace cudacheck::gpu
