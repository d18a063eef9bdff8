#include "report/files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace cudacheck::report {

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t most) {
  const auto failure = [&](const std::string& cause) {
    return absl::InvalidArgumentError("cannot read " + Printable(path) + ": " + cause);
  };
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (file == nullptr) return failure(std::strerror(errno));
  std::string bytes;
  std::array<char, 4096> block;
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), size);
    if (bytes.size() > most) return failure(absl::StrFormat("it is over %d MB", most >> 20));
  }
  if (std::ferror(file.get()) != 0) return failure(std::strerror(errno));
  return bytes;
}

absl::StatusOr<std::string_view> AsUtf8(std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
      bytes.substr(0, 4).find('\0') != bytes.npos) {
    return absl::InvalidArgumentError("this is UTF-16 or not text; save the file as UTF-8");
  }
  return bytes.substr(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

absl::Status ForEachLine(std::string_view bytes, const LineReader& read) {
  const absl::StatusOr<std::string_view> text = AsUtf8(bytes);
  absl::Status first_error = text.status();
  size_t number = 0;
  for (const std::string_view line : SplitLines(text.value_or(""))) {
    ++number;
    if (Trim(line).empty()) continue;
    if (const absl::Status status = read(line); !status.ok())
      first_error.Update({status.code(), absl::StrFormat("line %d: %s", number, status.message())});
  }
  return first_error;
}

absl::Status ForEachEntry(std::string_view bytes, const LineReader& read) {
  absl::Status status;
  return ForEachLine(bytes, [&](std::string_view line) {
    // Only a # after a space starts a comment, because a lambda's name has one: {lambda()#1}.
    line = Trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    if (status.ok() && !line.empty() && !line.starts_with('#')) status = read(line);
    return status;
  });
}

absl::Status InFile(const std::string& path, const absl::Status& error) {
  return {error.code(), absl::StrFormat("%s: %s", Printable(path), error.message())};
}

std::string ReadSource(const std::string& path) {
  constexpr size_t kLargestSource = 16 << 20;
  std::error_code ignored;
  // A #line directive can name any file, and reading a pipe might never end.
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  const std::string bytes = ReadFile(path, kLargestSource).value_or("");
  return std::string(AsUtf8(bytes).value_or(""));
}

SourceExcerpt ReadExcerpt(const std::string& path, uint32_t line) {
  constexpr uint32_t kContextLines = 4;
  constexpr size_t kLongestLine = 200;
  if (line == 0) return {};
  const std::string source = ReadSource(path);
  const std::vector<std::string_view> lines = SplitLines(source);
  if (line > lines.size()) return {};
  SourceExcerpt excerpt{.first_line = line > kContextLines ? line - kContextLines : 1};
  const size_t last = std::min<size_t>(line + kContextLines, lines.size());
  for (size_t number = excerpt.first_line; number <= last; ++number) {
    excerpt.lines.push_back(Printable(lines[number - 1], kLongestLine));
  }
  return excerpt;
}

}  // namespace cudacheck::report
