#include "base/assertion.h"

#include "absl/strings/str_format.h"
#include "base/give_up.h"
#include "base/text.h"

namespace cudacheck {

void FailCheck(const char* condition, const char* file, int line) {
  char cause[400];
  absl::SNPrintF(cause, sizeof cause, "internal error: %s does not hold at %s:%d", condition,
                 BaseName(file).data(), line);
  GiveUp(cause, "this is a bug in cudacheck " CUDACHECK_VERSION
                ", not in your program. Please report it, with this text and the program.");
}

}  // namespace cudacheck
