#include "cli/compiler_flags.h"

#include <gtest/gtest.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace cudacheck::cli {
namespace {

std::string ForNvcc(const std::string& flags) {
  const Toolkit toolkit = {[] { return 75; }, [] { return 86; }};
  std::vector<std::string> rewritten = RewriteForNvcc(absl::StrSplit(flags, ' '), toolkit).flags;
  EXPECT_EQ(std::erase(rewritten, "-Xcompiler=-fno-optimize-sibling-calls"), 1);
  return absl::StrJoin(rewritten, " ");
}

TEST(Nvcc, GetsLineTablesOnce) {
  EXPECT_EQ(ForNvcc("-O3 sm_20.cu"), "-O3 sm_20.cu -lineinfo -g");
  EXPECT_EQ(ForNvcc("-g -G -Werror all-warnings"), "-g -G -Werror all-warnings");
}

TEST(Nvcc, OldArchitecturesAreRaisedAndMerged) {
  EXPECT_EQ(ForNvcc("-g -G -arch sm_35"), "-g -G -arch=sm_75");
  EXPECT_EQ(ForNvcc("-g -G -gencode arch=compute_50,code=compute_50 "
                    "-gencode=arch=compute_61,code=compute_61"),
            "-g -G -gencode=arch=compute_75,code=compute_75");
  EXPECT_EQ(ForNvcc("-g -G --generate-code=arch=compute_52,code=[compute_52,sm_52]"),
            "-g -G --generate-code=arch=compute_75,code=[compute_75,sm_75]");
}

TEST(Nvcc, PtxIsAddedOnlyWhereItIsMissing) {
  EXPECT_EQ(
      ForNvcc("-g -G -gencode=code=sm_90a,arch=compute_90a"),
      "-g -G -gencode=code=sm_90a,arch=compute_90a -gencode=arch=compute_90a,code=compute_90a");
  EXPECT_EQ(ForNvcc("-g -G -arch=compute_80 -code=sm_86"),
            "-g -G -arch=compute_80 -code=sm_86 -gencode=arch=compute_80,code=compute_80");
  EXPECT_EQ(ForNvcc("-g -G -arch=native"), "-g -G -arch=sm_86");
  for (const std::string phase : {"-cubin", "-ptx"}) {
    const std::string flags = "-g -G -gencode=arch=compute_80,code=sm_80 " + phase;
    EXPECT_EQ(ForNvcc(flags), flags);
  }
}

TEST(Compilers, KeepSymbols) {
  EXPECT_EQ(ForNvcc("-g -G -Xlinker -s -Xptxas -arch=sm_20"), "-g -G -Xptxas -arch=sm_20");
  EXPECT_EQ(absl::StrJoin(RewriteForHostCompiler({"-s", "a.o", "-Xlinker", "-s", "-shared"}), " "),
            "a.o -shared -g -fno-optimize-sibling-calls");
}

}  // namespace
}  // namespace cudacheck::cli
