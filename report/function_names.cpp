#include "report/function_names.h"

#include "absl/strings/str_replace.h"
#include "analyzer/wording.h"

namespace cudacheck::report {

std::string Demangle(const std::string& symbol) {
  if (symbol.find_first_of(" (") != std::string::npos) return symbol;
  return Demangled(symbol.substr(0, symbol.find_first_of(".@", 1)));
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

}  // namespace cudacheck::report
