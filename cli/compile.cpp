#include "cli/compile.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "absl/strings/str_replace.h"
#include "cli/compiler_flags.h"
#include "cli/process_tree.h"
#include "cli/refusal.h"
#include "options/options.h"
#include "options/text.h"

namespace cudacheck::cli {
namespace {

constexpr size_t kLongestBuildLog = 32 << 10;  // the first errors are the ones that matter

// Failures whose cause is not in the line that the compiler points at.
constexpr auto kHints = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\"cudaThreadSynchronize\" is undefined",
     "CUDA 13 removed cudaThreadSynchronize; write cudaDeviceSynchronize, or use a 12.x nvcc"},
    {"Unresolved extern function",
     "device code calls a function of another file; add -rdc=true after the sources"},
});

void RefuseMisplacedWords(const std::vector<std::string>& words) {
  for (const OptionDescription& option : DescribeOptions()) {
    const std::string flag = "--" + absl::StrReplaceAll(option.key, {{"_", "-"}});
    if (std::ranges::any_of(
            words, [&](auto& word) { return word == flag || word.starts_with(flag + "="); })) {
      throw Refusal("put " + flag + " before the source file; what follows it goes to nvcc");
    }
  }
}

}  // namespace

bool IsSource(const std::string& path) { return MatchesAny("*.cu,*.cpp,*.cc,*.cxx,*.c", path); }

std::vector<std::string> CompileSources(const std::vector<std::string>& words,
                                        const Scratch& scratch, report::RunRecord& run) {
  const std::string nvcc = FindNvcc();
  if (nvcc.empty()) throw Refusal("nvcc was not found; put it on the PATH, or name it in $NVCC");
  if (!std::filesystem::exists(words.front()))
    throw Refusal("there is no file " + Printable(words.front()));
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> flags(words.begin(), dashes);
  RefuseMisplacedWords(flags);

  std::filesystem::path program = OutputNamedBy(flags);
  if (program.empty()) {
    std::filesystem::create_directory(scratch / "bin");
    program = scratch / "bin" / std::filesystem::path(words.front()).stem();
    flags.insert(flags.end(), {"-o", program});
  }
  Rewritten rewritten = RewriteForNvcc(flags, ToolkitOf(nvcc));
  for (const std::string& note : rewritten.notes) Say(note);
  rewritten.flags.insert(rewritten.flags.begin(), nvcc);
  const Job job{.command = rewritten.flags, .output_file = scratch / "build.log"};
  NoteBuild(RunTree(job).status == 0, job.output_file, run);

  std::vector<std::string> command = {std::filesystem::absolute(program)};
  if (dashes != words.end()) command.insert(command.end(), dashes + 1, words.end());
  return command;
}

void NoteBuild(bool succeeded, const std::string& log_file, report::RunRecord& run) {
  std::ifstream file(log_file);
  std::string kept;
  for (std::string line; std::getline(file, line);) {
    line += '\n';
    std::fputs(line.c_str(), stderr);
    kept += line.substr(0, kLongestBuildLog - kept.size());
  }
  run.built = succeeded;
  if (succeeded) return;
  run.build_log = kept;
  for (const auto& [symptom, hint] : kHints) {
    if (kept.find(symptom) != kept.npos) Say(std::string(hint));
  }
}

}  // namespace cudacheck::cli
