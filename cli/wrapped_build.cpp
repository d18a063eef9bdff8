#include "cli/wrapped_build.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cli/build_hook.h"
#include "cli/compiler_flags.h"
#include "cli/outputs.h"
#include "cli/process_tree.h"
#include "cli/refusal.h"
#include "cli/subcommands.h"
#include "elf/loaded_modules.h"
#include "report/files.h"

namespace cudacheck::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kJournalVariable[] = "CUDACHECK_BUILD_JOURNAL";  // a folder
constexpr char kCheckerVariable[] = "CUDACHECK_BUILD_CHECKER";  // the library to preload
// The journal's files. The time of the first is that of the build's start.
constexpr char kStart[] = "start", kCompiled[] = "compiled", kNotes[] = "notes",
               kOutputs[] = "outputs";
constexpr size_t kLargestJournal = 64 << 20, kLargestResponseFile = 64 << 20;

std::set<std::string> DistinctLines(const std::string& path) {
  const std::string text = report::ReadFile(path, kLargestJournal).value_or("");
  const std::vector<std::string_view> lines = SplitLines(text);
  return {lines.begin(), lines.end()};
}

// A daemon that the build started may outlive the journal, and Python's compiles have none.
void AddToJournal(const char* name, const std::string& text) {
  const fs::path journal = EnvironmentVariable(kJournalVariable);
  if (fs::exists(journal)) WriteFile(journal / name, text, "a");
}

// Only what lies in the linker's folder is taken for the build's own.
bool IsLeftFromEarlier(const fs::path& input) {
  std::error_code ignored;
  const fs::path start = fs::path(EnvironmentVariable(kJournalVariable)) / kStart;
  return MatchesAny("*.o,*.a", input.native()) && fs::exists(input, ignored) &&
         (input.is_relative() || input.native().starts_with(fs::current_path().native() + "/")) &&
         fs::last_write_time(input, ignored) < fs::last_write_time(start, ignored);
}

void NoteLink(const Words& flags) {
  const std::string output = OutputNamedBy(flags);
  std::string line = fs::absolute(output.empty() ? "a.out" : output);
  for (const std::string& flag : flags) {
    if (IsLeftFromEarlier(flag)) absl::StrAppend(&line, "\t", std::string(BaseName(flag)));
  }
  AddToJournal(kOutputs, line + "\n");
}

// The changed copy is a file in memory, which the tool inherits.
FlagFiles FilesOnDisk() {
  return {[](const std::string& path) {
            // Reading a pipe would take its text from the tool.
            if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return std::string();
            return report::ReadFile(path, kLargestResponseFile).value_or("");
          },
          [](const std::string& text) {
            std::string path = absl::StrCat("/proc/self/fd/", memfd_create("flags", 0));
            WriteFile(path, text);
            return path;
          }};
}

Words LiftFromVariable(const char* name) {
  LiftedFlags flags = LiftNvccFlags(EnvironmentVariable(name));
  if (!flags.lifted.empty()) setenv(name, flags.rest.c_str(), 1);
  return std::move(flags.lifted);
}

Words FlagsForNvcc(const std::string& nvcc, const Words& given) {
  Words flags = LiftFromVariable("NVCC_PREPEND_FLAGS");
  std::ranges::copy(given, std::back_inserter(flags));
  std::ranges::move(LiftFromVariable("NVCC_APPEND_FLAGS"), std::back_inserter(flags));
  RewrittenFlags rewritten =
      RewriteForNvcc(WithOptionsFilesRead(flags, FilesOnDisk()), ToolkitOf(nvcc));
  for (const std::string& note : rewritten.notes) AddToJournal(kNotes, note + "\n");
  return std::move(rewritten.flags);
}

}  // namespace

WrappedBuild::WrappedBuild(const Scratch& scratch) : scratch_(scratch) {
  WriteFile(scratch / kStart, "");
}

Environment WrappedBuild::environment() const {
  return {{"LD_PRELOAD", Appended("LD_PRELOAD", scratch_.Library("cudacheck/build_hook.so"))},
          {kWrapperVariable, ExecutablePath()},
          {kJournalVariable, scratch_ / ""},
          {kCheckerVariable, scratch_.Library("libcudacheck.so")},
          {"CCACHE_DISABLE", "1"}};  // it would not see the added flags
}

void WrappedBuild::PrintNotes() const {
  for (const std::string& note : DistinctLines(scratch_ / kNotes)) Say(note);
}

bool WrappedBuild::RanACompiler() const { return fs::exists(scratch_ / kCompiled); }

std::map<std::string, std::set<std::string>> WrappedBuild::Outputs() const {
  std::map<std::string, std::set<std::string>> outputs;
  for (std::string_view line : DistinctLines(scratch_ / kOutputs)) {
    std::set<std::string>& earlier = outputs[std::string(TakeUntil(line, '\t'))];
    while (!line.empty()) earlier.emplace(TakeUntil(line, '\t'));
  }
  return outputs;
}

void WrapTool(const std::string& tool, Words command) {
  const Tool kind = ToolNamed(std::string(BaseName(tool)).c_str());
  Words flags(command.begin() + 1, command.end());
  if (kind == Tool::kNvcc || kind == Tool::kClang || kind == Tool::kGcc) {
    setenv(kInCompilerVariable, "1", 1);  // nvcc passes our flags on to its host compiler
    AddToJournal(kCompiled, "");
    flags = kind == Tool::kNvcc    ? FlagsForNvcc(tool, flags)
            : kind == Tool::kClang ? RewriteForClang(flags, HasDriver)
                                   : RewriteForGcc(flags);
  } else {
    unsetenv(kWrapperVariable);
  }
  if (kind == Tool::kLinker) {
    flags = WithoutStripping(flags, FilesOnDisk());
    NoteLink(flags);
  } else if (kind == Tool::kStripper) {
    // LLVM has one program for both, which goes by the name that it was called by.
    const bool is_strip = BaseName(command.front()).find("strip") != std::string::npos;
    flags = is_strip ? RewriteForStrip(flags) : WithoutStripping(flags, FilesOnDisk(), "-g");
  } else if (kind == Tool::kGpuProbe && !EnvironmentVariable(kCheckerVariable).empty()) {
    // Without a GPU, it then finds the CPU device. CMake reads its stderr too.
    setenv("LD_PRELOAD", Appended("LD_PRELOAD", EnvironmentVariable(kCheckerVariable)).c_str(), 1);
    setenv("CUDACHECK_OPTIONS", "log_path=/dev/null", 1);
  }
  flags.insert(flags.begin(), command.front());
  Execute(tool, flags);
}

}  // namespace cudacheck::cli
