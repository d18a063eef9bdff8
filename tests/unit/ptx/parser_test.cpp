#include "ptx/parser.h"

#include <gtest/gtest.h>

#include <random>

#include "ptx/printer.h"
#include "ptx/source_map.h"

namespace cudacheck::ptx {
namespace {

constexpr char kModule[] = R"(
.version 8.0 // a comment
.target sm_75, debug
.address_size 64
.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.global .attribute(.managed) .align 4 .u32 grid[2][3] = {{1}, {4, 5}};
.const .b8 text[] = {104, 0xFF00(generic(grid)+4), 0};
.visible .entry k(.param .u64 .ptr .global .align 8 p) .maxntid 256, 1, 1 {
  .reg .b32 %r<4>, extra;
  .loc 1 10 3
  .loc 1 20 5, function_name $L__name, inlined_at 1 10 3
  .loc 1 30 7, function_name $L__name+2, inlined_at 1 20 5
  @!%p1 ld.global.L1::no_allocate.v2.u32 {%r1, _}, [%rd1+-8];
  { .reg.pred p; again: shfl.sync.up.b32 %r2|p, %tid.x, (1<<4)-1, 0f3F800000, -1.5; }
  list: .branchtargets a, b;
  shape: .callprototype ()_ (.param .b32 _);
  call.uni (x), vprintf, (y, z);
}
.file 1 "caf\303\251.cu", 12, 34
.section .debug_str { $L__name: .b8 102,111
.b8 111,0 }
)";

TEST(Parser, ReadsDeclarationsAndOperands) {
  const absl::StatusOr<Module> module = Parse(kModule);
  ASSERT_TRUE(module.ok()) << module.status();
  const auto& grid = std::get<Variable>(module->items[1]);
  EXPECT_TRUE(grid.managed);
  EXPECT_EQ(grid.Size(), 24U);
  ASSERT_EQ(grid.initializer.size(), 5U);
  EXPECT_EQ(grid.initializer[3].value, 4);
  EXPECT_EQ(std::get<Variable>(module->items[2]).Size(), 3U);
  const auto& kernel = std::get<Function>(module->items[3]);
  EXPECT_EQ(kernel.parameters[0].Alignment(), 8U);
  EXPECT_EQ(std::get<Instruction>(kernel.body[5]).operands[1].value, -8);
  EXPECT_EQ(std::get<Instruction>(kernel.body[9]).operands[2].value, 15);
  EXPECT_EQ(module->files.at(1), "café.cu");
}

Module WithoutDebugInformation(Module module) {
  module.files.clear();
  module.debug_strings.clear();
  for (auto& item : module.items) {
    auto* function = std::get_if<Function>(&item);
    if (function == nullptr) continue;
    std::erase_if(function->body,
                  [](const Statement& s) { return std::holds_alternative<Loc>(s); });
  }
  return module;
}

TEST(Parser, PrintThenParseKeepsTheCodeOfDamagedTextToo) {
  std::mt19937 random(1);
  int parsed = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = kModule;
    for (int edit = 0; edit < round % 3; ++edit) {
      text[random() % text.size()] = text[random() % text.size()];
    }
    const absl::StatusOr<Module> module = Parse(text);
    if (!module.ok()) continue;
    ++parsed;
    const absl::StatusOr<Module> again = Parse(Print(*module));
    ASSERT_TRUE(again.ok() && *again == WithoutDebugInformation(*module)) << text;
  }
  EXPECT_GT(parsed, 1100);
}

TEST(Parser, NamesTheLineAndRefusesPastItsLimits) {
  const auto error = [](const std::string& text) {
    return std::string(Parse(".version 8.0\n" + text).status().message());
  };
  EXPECT_TRUE(error("\n.global .u32 ?;").starts_with("PTX line 3: expected a name"));
  EXPECT_NE(error(".entry k() " + std::string(100000, '{')).find("nested"), std::string::npos);
  EXPECT_NE(error(".global .u64 a[1000000000][1000000000];").find("limit"), std::string::npos);
  EXPECT_NE(error(".global .u32 a = 1/0;").find("division"), std::string::npos);
}

TEST(SourceMap, FollowsInlinedCalls) {
  const absl::StatusOr<Module> module = Parse(kModule);
  ASSERT_TRUE(module.ok());
  std::string seen;
  for (const SourceFrame& frame : FramesAt(*module, std::get<Function>(module->items[3]), 5)) {
    seen += frame.function + ":" + std::to_string(frame.line) + " ";
  }
  EXPECT_EQ(seen, "o:30 foo:20 k:10 ");
}

}  // namespace
}  // namespace cudacheck::ptx
