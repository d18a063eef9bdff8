#include "preload/python/kernel_sources.h"

#include <filesystem>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "preload/modules.h"
#include "preload/python/frames.h"
#include "report/files.h"
#include "report/user_frames.h"

namespace cudacheck::python {
namespace {

bool DefinesKernels(const std::string& text) { return absl::StrContains(text, "__global__"); }

// A relative name is meant from the working folder or from the script's.
std::set<std::string> FilesNamedIn(const std::string& script, const std::string& text) {
  namespace fs = std::filesystem;
  std::set<std::string> paths;
  std::error_code ignored;
  for (const absl::string_view quoted : absl::StrSplit(text, absl::ByAnyChar("\"'\n"))) {
    if (!absl::EndsWith(quoted, ".cu")) continue;
    const fs::path name{std::string(quoted)};
    paths.insert(fs::absolute(
        fs::exists(name, ignored) ? name : fs::path(script).parent_path() / name, ignored));
  }
  return paths;
}

}  // namespace

KernelSources FindKernelSources() {
  constexpr size_t kMostFrames = 64;
  KernelSources sources;
  std::set<std::string> seen;
  const auto add = [&](const std::string& path, std::string text) {
    if (DefinesKernels(text)) sources.of_user.push_back({path, std::move(text)});
  };
  bool is_inside_framework = true;
  for (const Frame& frame : Frames(kMostFrames)) {
    if (!seen.insert(frame.file).second) continue;
    // Every kernel passes through a framework's compiler.py, whoever wrote it.
    if (is_inside_framework && IsFrameworksFile(frame.file) &&
        !frame.file.ends_with("/compiler.py"))
      sources.are_frameworks |= DefinesKernels(report::ReadSource(frame.file));
    if (report::IsForeignFile(frame.file)) continue;
    is_inside_framework = false;
    const std::string text = report::ReadSource(frame.file);
    add(frame.file, text);
    for (const std::string& path : FilesNamedIn(frame.file, text)) {
      if (seen.insert(path).second) add(path, report::ReadSource(path));
    }
  }
  return sources;
}

}  // namespace cudacheck::python
