#include <gmock/gmock.h>

#include "elf/cuda_libraries.h"
#include "elf/loaded_modules.h"

extern "C" {
// AddressSanitizer pads variables, but not those in a section of their own.
[[gnu::section("elf_test")]] int elf_test_variable[5];
}

namespace cudacheck {
namespace {

TEST(Libraries, AreKnownByTheirWholeSoname) {
  using enum LibraryKind;
  const std::pair<const char*, LibraryKind> kCases[] = {
      {"libcudart.so.11.0", kRuntime},
      {"libcudart.7ec1eba6.so.12", kRuntime},
      {"libcuda.so.1", kDriver},
      {"libcublasLt.so.13", kMath},
      {"libcublas-3d8f1c2a.so.12", kMath},
      {"libcublas-3d8f1c2a-00c0ffee.so.12", kMath},
      {"libcudnn_ops.so.9", kMath},
      {"libcudnn_engines_precompiled.so.9", kMath},
      {"libnppial.so.13", kNvidia},
      {"libtorch_cuda.so", kFramework},
      {"mca_btl_smcuda.so", kFramework},
      {"libcublas_wrapper.so", kUnknown},
      {"libcublas-wrapper.so", kUnknown},
      {"libcufft_demo.so", kUnknown},
      {"libcudart_helpers.so", kUnknown},
      {"libcuda.solver.so", kUnknown},
      {"libtorch_lab.so", kUnknown},
      {"deadbeef.so", kUnknown},
      {"", kUnknown},
  };
  for (const auto& [soname, kind] : kCases) EXPECT_EQ(KindOfLibrary(soname), kind) << soname;
}

TEST(Modules, TheFileAgreesWithMemory) {
  const std::vector<LoadedModule> found = LoadedModules(AddressOf(elf_test_variable));
  ASSERT_EQ(found.size(), 1);
  const LoadedModule& module = found.front();
  EXPECT_EQ(module.Name(), ExecutablePath());

  const ElfFile file(module.path, module.bias);
  EXPECT_TRUE(file.Matches(module.segments));
  EXPECT_THAT(file.NeededLibraries(), testing::Contains("libc.so.6"));
  const auto variables = file.Symbols(ElfFile::SymbolTable::kFull, ElfFile::SymbolKind::kVariable);
  const auto variable = std::ranges::find(variables, "elf_test_variable", &ElfSymbol::name);
  ASSERT_NE(variable, variables.end());
  EXPECT_EQ(variable->range, (Range{AddressOf(elf_test_variable), sizeof elf_test_variable}));
  EXPECT_EQ(FindRuntime(file).kind, RuntimeLinkage::Kind::kNone);
}

TEST(Modules, AFileThatIsNotElfIsEmpty) {
  for (const char* path : {"/no/such/file", "/dev/null", "/", __FILE__}) {
    const ElfFile file(path);
    EXPECT_FALSE(file.IsProgramOrLibrary()) << path;
    EXPECT_FALSE(file.Matches(LoadedModules().front().segments)) << path;
    EXPECT_EQ(FindRuntime(file).kind, RuntimeLinkage::Kind::kNone) << path;
  }
}

}  // namespace
}  // namespace cudacheck
