// Links the modules of one fatbinary by name. Both devices, and every analysis, start from this
// form. In it:
// - A name has one meaning in a function, whatever braces it stands between.
// - A name that the function does not declare has one meaning in the whole program. A static name
//   that several modules use has got a suffix, and an alias has been replaced by its target.
// - Statements keep their positions, and nothing changes any more, so threads may share it.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ptx/declarations.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

class LinkedProgram;

// A function or a variable at the top of a module: its definition, if any module has one.
struct Symbol {
  const LinkedProgram* program = nullptr;
  const Module* module = nullptr;
  const Function* function = nullptr;  // exactly one of these two is set
  const Variable* variable = nullptr;
  size_t position = 0;  // in source order

  Declarations locals;                   // of a function
  std::vector<const Symbol*> callees;    // what it calls by name, once for each call
  std::vector<const Symbol*> addressed;  // all else that its body or its initialiser names
  bool calls_indirectly = false;

  const std::string& name() const { return function != nullptr ? function->name : variable->name; }
  bool IsDefinedKernel() const {
    return function != nullptr && function->is_kernel && function->defined;
  }
  // The symbol that a name in this function stands for; null if the name is local or unknown.
  const Symbol* Global(const std::string& name) const;
};

class LinkedProgram {
 public:
  explicit LinkedProgram(std::vector<Module> modules);
  LinkedProgram(const LinkedProgram&) = delete;
  LinkedProgram& operator=(const LinkedProgram&) = delete;

  // In source order.
  const std::deque<Symbol>& symbols() const { return symbols_; }
  const Symbol* Find(const std::string& name) const;
  // The defined device functions whose address is taken anywhere.
  std::vector<const Symbol*> IndirectCallees() const;

 private:
  void DefineSymbols();
  std::string SuffixOf(const Module& module) const;
  const Symbol* Resolve(const Module& module, std::string& name) const;
  void ResolveIn(Symbol& symbol, Function& function) const;

  std::vector<Module> modules_;
  std::deque<Symbol> symbols_;
  absl::flat_hash_map<std::string, const Symbol*> by_name_;
};

// The name as the compiler wrote it, without the linker's suffix.
std::string SourceName(const std::string& name);

// The functions and all that they call by name, at any depth, each once.
std::vector<const Symbol*> WithCallees(const std::vector<const Symbol*>& functions);

}  // namespace cudacheck::ptx
