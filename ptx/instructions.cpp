#include "ptx/instructions.h"

#include <algorithm>

#include "ptx/matrices.h"

namespace cudacheck::ptx {
namespace {

bool IsPlainAddress(const Instruction& instruction, size_t operand) {
  return operand < instruction.operands.size() &&
         instruction.operands[operand].kind == Operand::Kind::kAddress &&
         instruction.operands[operand].parts.empty();
}

// cp.async.ca.shared.global [to], [from], size[, bytes to read][, cache policy]
std::vector<MemoryAccess> AccessesOfCopy(const Instruction& copy) {
  if (!copy.HasAny({"ca", "cg"}) || !IsPlainAddress(copy, 0) || !IsPlainAddress(copy, 1) ||
      copy.operands.size() < 3 || copy.operands[2].kind != Operand::Kind::kInteger) {
    return {};
  }
  const auto size = static_cast<uint32_t>(copy.operands[2].value);
  std::vector<MemoryAccess> accesses;
  const size_t count = copy.operands.size() - copy.Has("L2::cache_hint");
  if (count <= 3 || copy.operands[3] == copy.operands[2]) {
    accesses.push_back({MemoryAccess::Kind::kRead, 1, StateSpace::kGlobal, size});
  } else {
    accesses.push_back({MemoryAccess::Kind::kRead, 1, StateSpace::kGlobal, 1, 3});
  }
  accesses.push_back({MemoryAccess::Kind::kWrite, 0, StateSpace::kShared, size});
  return accesses;
}

// cp.async.bulk.to.from [to], [from], bytes[, [mbarrier]], or the same as cp.reduce.
std::vector<MemoryAccess> AccessesOfBulkCopy(const Instruction& copy) {
  constexpr uint32_t kUnit = 16;
  std::vector<StateSpace> spaces;
  for (const std::string& modifier : copy.modifiers) {
    if (const std::optional<StateSpace> space = StateSpaceNamed(modifier)) spaces.push_back(*space);
  }
  if (spaces.size() != 2 || !IsPlainAddress(copy, 0) || !IsPlainAddress(copy, 1) ||
      copy.operands.size() < (copy.Has("bulk_group") ? 3U : 4U) ||
      copy.HasAny({"tensor", "cp_mask", "ignore_oob"})) {
    return {};
  }
  const auto kind = copy.Has("reduce") ? MemoryAccess::Kind::kAtomic : MemoryAccess::Kind::kWrite;
  return {{MemoryAccess::Kind::kRead, 1, spaces[1], kUnit, 2}, {kind, 0, spaces[0], kUnit, 2}};
}

std::vector<MemoryAccess> AccessesOfMbarrier(const Instruction& update) {
  const size_t operand = HasDestination(update) ? 1 : 0;
  if (!IsPlainAddress(update, operand)) return {};
  return {{update.Has("init") ? MemoryAccess::Kind::kWrite : MemoryAccess::Kind::kAtomic, operand,
           SpaceOf(update), sizeof(uint64_t)}};
}

std::vector<MemoryAccess> AccessesOfMatrix(const Instruction& move) {
  const std::optional<Tile> tile = TileOf(move);
  const size_t operand = HasDestination(move) ? 1 : 0;
  if ((!tile && RowsOf(move) == 0) || !IsPlainAddress(move, operand)) return {};
  return {{HasDestination(move) ? MemoryAccess::Kind::kRead : MemoryAccess::Kind::kWrite, operand,
           SpaceOf(move), tile ? tile->alignment : kMatrixRowBytes}};
}

}  // namespace

std::vector<const Instruction*> InstructionsOf(const Function& function) {
  std::vector<const Instruction*> instructions;
  for (const Statement& statement : function.body) {
    if (const auto* found = std::get_if<Instruction>(&statement)) instructions.push_back(found);
  }
  return instructions;
}

bool IsPragma(const Statement& statement) {
  const auto* directive = std::get_if<Directive>(&statement);
  return directive != nullptr && directive->text.starts_with(".pragma");
}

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

bool HasScalarOperands(const Instruction& instruction) {
  return std::ranges::all_of(instruction.operands,
                             [](const Operand& o) { return o.parts.empty(); });
}

std::optional<StateSpace> SpaceOf(const Instruction& instruction) {
  for (const std::string& modifier : instruction.modifiers) {
    if (const std::optional<StateSpace> space = StateSpaceNamed(modifier)) return space;
  }
  return std::nullopt;
}

uint32_t TransferSize(const Instruction& instruction) {
  const std::optional<Type> type = SourceType(instruction);
  if (!type) return 0;
  const uint32_t width = instruction.Has("v2")   ? 2
                         : instruction.Has("v4") ? 4
                         : instruction.Has("v8") ? 8
                                                 : 1;
  return width * SizeOf(*type);
}

bool HasDestination(const Instruction& instruction) {
  if (instruction.operands.empty()) return false;
  const Operand::Kind first = instruction.operands[0].kind;
  const OpcodeClass opcode = ClassOf(instruction.opcode);
  if (opcode == OpcodeClass::kCall) return first == Operand::Kind::kList;
  if (opcode == OpcodeClass::kBarrier) return instruction.Has("red");
  return first != Operand::Kind::kAddress && opcode != OpcodeClass::kBranch &&
         !IsOneOf(instruction, {"nanosleep", "stackrestore"});
}

bool IsPure(const Instruction& instruction) {
  if (instruction.opcode == "createpolicy") return instruction.Has("fractional");
  return ClassOf(instruction.opcode) == OpcodeClass::kArithmetic && !instruction.Has("cc");
}

bool IsThreadLocal(const Instruction& instruction) {
  if (ClassOf(instruction.opcode) == OpcodeClass::kMatrix) return false;
  return IsPure(instruction) || AccessesMemory(ClassOf(instruction.opcode)) ||
         instruction.opcode == "tex" || !AccessesOf(instruction).empty();
}

bool IsSynchronizingLoad(const Instruction& instruction) {
  return instruction.opcode == "ld" && instruction.HasAny({"volatile", "relaxed", "acquire", "cv"});
}

bool MayOverhang(const Instruction& instruction) {
  const bool loads = instruction.opcode == "ld" && instruction.HasAny({"relaxed", "acquire"});
  return (loads || (instruction.opcode == "atom" && instruction.Has("cas"))) &&
         TransferSize(instruction) <= 4;
}

std::vector<MemoryAccess> AccessesOf(const Instruction& instruction) {
  if (UpdatesMbarrier(instruction)) return AccessesOfMbarrier(instruction);
  if (instruction.opcode == "cp") {
    return instruction.Has("bulk") ? AccessesOfBulkCopy(instruction) : AccessesOfCopy(instruction);
  }
  const OpcodeClass opcode = ClassOf(instruction.opcode);
  if (opcode == OpcodeClass::kMatrix) return AccessesOfMatrix(instruction);
  if (!AccessesMemory(opcode)) return {};
  const MemoryAccess access{.kind = opcode == OpcodeClass::kStore    ? MemoryAccess::Kind::kWrite
                                    : opcode == OpcodeClass::kAtomic ? MemoryAccess::Kind::kAtomic
                                                                     : MemoryAccess::Kind::kRead,
                            .operand = HasDestination(instruction) ? 1U : 0U,
                            .space = SpaceOf(instruction),
                            .size = TransferSize(instruction)};
  if (access.space == StateSpace::kParam || access.size == 0 ||
      !IsPlainAddress(instruction, access.operand) || instruction.Has("bulk")) {
    return {};
  }
  return {access};
}

bool HasUndescribedAccess(const Instruction& instruction) {
  const OpcodeClass opcode = ClassOf(instruction.opcode);
  // These find their matrices through descriptors, which are no address operands.
  if (opcode == OpcodeClass::kTensorCore) return true;
  // A texture unit keeps within bounds by itself.
  if (opcode == OpcodeClass::kHint || opcode == OpcodeClass::kFence ||
      opcode == OpcodeClass::kTexture || instruction.opcode == "createpolicy" ||
      instruction.Has("prefetch") || SpaceOf(instruction) == StateSpace::kParam) {
    return false;
  }
  return std::ranges::count(instruction.operands, Operand::Kind::kAddress, &Operand::kind) != 0 &&
         AccessesOf(instruction).empty();
}

bool UpdatesMbarrier(const Instruction& instruction) {
  return instruction.opcode == "mbarrier" ||
         (instruction.opcode == "cp" && instruction.Has("mbarrier"));
}

bool ReportsToCluster(const Instruction& instruction) {
  return instruction.Has("mbarrier::complete_tx::bytes") &&
         (IsOneOf(instruction, {"st", "red"}) || instruction.Has("multicast::cluster"));
}

std::optional<CallParts> PartsOfCall(const Instruction& instruction) {
  if (instruction.opcode != "call") return std::nullopt;
  CallParts parts;
  for (const Operand& operand : instruction.operands) {
    if (operand.kind == Operand::Kind::kList) {
      (parts.callee == nullptr ? parts.results : parts.arguments) = operand.parts;
    } else if (parts.callee == nullptr) {
      parts.callee = &operand;
    }
  }
  if (parts.callee == nullptr) return std::nullopt;
  return parts;
}

}  // namespace cudacheck::ptx
