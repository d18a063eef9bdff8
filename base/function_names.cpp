#include "base/function_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "absl/strings/str_replace.h"

namespace cudacheck {

namespace {

// Under -rdc, nvcc puts __nv_static_, a length, and a file's tag of that length before the name of
// a static kernel.
std::string_view WithoutFilePrefix(std::string_view symbol) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!symbol.starts_with(kPrefix)) return symbol;
  size_t length = 0;
  const char* end = std::from_chars(symbol.begin() + kPrefix.size(), symbol.end(), length).ptr;
  const std::string_view rest(end, symbol.end());
  return length != 0 && rest.size() > 2 && length < rest.size() - 2 ? rest.substr(length + 2)
                                                                    : symbol;
}

}  // namespace

std::string Demangle(std::string_view symbol) {
  if (symbol.find_first_of(" (") != std::string::npos) return std::string(symbol);
  symbol = WithoutFilePrefix(symbol);
  std::string name(symbol.substr(0, symbol.find_first_of(".@", 1)));
  // Without the prefix, a C function called "f" or "i" would be read as a type.
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  // That is how Numba writes Python's <locals>, the scope of a kernel that a function defines.
  return text ? absl::StrReplaceAll(text.get(), {{"::_3clocals_3e::", "::"}}) : name;
}

std::string BareName(std::string_view function) {
  const std::string text =
      absl::StrReplaceAll(std::string(function), {{"(anonymous namespace)::", ""},
                                                  {") const", ")"},
                                                  {"> const", ">"},
                                                  {"operator new", "operator_new"},
                                                  {"operator delete", "operator_delete"}});
  std::string name;
  int depth = 0;
  for (const char letter : text) {
    if (depth == 0 && name.ends_with("operator") && letter != '_') break;
    if (letter == '<' || letter == '(' || letter == '[') {
      ++depth;
    } else if (letter == '>' || letter == ')' || letter == ']') {
      depth -= depth > 0 ? 1 : 0;
    } else if (depth == 0 && letter == ' ') {
      name.clear();  // that was the return type
    } else if (depth == 0) {
      name += letter;
    }
  }
  return name.empty() ? text : name;
}

std::string Abbreviate(const std::string& function) {
  constexpr size_t kLongestWhole = 90;
  const std::string name = absl::StrReplaceAll(function, {{"(anonymous namespace)::", ""}});
  return name.size() <= kLongestWhole ? name : BareName(function) + "(...)";
}

// By the outermost namespace in the mangled name. A static function's has one of nvcc's around it.
bool IsOwnedByLibrary(std::string_view name) {
  if (!name.starts_with("_Z")) return false;
  name.remove_prefix(std::min(name.find_first_not_of("_ZNK"), name.size()));
  while (true) {
    size_t length = 0;
    name.remove_prefix(std::from_chars(name.begin(), name.end(), length).ptr - name.begin());
    const std::string_view space = name.substr(0, length);
    name.remove_prefix(space.size());
    if (!space.starts_with("_INTERNAL_"))
      return space == "cub" || space == "thrust" || space == "cooperative_groups";
  }
}

}  // namespace cudacheck
