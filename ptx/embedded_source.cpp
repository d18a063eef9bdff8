#include "ptx/embedded_source.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/function_names.h"
#include "base/text.h"

namespace cudacheck::ptx {
namespace {

// Lines of the source.
struct Definition {
  int64_t name = 0, first = 0, last = 0;
};

bool IsPartOfName(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

// Whether the name at this place is the one that a __global__ declares.
bool IsKernelsName(std::string_view text, size_t at, size_t size) {
  const size_t keyword = text.rfind("__global__", at);
  const size_t next = text.find_first_not_of(" \t\r\n", at + size);
  return keyword != text.npos && next != text.npos && text[next] == '(' &&
         !IsPartOfName(text[at - 1]) && text.find_first_of("{;", keyword) > at;
}

std::optional<Definition> FindDefinition(std::string_view text, bool is_script,
                                         std::string_view kernel) {
  std::vector<size_t> places;
  for (size_t at = text.find(kernel, 1); at != text.npos; at = text.find(kernel, at + 1)) {
    if (IsKernelsName(text, at, kernel.size())) places.push_back(at);
  }
  if (places.size() != 1) return std::nullopt;
  const auto line_of = [&](size_t at) -> int64_t {
    return SplitLines(text.substr(0, at + 1)).size();
  };
  if (!is_script) return Definition{line_of(places[0]), 1, line_of(text.size())};
  const size_t end = std::min(text.find(R"(""")", places[0]), text.find("'''", places[0]));
  const size_t begin = end != text.npos ? text.rfind(text.substr(end, 3), places[0]) : end;
  if (begin == text.npos) return std::nullopt;
  return Definition{line_of(places[0]), line_of(begin), line_of(end)};
}

// The compiler starts a function with the position of its name.
std::optional<Position> PositionOfName(const Function& function) {
  for (const Statement& statement : function.body) {
    if (const auto* loc = std::get_if<Loc>(&statement)) return loc->position;
  }
  return std::nullopt;
}

void MovePositions(Module& module, Position name, const Definition& definition, uint32_t file) {
  const auto move = [&](Position& position) {
    const int64_t line = definition.name + position.line - name.line;
    if (position.file == name.file && position.line != 0 && line >= definition.first &&
        line <= definition.last) {
      position = {file, static_cast<uint32_t>(line), position.column};
    }
  };
  for (auto& item : module.items) {
    auto* function = std::get_if<Function>(&item);
    if (function == nullptr) continue;
    for (Statement& statement : function->body) {
      auto* loc = std::get_if<Loc>(&statement);
      if (loc != nullptr) move(loc->position);
      if (loc != nullptr && loc->inlined_at) move(*loc->inlined_at);
    }
  }
}

}  // namespace

void MovePositionsToSource(Module& module, const std::string& path, std::string_view text) {
  if (module.files.empty()) return;
  const uint32_t number = module.files.rbegin()->first + 1;
  for (const auto& item : module.items) {
    const auto* kernel = std::get_if<Function>(&item);
    const std::optional<Position> name =
        kernel != nullptr && kernel->is_kernel ? PositionOfName(*kernel) : std::nullopt;
    const auto file = name ? module.files.find(name->file) : module.files.end();
    std::error_code ignored;
    if (file == module.files.end() || file->first == number ||
        std::filesystem::exists(file->second, ignored))
      continue;
    if (const std::optional<Definition> definition =
            FindDefinition(text, path.ends_with(".py"), KernelName(kernel->name))) {
      module.files[number] = path;
      MovePositions(module, *name, *definition, number);
    }
  }
}

}  // namespace cudacheck::ptx
