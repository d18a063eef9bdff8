#include "ptx/images.h"

#include <gtest/gtest.h>

#include <array>

#include "ptx/embedded_source.h"
#include "ptx/parser.h"

namespace cudacheck::ptx {
namespace {

TEST(Images, JoinedTextsComeApartAgain) {
  const std::array<std::string_view, 2> images = {".version 8.0 .entry first() { ret; }",
                                                  ".version 8.0 .entry second() { ret; }"};
  const std::string joined = JoinImages(images, 90).value();
  const DeviceCode code = ReadDeviceCode(ImagesAt(joined.c_str()), 90, PtxChoice::kNearest).value();
  EXPECT_EQ(code.modules, (std::vector{Parse(images[0]).value(), Parse(images[1]).value()}));
}

TEST(Images, OtherTextHoldsNoCode) {
  EXPECT_TRUE(ImagesAt(nullptr).empty());
  EXPECT_TRUE(ImagesAt("\177E").empty());
  EXPECT_FALSE(IsImage("__global__ void k() {}"));
  EXPECT_TRUE(absl::IsNotFound(JoinImages(ImagesAt("__global__ void k() {}"), 90).status()));
}

// Where the statement of a kernel ends up that stood one line below its name, in a file now gone.
std::string PlaceOfStatement(const std::string& path, std::string_view text) {
  Module module = Parse(R"(.version 8.0 .entry fill() { .loc 1 7 0
    .loc 1 8 2
    ret; } .file 1 "/gone/kernel.cu")")
                      .value();
  MovePositionsToSource(module, path, text);
  const Position at = std::get<Loc>(std::get<Function>(module.items.at(0)).body.at(1)).position;
  return module.files.at(at.file) + ":" + std::to_string(at.line);
}

TEST(EmbeddedSource, LinesMoveToTheStringOrFileThatDefinesTheKernel) {
  EXPECT_EQ(PlaceOfStatement("a.py", "fill = 1\ns = '''\n__global__ void fill() {\n x;\n}'''\n"),
            "a.py:4");
  EXPECT_EQ(PlaceOfStatement("a.cu", "\r\n__global__ void fill () {\r\n x;\r\n}\r\n"), "a.cu:3");
}

TEST(EmbeddedSource, LinesStayWhenTheirPlaceIsInDoubt) {
  const std::string kernel = "'''__global__ void fill() {\n x;\n}'''\n";
  EXPECT_EQ(PlaceOfStatement("a.py", kernel), "a.py:2");
  for (const std::string& text :
       {kernel + kernel, std::string("'''__global__ void refill() {\n fill();\n}'''"),
        std::string("'__global__ void fill() {'\n'x;}'\n"),
        std::string("'''__global__ void fill() { x; }'''\n\n")})
    EXPECT_EQ(PlaceOfStatement("a.py", text), "/gone/kernel.cu:8") << text;
}

}  // namespace
}  // namespace cudacheck::ptx
