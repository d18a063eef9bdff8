#include "ptx/source_map.h"

#include <algorithm>

#include "ptx/linker.h"
#include "ptx/scanner.h"

namespace cudacheck::ptx {
namespace {

// .debug_str holds labels, each followed by `.b8` lines that spell a name.
std::string DebugString(const Module& module, const Operand& label) {
  const std::string_view text = module.debug_strings;
  const size_t start = label.name == kDebugStringSection ? 0 : text.find(label.name + ":");
  if (start == text.npos) return {};
  Scanner in(text.substr(start));
  std::string name;
  for (int64_t skip = label.value; !in.AtEnd();) {
    if (in.AtName()) {
      in.Name();
      in.Expect(':');
    } else if (!in.AcceptDirective("b8") && !in.Accept(',')) {
      const auto byte = static_cast<char>(in.Unsigned(255));
      if (skip-- > 0) continue;
      if (byte == '\0') break;
      name += byte;
    }
  }
  return name;
}

// The last .loc before `index` that `fits`; moves `index` to it.
template <typename Predicate>
const Loc* PreviousLoc(const Function& function, size_t& index, Predicate fits) {
  while (index > 0) {
    const Loc* loc = std::get_if<Loc>(&function.body[--index]);
    if (loc != nullptr && fits(*loc)) return loc;
  }
  return nullptr;
}

}  // namespace

std::vector<SourceFrame> FramesAt(const Module& module, const Function& function,
                                  size_t statement) {
  std::vector<SourceFrame> frames;
  const auto add = [&](std::string name, const Position& position) {
    const auto file = module.files.find(position.file);
    frames.push_back(
        {std::move(name), file != module.files.end() ? file->second : "", position.line});
  };
  size_t index = std::min(statement, function.body.size());
  // Line 0 marks code that the compiler merged from several lines.
  const Loc* loc = PreviousLoc(function, index, [](const Loc& l) { return l.position.line != 0; });
  if (loc == nullptr) return {{.function = SourceName(function.name)}};
  Position position = loc->position;
  // A call site's own .loc precedes the inlined code, and says whether it is inlined in turn.
  while (loc != nullptr && loc->inlined_at) {
    const Position caller = *loc->inlined_at;
    add(loc->function_name ? DebugString(module, *loc->function_name) : "", position);
    position = caller;
    loc = PreviousLoc(function, index, [&](const Loc& l) { return l.position == position; });
  }
  add(SourceName(function.name), position);
  return frames;
}

}  // namespace cudacheck::ptx
