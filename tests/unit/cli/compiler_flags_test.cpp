#include "cli/compiler_flags.h"

#include <gtest/gtest.h>

#include <map>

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

TEST(Nvcc, AddsThePtxThatThisGpuWouldUse) {
  const std::string several =
      "-g -G -gencode=arch=compute_75,code=[sm_75,compute_75] -gencode=arch=compute_80,code=sm_80 "
      "-gencode=arch=compute_90,code=[sm_90,compute_90]";
  EXPECT_EQ(ForNvcc(several), several + " -gencode=arch=compute_80,code=compute_80");
  EXPECT_EQ(ForNvcc("-g -G -arch=all"), "-g -G -arch=all -gencode=arch=compute_86,code=compute_86");
}

TEST(Nvcc, LeavesTheFlagsOfOtherToolsAlone) {
  EXPECT_EQ(ForNvcc("-Xptxas -arch=sm_20 -Xcompiler -g -G"),
            "-Xptxas -arch=sm_20 -Xcompiler -g -G -g");
}

class ResponseFiles : public testing::Test {
 protected:
  std::map<std::string, std::string> texts_;
  const FlagFiles files_{[this](const std::string& path) { return texts_[path]; },
                         [](const std::string& text) { return "<" + text + ">"; }};
};

TEST_F(ResponseFiles, GiveUpOnlyWhatMatters) {
  texts_ = {{"a", R"(-DA="b -G" -arch "sm_35" -optf b -Xptxas -g)"}, {"b", "-G\r\n"}, {"c", "-I."}};
  EXPECT_EQ(
      absl::StrJoin(WithOptionsFilesRead({"--options-file=a,c,missing", "x.cu"}, files_), " "),
      R"(--options-file <-DA="b -G" -Xptxas -g> -arch sm_35 -G --options-file c --options-file missing x.cu)");
}

TEST_F(ResponseFiles, MayNameThemselves) {
  texts_ = {{"a", "-optf a -optf a -optf a -optf a -optf a"}};
  EXPECT_EQ(WithOptionsFilesRead({"-optf", "a"}, files_).back(), "a");
}

TEST_F(ResponseFiles, OfTheLinkerDoNotStrip) {
  texts_ = {{"a", "my\\ file.o \"-s\""}, {"b", "b.o"}};
  EXPECT_EQ(WithoutStripping({"-s", "@a", "-shared", "@b"}, files_),
            Words({"@<my\\ file.o>", "-shared", "@b"}));
}

}  // namespace
}  // namespace cudacheck::cli
