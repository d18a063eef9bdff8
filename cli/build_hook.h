// How `cudacheck build` gets between a build and its tools.
#pragma once

#include <fnmatch.h>

#include <cstdint>

namespace cudacheck::cli {

// Holds the command's path while tools are to be wrapped.
inline constexpr char kWrapperVariable[] = "CUDACHECK_COMPILER_WRAPPER";
// Set below a compiler that has its flags, where only the linker is left to wrap.
inline constexpr char kInCompilerVariable[] = "CUDACHECK_IN_COMPILER";
// The command's first argument when it stands in for a tool.
inline constexpr char kWrapToolWord[] = "--wrap-tool";

enum class Tool : uint8_t { kNone, kNvcc, kClang, kGcc, kLinker, kStripper, kGpuProbe };

// By the name of its file, such as x86_64-linux-gnu-g++-12. gcc-ar and clang-format are none.
inline Tool ToolNamed(const char* name) {
  const auto is = [&](const char* pattern) { return fnmatch(pattern, name, FNM_EXTMATCH) == 0; };
  if (is("?(*-)nvcc?(-+([0-9.]))")) return Tool::kNvcc;
  if (is("?(*-)clang?(++)?(-+([0-9.]))")) return Tool::kClang;
  if (is("?(*-)@(cc|c++|gcc|g++)?(-+([0-9.]))")) return Tool::kGcc;
  if (is("?(*-)@(ld|ld.bfd|ld.gold|ld.lld|lld|mold)?(-+([0-9.]))")) return Tool::kLinker;
  // elfutils' strip has other flags.
  if (is("?(*-)@(strip|objcopy)?(-+([0-9.]))") && !is("eu-*")) return Tool::kStripper;
  // CMake runs this to learn what its architecture `native` is.
  return is("CMakeDetermineCompilerABI_CUDA.bin") ? Tool::kGpuProbe : Tool::kNone;
}

}  // namespace cudacheck::cli
