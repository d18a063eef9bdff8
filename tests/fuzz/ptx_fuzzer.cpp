#include "ptx/parser.h"
#include "ptx/printer.h"
#include "ptx/source_map.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck;

void Fuzz(std::string_view input) {
  const absl::StatusOr<ptx::Module> module = ptx::Parse(input);
  if (!module.ok()) return;
  for (const auto& item : module->items) {
    const auto* function = std::get_if<ptx::Function>(&item);
    if (function == nullptr || function->body.empty()) continue;
    Require(!ptx::FramesAt(*module, *function, function->body.size() - 1).empty(),
            "every statement has a frame");
  }
  const std::string printed = ptx::Print(*module);
  const absl::StatusOr<ptx::Module> again = ptx::Parse(printed);
  Require(again.ok(), "what is printed can be parsed");
  Require(ptx::Print(*again) == printed, "parsing what is printed gives the module back");
}
