#include "ptx/instructions.h"

#include <algorithm>
#include <ranges>

namespace cudacheck::ptx {
namespace {

bool IsPlainAddress(const Instruction& instruction, size_t operand) {
  return operand < instruction.operands.size() &&
         instruction.operands[operand].kind == Operand::Kind::kAddress &&
         instruction.operands[operand].parts.empty();
}

// cp.async.ca.shared.global [to], [from], size[, bytes to read][, cache policy]
std::vector<MemoryAccess> AccessesOfCopy(const Instruction& copy) {
  if (!(copy.Has("ca") || copy.Has("cg")) || !IsPlainAddress(copy, 0) || !IsPlainAddress(copy, 1) ||
      copy.operands.size() < 3 || copy.operands[2].kind != Operand::Kind::kInteger) {
    return {};
  }
  const auto size = static_cast<uint32_t>(copy.operands[2].value);
  std::vector<MemoryAccess> accesses;
  const size_t count = copy.operands.size() - copy.Has("L2::cache_hint");
  if (count <= 3 || copy.operands[3] == copy.operands[2]) {
    accesses.push_back({MemoryAccess::Kind::kRead, 1, StateSpace::kGlobal, size});
  }
  accesses.push_back({MemoryAccess::Kind::kWrite, 0, StateSpace::kShared, size});
  return accesses;
}

}  // namespace

bool IsOneOf(const Instruction& instruction, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::find(opcodes, instruction.opcode) != opcodes.end();
}

std::optional<Type> ResultType(const Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers) {
    if (const std::optional<Type> type = TypeNamed(modifier)) return type;
  }
  return std::nullopt;
}

std::optional<Type> SourceType(const Instruction& instruction) {
  for (size_t i = instruction.modifiers.size(); i-- > 0;) {
    if (const std::optional<Type> type = TypeNamed(instruction.modifiers[i])) return type;
  }
  return std::nullopt;
}

bool IsInteger(Type type) { return type >= Type::kB8 && type <= Type::kS64 && type != Type::kB128; }
bool IsSigned(Type type) { return type >= Type::kS8 && type <= Type::kS64; }

std::optional<StateSpace> SpaceOf(const Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers) {
    if (const std::optional<StateSpace> space = StateSpaceNamed(modifier)) return space;
  }
  return std::nullopt;
}

uint32_t TransferSize(const Instruction& instruction) {
  const std::optional<Type> type = SourceType(instruction);
  if (!type) return 0;
  for (const uint32_t width : {2, 4, 8}) {
    if (instruction.Has(std::string{'v', static_cast<char>('0' + width)})) {
      return width * SizeOf(*type);
    }
  }
  return SizeOf(*type);
}

bool HasDestination(const Instruction& instruction) {
  if (instruction.operands.empty()) return false;
  const Operand::Kind first = instruction.operands[0].kind;
  if (instruction.opcode == "call") return first == Operand::Kind::kList;
  if (IsOneOf(instruction, {"bar", "barrier"})) return instruction.Has("red");
  return first != Operand::Kind::kAddress &&
         !IsOneOf(instruction, {"bra", "brx", "nanosleep", "stackrestore"});
}

bool IsPure(const Instruction& instruction) {
  return IsOneOf(
             instruction,
             {"mov",   "add",  "mul",   "mad",   "fma",   "setp",  "cvt",     "cvta",     "shl",
              "sub",   "and",  "or",    "shr",   "selp",  "xor",   "not",     "neg",      "abs",
              "min",   "max",  "div",   "rem",   "bfe",   "bfi",   "prmt",    "shf",      "lop3",
              "popc",  "clz",  "brev",  "bfind", "mul24", "mad24", "sad",     "set",      "slct",
              "rcp",   "sqrt", "rsqrt", "sin",   "cos",   "lg2",   "ex2",     "copysign", "tanh",
              "testp", "dp4a", "dp2a",  "cnot",  "bmsk",  "szext", "isspacep"}) &&
         !instruction.Has("cc");
}

bool IsThreadLocal(const Instruction& instruction) {
  return IsPure(instruction) || IsOneOf(instruction, {"ld", "ldu", "st", "atom", "red", "tex"}) ||
         !AccessesOf(instruction).empty();
}

bool IsSynchronizingLoad(const Instruction& instruction) {
  return instruction.opcode == "ld" && (instruction.Has("volatile") || instruction.Has("relaxed") ||
                                        instruction.Has("acquire") || instruction.Has("cv"));
}

std::vector<MemoryAccess> AccessesOf(const Instruction& instruction) {
  if (instruction.opcode == "cp") return AccessesOfCopy(instruction);
  if (!IsOneOf(instruction, {"ld", "ldu", "st", "atom", "red"})) return {};
  const MemoryAccess access{.kind = instruction.opcode == "st" ? MemoryAccess::Kind::kWrite
                                    : IsOneOf(instruction, {"atom", "red"})
                                        ? MemoryAccess::Kind::kAtomic
                                        : MemoryAccess::Kind::kRead,
                            .operand = IsOneOf(instruction, {"st", "red"}) ? 0U : 1U,
                            .space = SpaceOf(instruction),
                            .size = TransferSize(instruction)};
  if (access.space == StateSpace::kParam || access.size == 0 ||
      !IsPlainAddress(instruction, access.operand) || instruction.Has("shared::cluster") ||
      instruction.Has("async") || instruction.Has("bulk")) {
    return {};
  }
  return {access};
}

std::optional<CallParts> PartsOfCall(const Instruction& instruction) {
  if (instruction.opcode != "call") return std::nullopt;
  CallParts parts;
  for (const Operand& operand : instruction.operands) {
    if (operand.kind == Operand::Kind::kList) {
      (parts.callee == nullptr ? parts.results : parts.arguments) = &operand;
    } else if (parts.callee == nullptr) {
      parts.callee = &operand;
    }
  }
  if (parts.callee == nullptr) return std::nullopt;
  return parts;
}

}  // namespace cudacheck::ptx
