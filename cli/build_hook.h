// How `cudacheck build` gets between a build and its compilers.
#pragma once

namespace cudacheck::cli {

// Holds the command's path while compilers are to be wrapped.
inline constexpr char kWrapperVariable[] = "CUDACHECK_COMPILER_WRAPPER";
// The command's first argument when it stands in for a compiler.
inline constexpr char kWrapCompilerWord[] = "--wrap-compiler";

}  // namespace cudacheck::cli
