// Records as JSON Lines, and back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "report/records.h"

namespace cudacheck::report {

inline constexpr int kJsonSchema = 1;
inline constexpr size_t kLargestJsonFile = 256 << 20;
inline constexpr size_t kLongestJsonLine = 4 << 20;
inline constexpr int kDeepestJson = 32;

// With its newline. Bytes that are not UTF-8 are replaced.
std::string ToJsonLine(const Record& record);

struct JsonLines {
  std::vector<Record> records;
  // Names the first line that could not be read, such as one cut off by a full disk. The other
  // lines are still in `records`.
  absl::Status damage;
};

// Skips records of types that a later version may add.
JsonLines ParseJsonLines(std::string_view text);
// A file that cannot be read counts as damaged.
JsonLines ReadJsonLines(const std::string& path);

}  // namespace cudacheck::report
