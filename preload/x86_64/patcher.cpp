#include "preload/x86_64/patcher.h"

#include <Zydis/Zydis.h>
#include <sys/mman.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

namespace cudacheck {
namespace {

constexpr uint64_t kPage = 4096;
constexpr size_t kJumpSize = 5;
constexpr size_t kRoomPerFunction = 96;
// A rel32 reaches 2 GiB; the rest is for the data that moved instructions refer to.
constexpr uint64_t kReach = uint64_t{15} << 27;

uint64_t WholePages(uint64_t value) { return RoundUp(value, kPage); }

// Maps `size` bytes in the free range closest below the code, else above it, where the heap grows.
void* MapNear(const Range& code, size_t size) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   &std::fclose);
  std::vector<Address> below, above;
  Address free_from = 1 << 16, begin = 0, end = 0;
  while (maps && std::fscanf(maps.get(), "%" SCNx64 "-%" SCNx64 "%*[^\n]", &begin, &end) == 2) {
    if (begin >= free_from + size) {
      if (begin <= code.begin && code.end() - (begin - size) < kReach)
        below.insert(below.begin(), begin - size);
      if (begin > code.begin && free_from + size - code.begin < kReach) above.push_back(free_from);
    }
    free_from = std::max(free_from, end);
  }
  below.insert(below.end(), above.begin(), above.end());
  for (const Address candidate : below) {
    void* mapped = mmap(reinterpret_cast<void*>(candidate), size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (mapped != MAP_FAILED) return mapped;
  }
  return nullptr;
}

class Emitter {
 public:
  explicit Emitter(uint8_t* at) : at_(at) {}

  Address here() const { return reinterpret_cast<Address>(at_); }
  void Bytes(std::span<const uint8_t> bytes) { at_ = std::copy(bytes.begin(), bytes.end(), at_); }
  void Bytes(std::initializer_list<uint8_t> bytes) {
    Bytes(std::span(bytes.begin(), bytes.size()));
  }
  template <typename Value>
  void Put(Value value) {
    std::memcpy(at_, &value, sizeof value);
    at_ += sizeof value;
  }
  void Relative(Address target) { Put(static_cast<int32_t>(target - (here() + sizeof(int32_t)))); }
  void Jump(Address target) {
    Bytes({0xE9});
    Relative(target);
  }

 private:
  uint8_t* at_;
};

class Decoder {
 public:
  explicit Decoder(Range function) : function_(function), next_(function.begin) {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder_, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  }

  bool Step() {
    if (next_ >= function_.end() || ZYAN_FAILED(ZydisDecoderDecodeInstruction(
                                        &decoder_, nullptr, reinterpret_cast<const void*>(next_),
                                        function_.end() - next_, &instruction_))) {
      return false;
    }
    next_ += instruction_.length;
    return true;
  }

  const ZydisDecodedInstruction& instruction() const { return instruction_; }
  Address next() const { return next_; }
  std::span<const uint8_t> bytes() const {
    return {reinterpret_cast<const uint8_t*>(next_ - instruction_.length), instruction_.length};
  }
  bool IsBranch() const { return instruction_.raw.imm[0].is_relative != 0; }
  Address BranchTarget() const { return next_ + instruction_.raw.imm[0].value.s; }
  bool AddressesByRip() const {
    return (instruction_.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 &&
           instruction_.raw.modrm.mod == 0 && instruction_.raw.modrm.rm == 5;
  }

 private:
  ZydisDecoder decoder_{};
  ZydisDecodedInstruction instruction_{};
  Range function_;
  Address next_;
};

// Writes an instruction that does at its new address what the decoded one does at its old.
absl::Status Move(const Decoder& decoder, Emitter& out) {
  const ZydisDecodedInstruction& instruction = decoder.instruction();
  if (instruction.mnemonic == ZYDIS_MNEMONIC_INT3)
    return absl::FailedPreconditionError("it holds a debugger's breakpoint");
  if (decoder.IsBranch()) {
    const uint8_t group = instruction.opcode & 0xF0;
    const bool two_byte = instruction.opcode_map == ZYDIS_OPCODE_MAP_0F;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_JMP) {
      out.Bytes({0xE9});
    } else if (group == (two_byte ? 0x80 : 0x70)) {
      out.Bytes({0x0F, static_cast<uint8_t>(0x80 | (instruction.opcode & 0x0F))});
    } else if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL) {
      // A call is the last to be moved, so it can return to its old place, which can be unwound.
      out.Bytes({0xFF, 0x35, 5, 0, 0, 0, 0xE9});  // push [rip + 5]; jmp
      out.Relative(decoder.BranchTarget());
      out.Put(decoder.next());
      return absl::OkStatus();
    } else {
      return absl::FailedPreconditionError("it starts with a loop");
    }
    out.Relative(decoder.BranchTarget());
    return absl::OkStatus();
  }
  const Address moved = out.here();
  out.Bytes(decoder.bytes());
  if (decoder.AddressesByRip()) {
    const auto displacement =
        static_cast<int64_t>(decoder.next() + instruction.raw.disp.value - out.here());
    if (!std::in_range<int32_t>(displacement))
      return absl::FailedPreconditionError("its data is out of reach");
    Emitter(reinterpret_cast<uint8_t*>(moved + instruction.raw.disp.offset))
        .Put(static_cast<int32_t>(displacement));
  }
  return absl::OkStatus();
}

bool BranchesInto(Range function, Range moved) {
  for (Decoder decoder(function); decoder.Step();) {
    const bool recursion = decoder.instruction().mnemonic == ZYDIS_MNEMONIC_CALL;
    if (decoder.IsBranch() && !recursion && moved.Contains(decoder.BranchTarget())) return true;
  }
  return false;
}

}  // namespace

Patcher::Patcher(Range code, size_t functions) {
  const Address first_page = code.begin / kPage * kPage;
  const size_t size = WholePages(functions * kRoomPerFunction);
  void* arena = MapNear(code, size);
  if (arena == nullptr) {
    status_ = absl::ResourceExhaustedError("there is no free address near it");
    return;
  }
  arena_ = {static_cast<uint8_t*>(arena), size};
  const Range pages{first_page, WholePages(code.end()) - first_page};
  if (mprotect(reinterpret_cast<void*>(pages.begin), pages.size,
               PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    status_ = absl::ErrnoToStatus(errno, "its code cannot be made writable");
    return;
  }
  code_pages_ = pages;
}

Patcher::~Patcher() {
  if (!arena_.empty()) mprotect(arena_.data(), arena_.size(), PROT_READ | PROT_EXEC);
  if (code_pages_.size != 0)
    mprotect(reinterpret_cast<void*>(code_pages_.begin), code_pages_.size, PROT_READ | PROT_EXEC);
}

absl::StatusOr<void*> Patcher::Redirect(Range function, void* hook, const void* tag,
                                        const void* slot) {
  if (!status_.ok()) return status_;
  if (arena_.size() - used_ < kRoomPerFunction)
    return absl::ResourceExhaustedError("too many functions");
  uint8_t* const original = &arena_[used_];
  Emitter out(original);
  Decoder decoder(function);
  while (decoder.next() < function.begin + kJumpSize) {
    if (!decoder.Step()) return absl::FailedPreconditionError("it is too short to hold a jump");
    if (absl::Status moved = Move(decoder, out); !moved.ok()) return moved;
  }
  if (BranchesInto(function, {function.begin, decoder.next() - function.begin})) {
    return absl::FailedPreconditionError("it branches back into its first instructions");
  }
  out.Jump(decoder.next());

  const Address thunk = out.here();
  out.Bytes({0x49, 0xBB});  // movabs r11, tag; no argument travels in r11
  out.Put(reinterpret_cast<Address>(tag));
  out.Bytes({0x64, 0x4C, 0x89, 0x1C, 0x25});  // mov fs:[offset], r11
  out.Put(static_cast<int32_t>(static_cast<const char*>(slot) -
                               static_cast<char*>(__builtin_thread_pointer())));
  out.Bytes({0xFF, 0x25, 0, 0, 0, 0});  // jmp [rip]
  out.Put(reinterpret_cast<Address>(hook));
  used_ += kRoomPerFunction;

  Emitter(reinterpret_cast<uint8_t*>(function.begin)).Jump(thunk);
  return original;
}

}  // namespace cudacheck
