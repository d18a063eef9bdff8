// Which object each pointer in a function came from. PTX has no pointer type, so this is inferred.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ptx/flat_function.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

// A pointer that stays the same for as long as the function runs.
struct Root {
  enum class Kind : uint8_t { kParameter, kVariable };
  Kind kind = Kind::kParameter;
  size_t parameter = 0;
  const Variable* variable = nullptr;
  uint64_t offset = 0;  // of the word in the parameter, or of the array in a stack frame
  uint64_t size = 0;    // of the variable or array

  bool operator==(const Root&) const = default;
};

// Where the pointer that an instruction puts in a register comes from.
struct Flow {
  enum class Kind : uint8_t {
    kOpaque,  // only its value can tell, as after a load
    kRoot,
    kCopy,    // operand `first`, perhaps moved by an integer
    kSelect,  // operand `first` or `second`, as selp's predicate says
    kSum,     // whichever of the operands `first` and `second` turns out to be the pointer
  };
  Kind kind = Kind::kOpaque;
  size_t root = 0;
  size_t first = 0, second = 0;
};

class Provenance {
 public:
  using FindVariable = std::function<const Variable*(const std::string&)>;

  // `find` knows the module's variables. The function and the variables must outlive this.
  Provenance(const FlatFunction& function, FindVariable find);

  const std::vector<Root>& roots() const { return roots_; }
  // Whether the name is a variable, or a register that may hold a pointer with a known history.
  bool IsTracked(const std::string& name) const;
  // Whether the register certainly holds no pointer.
  bool IsNumber(const std::string& name) const { return GradeOf(name) == Grade::kNumber; }
  // The one root that a register or variable always derives from.
  std::optional<size_t> RootOf(const std::string& name) const;
  // For a tracked destination of the instruction.
  Flow FlowInto(const Instruction& instruction, const std::string& destination) const;

 private:
  // A register's grade is the highest of all that is assigned to it.
  enum class Grade : uint8_t {
    kNumber,
    kMaybe,    // 64 bits from a parameter or from memory
    kPointer,  // a variable's address, or converted as an address
    kMixed,    // made from several pointers, as in a + (b - a)
  };

  void Survey();
  void FindRoots(const Instruction& instruction);
  void FindParameterRoots(const Instruction& load);
  void AssignGrades();
  void AssignRoots();
  size_t Intern(const Root& root);
  const Variable* VariableNamed(const std::string& name) const;
  Grade GradeOf(const std::string& name) const;
  Grade GradeFrom(const Instruction& instruction, const std::string& destination) const;

  const FlatFunction& function_;
  FindVariable find_;
  std::vector<const Instruction*> instructions_;
  absl::flat_hash_map<std::string, const Variable*> locals_;
  absl::flat_hash_map<std::string, const Instruction*> only_definition_;  // null if several
  absl::flat_hash_set<std::string> factors_;  // registers that are multiplied, so are numbers
  std::vector<uint64_t> frame_starts_;        // sorted
  std::vector<Root> roots_;
  absl::flat_hash_map<std::pair<const Instruction*, std::string>, size_t> born_;
  absl::flat_hash_map<std::string, Grade> grades_;
  absl::flat_hash_map<std::string, size_t> root_of_;  // kSeveral if there is not just one
};

}  // namespace cudacheck::ptx
