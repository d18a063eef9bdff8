// A function's body while it is being instrumented, and the means to add statements to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ptx/declarations.h"
#include "ptx/module.h"

namespace cudacheck::gpu {

inline ptx::Operand ToOperand(ptx::Operand operand) { return operand; }
inline ptx::Operand ToOperand(std::string name) { return {.name = std::move(name)}; }
inline ptx::Operand ToOperand(uint64_t bits) {
  return {.kind = ptx::Operand::Kind::kInteger, .value = static_cast<int64_t>(bits)};
}
// [base+offset]
inline ptx::Operand At(std::string base, int64_t offset = 0) {
  return {.kind = ptx::Operand::Kind::kAddress, .name = std::move(base), .value = offset};
}
// Sized("add.s", 64) is "add.s64".
inline std::string Sized(const char* mnemonic, uint32_t bits) {
  return absl::StrCat(mnemonic, bits);
}

inline constexpr uint64_t kWholeWarp = UINT32_MAX;  // as a mask of lanes

// Registers or literals that hold an ObjectBounds and its OriginNote.
struct Bounds {
  ptx::Operand low, size, note;
};
inline constexpr ptx::Operand Bounds::*kBoundsWords[] = {&Bounds::low, &Bounds::size,
                                                         &Bounds::note};

// An access that could not be proved safe.
struct AccessCheck {
  std::string base;  // a register
  int64_t offset = 0;
  std::optional<ptx::StateSpace> window;  // shared or local; empty if the address is generic
  uint32_t bytes = 0;
  uint32_t site = 0;
  std::optional<size_t> root;   // set if the pointer always derives from this root
  Bounds bounds;                // set if there is no such root
  bool aligned = false;         // the address is known to be a multiple of `bytes`
  bool offset_aligned = false;  // the offset from the pointer's root is known to be one
  bool in_loop = false;
};

// The registers of a look-up in the table of allocations.
struct TableSearch {
  std::string pointer, low, size;
};

// A statement, with the checks that it needs before it may run.
struct Step {
  ptx::Statement statement;
  std::vector<AccessCheck> checks;
  // Of a matrix instruction, which the whole warp must run or leave out. The step before it has the
  // checks, and clears this register in the lanes where they fail.
  std::string verdict;
  // A predicate that sends the thread to the slow copy, if it is true here. That then makes the
  // search, if there is one.
  std::string doubt;
  std::shared_ptr<const TableSearch> search;  // few steps have one
  // It copies an ObjectBounds::size from its first source, but for flags that only the exact check
  // reads.
  bool refines_flags = false;

  bool IsChecked() const { return !checks.empty() || !doubt.empty(); }

  const ptx::Instruction* instruction() const { return std::get_if<ptx::Instruction>(&statement); }
  ptx::Instruction* instruction() { return std::get_if<ptx::Instruction>(&statement); }
};

using Code = std::vector<Step>;

// The label that a bra goes to; null for any other step.
const std::string* TargetOf(const Step& step);
// Null unless the step is a label.
const std::string* LabelOf(const Step& step);
// If it has no guard, the whole warp runs the code around a matrix instruction.
bool IsOfWholeWarp(const Step& step);

// Appends statements to a function. An operand is given as a ptx::Operand, a name or an integer.
class Emitter {
 public:
  explicit Emitter(ptx::Declarations locals) : locals_(std::move(locals)) {}

  // The original's declarations and the new registers.
  const ptx::Declarations& locals() const { return locals_; }
  uint32_t BitsOf(const std::string& name) const { return 8 * locals_.WidthOf(name); }
  std::string NewRegister(ptx::Type type);
  std::string NewName();  // for a label or a parameter

  void Add(Step step) { code_.push_back(std::move(step)); }
  Step& last() { return code_.back(); }
  // `mnemonic` is the opcode with its modifiers. The reference lasts until more is added.
  template <typename... Operands>
  ptx::Instruction& Emit(std::string_view mnemonic, const Operands&... operands) {
    ptx::Instruction& instruction = Start(mnemonic, sizeof...(operands));
    (instruction.operands.push_back(ToOperand(operands)), ...);
    return instruction;
  }
  // Emits an instruction whose result goes to a new register, and returns that.
  template <typename... Operands>
  std::string Compute(std::string_view mnemonic, const Operands&... sources) {
    return AssignResult(Emit(mnemonic, ptx::Operand{}, sources...));
  }
  void Label(const std::string& name) { Add({ptx::Label{name}}); }
  void Branch(const std::string& label, const ptx::Guard& guard = {}) {
    Emit("bra", label).guard = guard;
  }

  // Declares a parameter for the next call, stores the value in it, and returns it.
  ptx::Operand Pass(const ptx::Operand& value, ptx::Type type = ptx::Type::kB64);
  // Calls a device routine. `results` are registers of one width.
  struct Argument {
    ptx::Operand value;
    ptx::Type type = ptx::Type::kB64;
  };
  void Call(const char* routine, const std::vector<Argument>& arguments,
            const std::vector<std::string>& results);

  std::string ToGeneric(const std::string& address, std::optional<ptx::StateSpace> window);
  // A predicate that is true if the guard lets an instruction run.
  std::string Holds(const ptx::Guard& guard);
  // Of two predicates, either of which may be missing.
  std::string And(const std::string& first, const std::string& second);
  std::string Or(const std::string& first, const std::string& second);
  // Adds a step that does nothing, to be given checks or a doubt.
  Step& AddPlaceholder(const ptx::Guard& guard = {});

  // For long code, whose steps would be moved each time that it grows.
  void Reserve(size_t steps) { code_.reserve(steps); }
  // Hands over what has been added so far.
  Code Take() { return std::exchange(code_, {}); }
  // The declarations of the new registers, then the code.
  std::vector<ptx::Statement> Finish(Code code) const;

 private:
  ptx::Instruction& Start(std::string_view mnemonic, size_t operands);
  std::string AssignResult(ptx::Instruction& instruction);

  ptx::Declarations locals_;
  std::deque<ptx::Variable> runs_;  // of new registers, one for each type
  Code code_;
  uint32_t names_ = 0;
};

}  // namespace cudacheck::gpu
