#include "ptx/module.h"

#include <algorithm>
#include <array>

namespace cudacheck::ptx {
namespace {

// Each is indexed by its enumeration.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"pred", "b8",     "b16", "b32", "b64",    "b128",       "u8",     "u16",
     "u32",  "u64",    "s8",  "s16", "s32",    "s64",        "f16",    "f16x2",
     "bf16", "bf16x2", "f32", "f64", "texref", "samplerref", "surfref"});
constexpr auto kTypeSizes =
    std::to_array<uint8_t>({1, 1, 2, 4, 8, 16, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 2, 4, 4, 8, 8, 8, 8});
constexpr auto kSpaceNames =
    std::to_array<std::string_view>({"reg", "param", "local", "shared", "const", "global", "tex"});
constexpr auto kLinkageNames =
    std::to_array<std::string_view>({"", "visible", "extern", "weak", "common"});
static_assert(kTypeNames.size() == kTypeSizes.size());

template <typename Enum, size_t kCount>
std::optional<Enum> Named(const std::array<std::string_view, kCount>& names,
                          std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (name.empty() || found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::optional<Type> TypeNamed(std::string_view name) { return Named<Type>(kTypeNames, name); }
std::string_view NameOf(Type type) { return kTypeNames[static_cast<size_t>(type)]; }
uint32_t SizeOf(Type type) { return kTypeSizes[static_cast<size_t>(type)]; }

std::optional<StateSpace> StateSpaceNamed(std::string_view name) {
  if (name == "shared::cta" || name == "shared::cluster") return StateSpace::kShared;
  if (name == "param::entry" || name == "param::func") return StateSpace::kParam;
  return Named<StateSpace>(kSpaceNames, name);
}
std::string_view NameOf(StateSpace space) { return kSpaceNames[static_cast<size_t>(space)]; }

std::optional<Linkage> LinkageNamed(std::string_view name) {
  return Named<Linkage>(kLinkageNames, name);
}
std::string_view NameOf(Linkage linkage) { return kLinkageNames[static_cast<size_t>(linkage)]; }

bool Instruction::Has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

bool Instruction::HasAny(std::initializer_list<std::string_view> choices) const {
  return std::ranges::find_first_of(modifiers, choices) != modifiers.end();
}

uint64_t Variable::Size() const {
  uint64_t size = uint64_t{SizeOf(type)} * vector_width;
  for (const uint64_t dimension : dimensions) size *= dimension;
  return size;
}

uint32_t Variable::Alignment() const {
  return alignment != 0 ? alignment : SizeOf(type) * vector_width;
}

}  // namespace cudacheck::ptx
