#include "absl/strings/str_split.h"
#include "cli/compiler_flags.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck::cli;

// The input is the command line, and also the text of every response file.
void Fuzz(std::string_view input) {
  const std::string text(input.substr(0, 1000));
  const FlagFiles files{[&](const std::string&) { return std::string(text); },
                        [](const std::string&) { return std::string("copy"); }};
  const Words flags = absl::StrSplit(text, ' ');
  const Toolkit toolkit = {[] { return 75; }, [] { return 86; }};
  Require(!RewriteForNvcc(WithOptionsFilesRead(flags, files), toolkit).flags.empty(),
          "flags are added");
  Require(WithoutStripping(flags, files).size() <= flags.size(), "no flag is added for the linker");
  Require(LiftNvccFlags(LiftNvccFlags(text).rest).lifted.empty(), "what matters is lifted at once");
}
