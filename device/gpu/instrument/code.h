// A function's body while it is being instrumented, and the means to add to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "ptx/flat_function.h"
#include "ptx/module.h"

namespace cudacheck::gpu {

// Registers or literals that hold an ObjectBounds and its OriginNote.
struct Bounds {
  std::string low, size, note;
};

// An access that could not be proved safe.
struct Check {
  std::string base;  // a register
  int64_t offset = 0;
  std::optional<ptx::StateSpace> window;  // shared or local; empty if the address is generic
  uint32_t bytes = 0;
  uint32_t site = 0;
  std::optional<size_t> root;  // if the object is always the same
  Bounds bounds;               // if it is not
  bool aligned = false;        // certainly
  bool in_step = false;        // its distance from where the pointer began is aligned
};

struct Step {
  ptx::Statement statement;
  std::vector<Check> checks;

  const ptx::Instruction* instruction() const { return std::get_if<ptx::Instruction>(&statement); }
  ptx::Instruction* instruction() { return std::get_if<ptx::Instruction>(&statement); }
};

using Code = std::vector<Step>;

// "@p ", "@!p " or nothing.
std::string GuardOf(const ptx::Instruction& instruction);
// The label that a bra goes to; null for any other step.
const std::string* TargetOf(const Step& step);

class Builder {
 public:
  explicit Builder(ptx::Registers registers) : registers_(std::move(registers)) {}

  const ptx::Registers& registers() const { return registers_; }
  std::string NewRegister(ptx::Type type);
  std::string NewName();  // for a label or a parameter

  void Add(Step step) { code_.push_back(std::move(step)); }
  // PTX text, with $0, $1 ... for the arguments.
  template <typename... Arguments>
  void Emit(const char* format, const Arguments&... arguments) {
    EmitText(absl::Substitute(format, arguments...));
  }
  // As Emit, with $0 for a new register, which it returns.
  template <typename... Arguments>
  std::string Value(ptx::Type type, const char* format, const Arguments&... arguments) {
    std::string result = NewRegister(type);
    Emit(format, result, arguments...);
    return result;
  }
  // Calls a device routine. Each argument and result is its size in bytes and a register.
  using Values = std::vector<std::pair<int, std::string>>;
  void Call(const char* routine, const Values& arguments, const Values& results);

  std::string ToGeneric(const std::string& address, std::optional<ptx::StateSpace> window);

  // An access of `bytes` fits an object if its offset is below this. Flags in `size` are allowed
  // for.
  std::string Limit(const std::string& size, int64_t bytes, uint32_t bits);

  // Hands over what has been added so far.
  Code Take() { return std::exchange(code_, {}); }
  // The declarations of the new registers, then the code.
  std::vector<ptx::Statement> Finish(Code code) const;

 private:
  void EmitText(const std::string& text);

  ptx::Registers registers_;
  std::vector<ptx::Variable> runs_;
  Code code_;
  uint32_t names_ = 0;
};

}  // namespace cudacheck::gpu
