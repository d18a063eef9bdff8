// Reading the files that reports draw on.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "report/records.h"

namespace cudacheck::report {

inline constexpr size_t kLargestEntryFile = 1 << 20;  // a config file, suppressions or a class list

// The bytes of a file of at most `most` bytes. An error names the file.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t most);

// Drops a byte-order mark, and refuses UTF-16.
absl::StatusOr<std::string_view> AsUtf8(std::string_view bytes);

using LineReader = std::function<absl::Status(std::string_view)>;

// Hands `read` each line that is not blank, even after an error. Gives the first error, with its
// line's number. The bytes are read by AsUtf8.
absl::Status ForEachLine(std::string_view bytes, const LineReader& read);

// The same for a file that people write. Comments and the spaces around a line are left out, and
// reading stops at the first error.
absl::Status ForEachEntry(std::string_view bytes, const LineReader& read);

// The same status, with the file's name before its message.
absl::Status InFile(const std::string& path, const absl::Status& error);

// A source file as UTF-8; empty if it is gone.
std::string ReadSource(const std::string& path);

// The lines around `line`; none if the file is gone or has no such line.
SourceExcerpt ReadExcerpt(const std::string& path, uint32_t line);

}  // namespace cudacheck::report
