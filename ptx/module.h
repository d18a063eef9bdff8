// A PTX module as written: what the parser makes and the printer takes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cudacheck::ptx {

enum class Type : uint8_t {
  kPred,
  kB8,
  kB16,
  kB32,
  kB64,
  kB128,
  kU8,
  kU16,
  kU32,
  kU64,
  kS8,
  kS16,
  kS32,
  kS64,
  kF16,
  kF16x2,
  kBf16,
  kBf16x2,
  kF32,
  kF64,
  kTexRef,
  kSamplerRef,
  kSurfRef,
};

enum class StateSpace : uint8_t { kReg, kParam, kLocal, kShared, kConst, kGlobal, kTex };
enum class Linkage : uint8_t { kInternal, kVisible, kExtern, kWeak, kCommon };

std::optional<Type> TypeNamed(std::string_view name);  // "u32", without the dot
std::string_view NameOf(Type type);
uint32_t SizeOf(Type type);                                        // in bytes; 1 for a predicate
std::optional<StateSpace> StateSpaceNamed(std::string_view name);  // "shared::cta" is kShared
std::string_view NameOf(StateSpace space);
std::optional<Linkage> LinkageNamed(std::string_view name);
std::string_view NameOf(Linkage linkage);  // empty for kInternal

struct Operand {
  enum class Kind : uint8_t {
    kName,     // register, special register ("%tid.x"), variable, function, label or "_"; + value
    kInteger,  // value
    kFloat32,  // value holds the bits (0f...)
    kFloat64,  // value holds the bits (0d... or a decimal literal)
    kAddress,  // [name + value]; no name if absolute; parts: what follows a comma (textures)
    kVector,   // {parts}
    kList,     // (parts), in calls
    kPair,     // parts[0]|parts[1]
    kGeneric,  // generic(name) + value, in initialisers
    kMasked,   // one byte of an address in an initialiser: value(parts[0]), as in 0xFF00(name)
  };
  Kind kind = Kind::kName;
  bool negated = false;  // !%p
  std::string name;
  int64_t value = 0;
  std::vector<Operand> parts;

  bool operator==(const Operand&) const = default;
};

// A vector's parts, or else the operand itself.
inline std::span<const Operand> ElementsOf(const Operand& operand) {
  return operand.kind == Operand::Kind::kVector ? std::span(operand.parts) : std::span(&operand, 1);
}

// @p or @!p
struct Guard {
  std::string name;  // of the predicate register
  bool negated = false;

  bool empty() const { return name.empty(); }
  Guard Inverse() const { return {name, !negated}; }
  bool operator==(const Guard&) const = default;
};

struct Instruction {
  Guard guard;
  std::string opcode;                  // "ld"
  std::vector<std::string> modifiers;  // "global", "v4", "f32", "L1::no_allocate"
  std::vector<Operand> operands;

  bool Has(std::string_view modifier) const;
  bool HasAny(std::initializer_list<std::string_view> choices) const;
  bool operator==(const Instruction&) const = default;
};

// Any declaration: a register or a run of them, a parameter, or memory.
struct Variable {
  Linkage linkage = Linkage::kInternal;
  StateSpace space = StateSpace::kReg;
  bool managed = false;
  uint32_t alignment = 0;  // 0 if not given
  uint32_t vector_width = 1;
  Type type = Type::kB8;
  std::string attributes;  // others, verbatim, such as ".ptr .global .align 1"
  std::string name;
  uint32_t register_count = 0;       // 10 in %r<10>
  std::vector<uint64_t> dimensions;  // 0 stands for [] without an initialiser
  std::vector<Operand> initializer;  // flattened; elements past its end are zero

  uint64_t Size() const;
  uint32_t Alignment() const;  // as given, else natural
  bool operator==(const Variable&) const = default;
};

struct Position {
  uint32_t file = 0, line = 0, column = 0;
  auto operator<=>(const Position&) const = default;
};

struct Loc {
  Position position;
  std::optional<Operand> function_name;  // a label in .debug_str, with an offset
  std::optional<Position> inlined_at;
  bool operator==(const Loc&) const = default;
};

struct Label {
  std::string name;
  bool operator==(const Label&) const = default;
};

// `label: .branchtargets a, b;` and `label: .calltargets f, g;`
struct TargetList {
  std::string label;
  bool calls = false;
  std::vector<std::string> targets;
  bool operator==(const TargetList&) const = default;
};

// Text that is kept verbatim, such as .pragma, or .callprototype with its label.
struct Directive {
  std::string text;
  bool operator==(const Directive&) const = default;
};

// Braces: declarations and labels inside them hide outer ones.
struct ScopeBegin {
  bool operator==(const ScopeBegin&) const = default;
};
struct ScopeEnd {
  bool operator==(const ScopeEnd&) const = default;
};

using Statement =
    std::variant<Instruction, Label, Variable, Loc, TargetList, Directive, ScopeBegin, ScopeEnd>;

// Such as .maxntid 256, 1, 1 or .noreturn.
struct FunctionAttribute {
  std::string name;  // without the dot
  std::vector<uint64_t> values;
  bool operator==(const FunctionAttribute&) const = default;
};

struct Function {
  Linkage linkage = Linkage::kInternal;
  bool is_kernel = false;
  bool defined = false;  // else a declaration
  std::string name;
  std::vector<Variable> results, parameters;
  std::vector<FunctionAttribute> attributes;
  std::vector<Statement> body;
  bool operator==(const Function&) const = default;
};

struct Alias {
  std::string name, target;
  bool operator==(const Alias&) const = default;
};

inline constexpr char kDebugStringSection[] = ".debug_str";

struct Module {
  std::string version;               // "8.7"
  std::vector<std::string> targets;  // "sm_75", "debug"
  // In source order, since a name is declared before its use.
  std::vector<std::variant<Variable, Function, Alias, Directive>> items;
  std::map<uint32_t, std::string> files;
  std::string debug_strings;  // the text of .debug_str; the other sections are dropped
  bool operator==(const Module&) const = default;
};

}  // namespace cudacheck::ptx
