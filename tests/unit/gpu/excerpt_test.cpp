#include "device/gpu/instrument/excerpt.h"

#include <gtest/gtest.h>

#include "device/gpu/instrument/instrumenter.h"
#include "ptx/parser.h"

namespace cudacheck::gpu {
namespace {

ptx::Module Module(const std::string& text) {
  return ptx::Parse(".version 8.0 .target sm_75 " + text).value();
}

TEST(Excerpt, LinksFilesByNameAndKeepsTheirStaticsApart) {
  const Excerpter program({Module(".extern .func f(); .func own() { ret; } .global .u32 counter;"
                                  ".entry k() { call f; call own; st.global.u32 [counter], 1; }"
                                  ".entry other() { ret; }"),
                           Module(".func own() { call own; } .visible .func f() { call own; }")},
                          {"counter"});
  const Excerpt excerpt = program.ExcerptFor("k").value();
  EXPECT_EQ(excerpt.kernels.size(), 1U);
  EXPECT_EQ(excerpt.functions.size(), 3U);
  EXPECT_EQ(excerpt.linked.size(), 1U);
  EXPECT_TRUE(excerpt.recursive);
  EXPECT_FALSE(excerpt.needs_device_runtime);
  EXPECT_FALSE(program.ExcerptFor("other").value().recursive);
  EXPECT_FALSE(program.ExcerptFor("absent").ok());
}

TEST(Excerpt, KernelsThatShareFunctionPointersStayTogether) {
  const Excerpter program({Module(".func f() { ret; } .global .u64 pointer = f;"
                                  ".entry makes() { mov.u64 %rd1, f; }"
                                  ".entry follows() { call %rd1, (), shape; }"
                                  ".entry plain() { ret; }")},
                          {"pointer"});
  const Excerpt excerpt = program.ExcerptFor("follows").value();
  EXPECT_EQ(excerpt.kernels.size(), 2U);
  EXPECT_EQ(excerpt.reseeded.size(), 1U);
  EXPECT_NE(program.KernelToReseed("pointer"), nullptr);
}

TEST(RegisterBudget, KeepsTheNumberOfResidentWarps) {
  const auto warps = [](uint32_t registers) {
    return std::min(16U, 512 / ((registers + 7) / 8 * 8));
  };
  for (uint32_t used = 1; used <= 255; ++used) {
    EXPECT_GE(RegisterBudget(used), used);
    EXPECT_EQ(warps(RegisterBudget(used)), warps(used)) << used;
  }
  EXPECT_EQ(RegisterBudget(115), 128U);
}

}  // namespace
}  // namespace cudacheck::gpu
