#include <gtest/gtest.h>

#include "ptx/argument_use.h"
#include "ptx/offsets.h"
#include "ptx/parser.h"
#include "ptx/provenance.h"

namespace cudacheck::ptx {
namespace {

// A kernel with the three 64-bit parameters a, b and c, loaded into registers of those names.
Module KernelWith(const std::string& code) {
  return Parse(R"(.version 8.0
    .entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc) {
    .reg .b64 a, b, c, x, y, z; .reg .b32 i, j; .reg .pred p;
    ld.param.u64 a, [pa]; ld.param.u64 b, [pb]; ld.param.u64 c, [pc];)" +
               code + "}")
      .value();
}

struct Analysed {
  explicit Analysed(const std::string& code)
      : flat(Flatten(std::get<Function>(KernelWith(code).items[0])).value()),
        provenance(flat, [](const std::string&) { return nullptr; }) {}

  int ParameterOf(const std::string& name) const {
    const std::optional<size_t> root = provenance.RootOf(name);
    return root ? static_cast<int>(provenance.roots()[*root].parameter) : -1;
  }

  FlatFunction flat;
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

TEST(Offsets, BoundsAByteIndexButNotALoop) {
  const Analysed code(
      "ld.global.u8 i, [c]; mul.wide.u32 z, i, 4; add.s64 x, a, z;"
      "mov.b64 y, b; L: add.s64 y, y, 8; @p bra L;");
  const Offsets offsets(code.flat, code.provenance);
  EXPECT_EQ(offsets.Of("x"), (Extent{1020, 4}));
  EXPECT_EQ(offsets.Of("y"), (Extent{Extent::kUnbounded, 8}));
}

ArgumentUses UsesIn(const std::string& code) {
  const Module module = KernelWith(code);
  return UsesOfArguments(std::get<Function>(module.items[0]), {&module, 1});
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

}  // namespace
}  // namespace cudacheck::ptx
