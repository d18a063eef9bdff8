#include "base/text.h"
#include "options/options.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck;

void Fuzz(std::string_view input) {
  if (const auto settings = SplitSettings(input); settings.ok()) {
    const auto again = SplitSettings(JoinSettings(*settings));
    Require(again.ok() && *again == *settings, "splitting undoes joining");
  }
  if (const absl::StatusOr<Options> options = ParseOptions(input); options.ok()) {
    ExpandPath(options->json).IgnoreError();
    ChecksProgram(*options, "/usr/bin/scan");
  }
  const std::string path(input);
  Require(ExpandPath(LiteralPath(path)).value_or("") == path, "a literal path expands to itself");
  const std::string shown = Printable(input, SIZE_MAX);
  Require(Printable(shown, SIZE_MAX) == shown, "printable text stays as it is");
}
