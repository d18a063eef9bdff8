// What a compiler's flags need so that its output can be checked, with source lines.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace cudacheck::cli {

// Each is asked only if the flags name an architecture, and gives 0 if it cannot tell.
struct Toolkit {
  std::function<int()> oldest_architecture;  // 75 for sm_75
  std::function<int()> native_architecture;
};
Toolkit ToolkitOf(const std::string& nvcc);

struct RewrittenFlags {
  std::vector<std::string> flags;
  std::vector<std::string> notes;  // on changes that alter the code
};

// Adds line tables and PTX, keeps symbols, and raises architectures that are too old.
RewrittenFlags RewriteForNvcc(const std::vector<std::string>& flags, const Toolkit& toolkit);

// Adds line tables and keeps symbols.
std::vector<std::string> RewriteForHostCompiler(std::vector<std::string> flags);

// The value of -o; empty if there is none.
std::string OutputNamedBy(const std::vector<std::string>& flags);

}  // namespace cudacheck::cli
