// Reading the files that reports draw on.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "report/records.h"

namespace cudacheck::report {

inline constexpr size_t kLargestEntryFile = 1 << 20;  // a config or suppression file

// The bytes of a file of at most `most` bytes. An error names the file.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t most);

// Drops a UTF-8 byte-order mark, and refuses UTF-16 by name.
absl::StatusOr<std::string_view> AsUtf8(std::string_view bytes);

// Hands `read` each line of a file that people write, without comments, blank lines and the spaces
// around it. An error gets the line's number.
absl::Status ForEachEntry(std::string_view bytes,
                          const std::function<absl::Status(std::string_view)>& read);

// The same status, with the file's name before its message.
absl::Status InFile(const std::string& path, const absl::Status& error);

// The lines around `line`; none if the file is gone or has no such line.
SourceExcerpt ReadExcerpt(const std::string& path, uint32_t line);

}  // namespace cudacheck::report
