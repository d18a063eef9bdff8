// What the flags of a build's tools need so that its output can be checked, with source lines.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/process_tree.h"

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

// Adds line tables and PTX, and raises architectures that are too old.
RewrittenFlags RewriteForNvcc(const Words& flags, const Toolkit& toolkit);
// Both add line tables. For Clang, that covers CUDA sources, which get PTX too.
Words RewriteForGcc(Words flags);
Words RewriteForClang(Words flags, const std::function<bool()>& has_gpu);

// Access to response files.
struct FlagFiles {
  std::function<std::string(const std::string& path)> read;   // empty if it cannot be read
  std::function<std::string(const std::string& text)> write;  // gives a new file's path
};

// nvcc's command line, variables and response files each have their own quoting. So only the flags
// that RewriteForNvcc looks at move to the command line, and the rest stay as they are written.
struct LiftedFlags {
  Words lifted;
  std::string rest;
};
LiftedFlags LiftNvccFlags(std::string_view text);
Words WithOptionsFilesRead(Words flags, const FlagFiles& files);

// For a linker or objcopy, where every way to ask for stripping has become a word of its own.
Words WithoutStripping(const Words& flags, const FlagFiles& files, std::string_view more = "");
// Has strip keep every symbol and section.
Words RewriteForStrip(Words flags);

// The value of -o; empty if there is none.
std::string OutputNamedBy(const std::vector<std::string>& flags);

}  // namespace cudacheck::cli
