// An end-to-end case: a .cu file whose comments say what the checker must make of it.
// tests/e2e/README.md lists the comments.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cudacheck::e2e {

struct CaseFile {
  std::filesystem::path source;
  std::vector<std::string> checks;  // the first finding is one of these; empty if there is none
  int line = 0;
  bool warning = false;
  bool has_twin = false;  // -DFIXED makes it correct

  std::vector<std::string> says, never_says, prints;
  std::optional<int> status;
  std::vector<std::string> nvcc_flags;
  std::vector<std::filesystem::path> more_sources;
  std::string options;
  std::string device;  // empty for both
  int least_toolkit = 0;
};

// Throws on a file that cannot be read.
CaseFile ReadCase(const std::filesystem::path& source);
std::string ReadText(const std::filesystem::path& path);

}  // namespace cudacheck::e2e
