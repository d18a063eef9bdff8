#include <gtest/gtest.h>

#include "ptx/argument_use.h"
#include "ptx/control_flow.h"
#include "ptx/offsets.h"
#include "ptx/parser.h"
#include "ptx/provenance.h"

namespace cudacheck::ptx {
namespace {

// A kernel with the three 64-bit parameters a, b and c, loaded into registers of those names.
// `functions` precede it.
Module KernelWith(const std::string& code, const std::string& functions = "") {
  return Parse(".version 8.0 " + functions + R"(
    .entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc) {
    .reg .b64 a, b, c, x, y, z; .reg .b32 i, j; .reg .pred p;
    ld.param.u64 a, [pa]; ld.param.u64 b, [pb]; ld.param.u64 c, [pc];)" +
               code + "}")
      .value();
}

struct Analysed {
  explicit Analysed(const std::string& code)
      : program({KernelWith(code)}), provenance(*program.Find("k")) {}

  int ParameterOf(const std::string& name) const {
    const std::optional<size_t> root = provenance.RootOf(name);
    return root ? static_cast<int>(provenance.roots()[*root].parameter) : -1;
  }

  LinkedProgram program;
  Provenance provenance;
};

TEST(Provenance, FollowsAPointerThroughALoopAndPastAnOffsetArgument) {
  const Analysed code("cvta.to.global.u64 x, b; add.s64 y, a, x; L: add.s64 y, y, 4; @p bra L;");
  EXPECT_EQ(code.ParameterOf("y"), 1);
}

TEST(Provenance, AChoiceHasNoSingleRootButIsTracked) {
  const Analysed code("selp.b64 x, a, b, p;");
  EXPECT_EQ(code.ParameterOf("x"), -1);
  EXPECT_TRUE(code.provenance.IsTracked("x"));
}

TEST(Provenance, ADifferenceOfPointersMayLeadToTheOtherObject) {
  EXPECT_FALSE(Analysed("sub.s64 x, b, a; add.s64 y, a, x;").provenance.IsTracked("y"));
}

TEST(Provenance, AnInnerScopesRegisterIsAnother) {
  EXPECT_EQ(Analysed("mov.b64 x, a; { .reg .b64 x; mov.b64 x, b; mov.b64 y, x; }").ParameterOf("x"),
            0);
}

TEST(Provenance, ALocalArrayEndsWhereTheNextBegins) {
  const Analysed code(
      ".local .align 8 .b8 __local_depot0[48]; .reg .b64 %SP, %SPL; mov.u64 %SPL, __local_depot0;"
      "add.u64 x, %SPL, 0; add.u64 y, %SPL, 32; add.s64 z, x, 40;");
  const auto size_of = [&](const char* name) {
    return code.provenance.roots()[code.provenance.RootOf(name).value()].size;
  };
  EXPECT_EQ(size_of("x"), 32U);
  EXPECT_EQ(size_of("y"), 16U);
  EXPECT_EQ(size_of("z"), 32U);
}

TEST(Ancestry, ASumKeepsItsRootsForTheLaunchButAChoiceVaries) {
  Ancestry a = Ancestry::OfRoot(0), b = Ancestry::OfRoot(1), sum, chosen, reassigned, moved;
  const Assignment assignments[] = {{&moved, Derivation::kCopy, &reassigned},
                                    {&sum, Derivation::kSum, &a, &b},
                                    {&chosen, Derivation::kSelect, &a, &b},
                                    {&reassigned, Derivation::kCopy, &a},
                                    {&reassigned, Derivation::kCopy, &b}};
  TraceAncestry(assignments);
  EXPECT_EQ(sum, (Ancestry{.roots = 0b11}));
  for (const Ancestry& each : {chosen, reassigned, moved}) {
    EXPECT_EQ(each, (Ancestry{.roots = 0b11, .varies = true}));
  }
  EXPECT_TRUE(Ancestry::OfRoot(Ancestry::kMostRoots).varies);
}

// A character for each store of the code: L if it is in a loop.
std::string LoopsIn(const std::string& code) {
  const LinkedProgram program({KernelWith(code)});
  const Function& kernel = *program.Find("k")->function;
  const ControlFlowGraph graph = ControlFlowOf(kernel);
  std::string marks;
  for (size_t i = 0; i < kernel.body.size(); ++i) {
    const auto* store = std::get_if<Instruction>(&kernel.body[i]);
    if (store != nullptr && store->opcode == "st") marks += graph[i].in_loop ? 'L' : '-';
  }
  return marks;
}

TEST(ControlFlow, ALoopIsACycleNotABackwardBranch) {
  EXPECT_EQ(LoopsIn("st.u32 [a], 1; L: st.u32 [a], 2; @p bra L; st.u32 [a], 3;"), "-L-");
  EXPECT_EQ(LoopsIn("bra B; A: st.u32 [a], 1; ret; B: st.u32 [a], 2; bra A;"), "--");
  EXPECT_EQ(LoopsIn("L: @p bra M; st.u32 [a], 1; ret; M: st.u32 [a], 2; bra L;"), "-L");
  EXPECT_EQ(LoopsIn("T: .branchtargets L, M; L: st.u32 [a], 1; brx.idx i, T; M: st.u32 [a], 2;"),
            "L-");
}

TEST(ControlFlow, ALoopIsContiguousAndPrecedesItsExit) {
  ControlFlowGraph graph = {{{2}}, {}, {{1, 3}}, {{2}}, {{0}}};
  EXPECT_EQ(FindLoops(graph), (std::vector<uint32_t>{0, 2, 3, 1}));
}

TEST(Offsets, BoundsAByteIndexButNotALoop) {
  const Analysed code(
      "ld.global.u8 i, [c]; mul.wide.u32 z, i, 4; add.s64 x, a, z;"
      "mov.b64 y, b; L: add.s64 y, y, 8; @p bra L;");
  const Offsets offsets(*code.program.Find("k"), code.provenance);
  EXPECT_EQ(offsets.Of("x"), (ValueRange{1020, 4}));
  EXPECT_EQ(offsets.Of("y"), (ValueRange{ValueRange::kUnbounded, 8}));
}

ArgumentUses UsesIn(const std::string& code, const std::string& functions = "") {
  return UsesOfArguments(*LinkedProgram({KernelWith(code, functions)}).Find("k"));
}

TEST(ArgumentUse, TellsReadFromWrittenAndUnused) {
  const ArgumentUses uses = UsesIn("ld.global.u32 i, [a]; st.global.u32 [b], i;");
  EXPECT_EQ(uses.words, (std::vector<std::vector<WordUse>>{
                            {WordUse::kOnlyRead}, {WordUse::kUnknown}, {WordUse::kUnused}}));
  EXPECT_TRUE(uses.writes_only_through_arguments);
}

TEST(ArgumentUse, AStoredOrLoadedPointerIsBeyondKnowing) {
  EXPECT_EQ(UsesIn("ld.u32 i, [a]; st.u64 [b], a;").words[0][0], WordUse::kUnknown);
  EXPECT_FALSE(UsesIn("ld.u64 x, [a]; st.u32 [x], 1;").writes_only_through_arguments);
}

TEST(ArgumentUse, FollowsArgumentsAndResultsThroughCalls) {
  const std::string functions =
      ".extern .func unknown(.param .b64 in);"
      ".func (.param .b64 out) same(.param .b64 in) {"
      "  .reg .b64 x; ld.param.b64 x, [in]; st.param.b64 [out], x; }";
  const ArgumentUses uses = UsesIn(
      "{ .param .b64 u, v; st.param.b64 [u], a; call (v), same, (u); ld.param.b64 x, [v]; }"
      "ld.u32 i, [x]; { .param .b64 u; st.param.b64 [u], b; call unknown, (u); }",
      functions);
  EXPECT_EQ(uses.words, (std::vector<std::vector<WordUse>>{
                            {WordUse::kOnlyRead}, {WordUse::kUnknown}, {WordUse::kUnused}}));
  EXPECT_FALSE(uses.writes_only_through_arguments);
}

}  // namespace
}  // namespace cudacheck::ptx
