#include "device/watch/polling_x86.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

namespace cudacheck {
namespace {

constexpr int kMaxPathLength = 80;
constexpr int kMaxInstructions = 2000;
constexpr uint64_t kRedZoneBytes = 128, kFrameBytes = 64 << 10;

// In the order of Zydis's registers.
constexpr int kContextIndex[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                   REG_R12, REG_R13, REG_R14, REG_R15};
constexpr int kCallerSaved[] = {0, 1, 2, 6, 7, 8, 9, 10, 11};

struct Decoded {
  ZydisDecodedInstruction instruction;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  Address next = 0;

  bool Read(Address at) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, reinterpret_cast<const void*>(at),
                                             ZYDIS_MAX_INSTRUCTION_LENGTH, &instruction,
                                             operands))) {
      return false;
    }
    next = at + instruction.length;
    return true;
  }

  std::optional<Address> Target() const {
    if (operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return std::nullopt;
    return next + operands[0].imm.value.s;
  }
};

// Whether a function is an entry of the procedure linkage table.
bool LeadsToLibrary(Address function) {
  Decoded first;
  if (!first.Read(function)) return false;
  if (first.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64 && !first.Read(first.next)) return false;
  return first.instruction.mnemonic == ZYDIS_MNEMONIC_JMP &&
         first.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
}

// One way through the code, with what is known of the registers along it.
class Path {
 public:
  enum class Step : uint8_t { kGoesOn, kEnds, kLoops };

  Path(const ucontext_t& context, Address flag)
      : at_(context.uc_mcontext.gregs[REG_RIP]),
        flag_(flag),
        frame_(context.uc_mcontext.gregs[REG_RSP] - kRedZoneBytes) {
    for (size_t i = 0; i < registers_.size(); ++i) {
      registers_[i] = context.uc_mcontext.gregs[kContextIndex[i]];
    }
  }

  // The other side of a branch is added to `others`.
  Step Advance(std::vector<Path>& others) {
    Decoded code;
    if (++length_ > kMaxPathLength || !code.Read(at_)) return Step::kEnds;
    std::optional<Address> target = code.Target();
    switch (code.instruction.meta.category) {
      case ZYDIS_CATEGORY_RET:
        return Step::kEnds;
      case ZYDIS_CATEGORY_CALL:
        // A launch takes two calls, and any use of the value comes after its test.
        if (!target || !LeadsToLibrary(*target) || !tested_ || std::exchange(called_, true)) {
          return Step::kEnds;
        }
        for (int index : kCallerSaved) registers_.at(index).reset();
        break;
      case ZYDIS_CATEGORY_UNCOND_BR:
        if (!target) return Step::kEnds;
        at_ = *target;
        return Step::kGoesOn;
      case ZYDIS_CATEGORY_COND_BR:
        if (!target) return Step::kEnds;
        tested_ = true;
        others.emplace_back(*this).at_ = *target;
        break;
      case ZYDIS_CATEGORY_NOP:
      case ZYDIS_CATEGORY_WIDENOP:
        break;
      default:
        if (Step step = Execute(code); step != Step::kGoesOn) return step;
    }
    at_ = code.next;
    return Step::kGoesOn;
  }

 private:
  using Value = std::optional<uint64_t>;

  Value* Register(ZydisRegister name) {
    size_t index =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;
    return index < registers_.size() ? &registers_[index] : nullptr;
  }

  Value ValueOf(ZydisRegister name) {
    if (name == ZYDIS_REGISTER_NONE) return 0;
    const Value* value = Register(name);
    return value == nullptr ? std::nullopt : *value;
  }

  Value AddressOf(const ZydisDecodedOperandMem& memory, Address next) {
    Value base = memory.base == ZYDIS_REGISTER_RIP ? next : ValueOf(memory.base);
    Value index = ValueOf(memory.index);
    if (!base || !index) return std::nullopt;
    return *base + *index * memory.scale + memory.disp.value;
  }

  Step Execute(const Decoded& code) {
    std::span operands(code.operands, code.instruction.operand_count);
    Value moved;  // what a move or lea of 64 bits would give
    for (const ZydisDecodedOperand& operand : operands) {
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && &operand == &code.operands[1]) {
        moved = ValueOf(operand.reg.value);
      }
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
      Value address = AddressOf(operand.mem, code.next);
      if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
        moved = address;
      } else if (!address) {
        return Step::kEnds;
      } else if (Step step = Access(operand, *address, moved); step != Step::kGoesOn) {
        return step;
      }
    }
    ZydisMnemonic mnemonic = code.instruction.mnemonic;
    // Unoptimised code adds a field's offset in an instruction of its own.
    bool offsets = mnemonic == ZYDIS_MNEMONIC_ADD &&
                   operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (offsets) moved = ValueOf(operands[0].reg.value);
    if (offsets && moved) *moved += operands[1].imm.value.s;
    bool moves = (offsets || mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA) &&
                 code.instruction.operand_width == 64;
    for (const ZydisDecodedOperand& operand : operands) {
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || !Writes(operand)) continue;
      if (Value* value = Register(operand.reg.value)) *value = moves ? moved : std::nullopt;
    }
    return Step::kGoesOn;
  }

  Step Access(const ZydisDecodedOperand& operand, Address address, Value& loaded) {
    if (address == flag_ && !Writes(operand)) {
      if (std::ranges::count(flag_reads_, at_) != 0) return Step::kLoops;
      flag_reads_.push_back(at_);
      tested_ = called_ = false;
      return Step::kGoesOn;
    }
    if (address - frame_ >= kFrameBytes && operand.mem.base != ZYDIS_REGISTER_RIP) {
      return Step::kEnds;
    }
    if (Writes(operand)) {
      written_.push_back(address);
    } else if (operand.size == 64 && std::ranges::count(written_, address) == 0) {
      std::memcpy(&loaded.emplace(), reinterpret_cast<const void*>(address), sizeof(uint64_t));
    }
    return Step::kGoesOn;
  }

  static bool Writes(const ZydisDecodedOperand& operand) {
    return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  }

  Address at_, flag_, frame_;
  std::array<Value, 16> registers_;
  std::vector<Address> flag_reads_, written_;
  int length_ = 0;
  bool tested_ = false, called_ = false;  // since the last read of the flag
};

}  // namespace

bool IsPolling(const ucontext_t& context, Address address) {
  std::vector<Path> paths{Path(context, address)};
  int budget = kMaxInstructions;
  // Breadth first, since a polling loop is short.
  for (size_t i = 0; i < paths.size() && budget > 0; ++i) {
    Path path = paths[i];
    Path::Step step = Path::Step::kGoesOn;
    for (; step == Path::Step::kGoesOn; --budget) step = path.Advance(paths);
    if (step == Path::Step::kLoops) return true;
  }
  return false;
}

}  // namespace cudacheck
