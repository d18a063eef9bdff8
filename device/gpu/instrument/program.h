// The PTX modules of one fatbinary, linked by name, and the part of them that a kernel needs.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "ptx/module.h"

namespace cudacheck::gpu {

struct Symbol {
  const ptx::Module* module = nullptr;
  const ptx::Function* function = nullptr;  // or
  const ptx::Variable* variable = nullptr;
  size_t order = 0;
};

// What is loaded beside the program's own module. Its kernels use the original's variables, so
// that checked and unchecked kernels and the host all see the same memory.
struct Excerpt {
  std::vector<const Symbol*> kernels;    // those that the host launches
  std::vector<const Symbol*> functions;  // also kernels that are launched from the device
  std::vector<const Symbol*> shared;     // variables in shared memory
  std::vector<const Symbol*> linked;     // variables that stay in the original module
  std::vector<const Symbol*> copied;     // variables that are constant or hold function pointers
  // Linked variables whose initial value holds function pointers, and is to be replaced.
  std::vector<const Symbol*> reseeded;
  absl::flat_hash_set<const Symbol*> address_taken;
  // Function pointers mean nothing outside their module, so all kernels that make or follow them
  // are in one excerpt, and either all or none of them run checked.
  bool uses_function_pointers = false;
  bool needs_device_runtime = false;  // libcudadevrt
  bool recursive = false;
};

class Program {
 public:
  // `registered` names the variables that the host can reach.
  Program(std::vector<ptx::Module> modules, absl::flat_hash_set<std::string> registered);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const std::vector<ptx::Module>& modules() const { return modules_; }
  const Symbol* Find(const std::string& name) const;
  absl::StatusOr<Excerpt> ExcerptFor(const std::string& kernel) const;
  // A kernel that follows function pointers if `variable` starts out holding one; else null.
  const Symbol* KernelToReseed(const std::string& variable) const;

  // Static names that several files use get a suffix; this takes it off.
  static std::string SourceName(const std::string& name);

 private:
  class Walk;

  void RenameClashes();
  bool HoldsFunctionPointer(const Symbol& variable) const;
  bool CanCopy(const Symbol& variable) const;
  std::vector<const Symbol*> KernelsWithFunctionPointers() const;

  std::vector<ptx::Module> modules_;
  absl::flat_hash_set<std::string> registered_;
  absl::flat_hash_map<std::string, Symbol> symbols_;
  absl::flat_hash_map<std::string, std::string> aliases_;
};

}  // namespace cudacheck::gpu
