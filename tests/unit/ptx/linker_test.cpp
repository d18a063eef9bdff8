#include "ptx/linker.h"

#include <gtest/gtest.h>

#include "ptx/flag_use.h"
#include "ptx/instructions.h"
#include "ptx/parser.h"

namespace cudacheck::ptx {
namespace {

Module File(const std::string& text) { return Parse(".version 8.0 " + text).value(); }

TEST(Linker, AStrongDefinitionWinsOverAWeakOneAndADeclaration) {
  const LinkedProgram program(
      {File(".extern .func f(); .extern .global .u32 v; .entry k() { call f; }"),
       File(".weak .func f() { trap; } .weak .global .u32 v = 1;"),
       File(".visible .func f() { ret; } .weak .global .u32 v = 2;")});
  EXPECT_EQ(program.symbols().size(), 3U);
  EXPECT_EQ(InstructionsOf(*program.Find("k")->callees.at(0)->function).at(0)->opcode, "ret");
  EXPECT_EQ(program.Find("v")->variable->initializer.at(0).value, 1);
}

TEST(Linker, EachFileKeepsItsOwnStatics) {
  const LinkedProgram program({File(".global .u32 own = 1; .visible .global .u64 first = own;"),
                               File(".global .u32 own = 2; .entry k() { ld.u32 %r1, [own]; }")});
  const Symbol& kernel = *program.Find("k");
  const Symbol* own = kernel.Global(InstructionsOf(*kernel.function).at(0)->operands[1].name);
  ASSERT_NE(own, nullptr);
  EXPECT_EQ(own->variable->initializer.at(0).value, 2);
  EXPECT_EQ(SourceName(own->name()), "own");
  EXPECT_EQ(program.Find("first")->addressed.at(0)->variable->initializer.at(0).value, 1);
}

TEST(Linker, AnAliasIsItsTargetInEveryFile) {
  const LinkedProgram program(
      {File(".extern .func other(); .entry k() { call other; }"),
       File(".visible .func f() { ret; } .visible .func other(); .alias other, f;")});
  EXPECT_EQ(program.Find("k")->callees.at(0), program.Find("f"));
  EXPECT_EQ(InstructionsOf(*program.Find("k")->function).at(0)->operands[0].name, "f");
}

TEST(Linker, InnerNamesHideOuterOnes) {
  const LinkedProgram program({File(R"(.global .u32 x; .entry k() {
      .reg .b32 x, %r<3>;
      { .reg .b64 %r<2>; L: add.u32 %r1, %r2, x; bra L; }
      { L: bra L; } })")});
  const Symbol& kernel = *program.Find("k");
  const std::vector<const Instruction*> code = InstructionsOf(*kernel.function);
  EXPECT_EQ(kernel.locals.WidthOf(code[0]->operands[0].name), 8U);
  EXPECT_EQ(kernel.locals.WidthOf(code[0]->operands[1].name), 4U);
  EXPECT_EQ(kernel.locals.Find("%r3"), nullptr);
  EXPECT_NE(code[1]->operands[0].name, code[2]->operands[0].name);
  EXPECT_TRUE(kernel.addressed.empty());
}

TEST(FlagUse, FollowsCallsAndIgnoresSharedMemory) {
  const LinkedProgram program({File(R"(
    .func fence() { membar.sys; ret; }
    .func outer() { call.uni fence, (); ret; }
    .global .u64 pointer = outer;
    .entry calls() { call.uni outer, (); ret; }
    .entry indirect() { call %rd1, (), prototype; ret; }
    .entry counts() { atom.global.add.u32 %r1, [%rd1], 1; ret; }
    .entry reduces() { ld.volatile.shared.u32 %r1, [%r2]; membar.gl; ret; })")});
  EXPECT_TRUE(MaySignalHost(*program.Find("calls")));
  EXPECT_TRUE(MaySignalHost(*program.Find("indirect")));
  EXPECT_FALSE(MaySignalHost(*program.Find("counts")));
  EXPECT_FALSE(MaySignalHost(*program.Find("reduces")));
}

TEST(FlagUse, KnowsHowFlagsArePolled) {
  const LinkedProgram program({File(R"(
    .entry loads() { ld.volatile.global.u32 %r1, [%rd1]; ret; }
    .entry swaps() { atom.global.cas.b32 %r1, [%rd1], 1, 2; ret; }
    .entry adds_nothing() { atom.global.add.u32 %r1, [%rd1], 0; ret; }
    .entry arrives() { membar.gl; atom.global.add.u32 %r1, [%rd1], 1; ret; }
    .entry counts() { atom.global.add.u32 %r1, [%rd1], 1; ret; }
    .entry locks_its_block() { atom.shared.exch.b32 %r1, [%r2], 1; membar.cta; ret; })")});
  for (const char* name : {"loads", "swaps", "adds_nothing", "arrives"})
    EXPECT_TRUE(MayWaitForFlag(*program.Find(name))) << name;
  EXPECT_FALSE(MayWaitForFlag(*program.Find("counts")));
  EXPECT_FALSE(MayWaitForFlag(*program.Find("locks_its_block")));
}

}  // namespace
}  // namespace cudacheck::ptx
