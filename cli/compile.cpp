#include "cli/compile.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "cli/compiler_flags.h"
#include "cli/refusal.h"
#include "cli/wrapped_build.h"

namespace cudacheck::cli {
namespace {

constexpr size_t kLongestBuildLog = 32 << 10;  // the first errors are the ones that matter

constexpr std::string_view kStrayWord = "*nvcc fatal*Don't know what to do with*";
constexpr std::string_view kWrongCase = "*nvcc fatal*.CU'*, *nvcc fatal*.Cu'*, *nvcc fatal*.cU'*";

// Failures whose cause is not in the line that the compiler points at. Each has the patterns of the
// lines that show it.
constexpr auto kHints = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"*\"cudaThreadSynchronize\" is undefined*",
     "CUDA 13 removed cudaThreadSynchronize; write cudaDeviceSynchronize, or use a 12.x nvcc"},
    {"*Unresolved extern function*",
     "device code calls a function of another file; add -rdc=true after the sources"},
    {"*undefined reference to `main'*, *undefined symbol: main",
     "there is no main function. Name the file that has it too, as in: cudacheck kernels.cu "
     "main.cpp"},
    // These are the words of the host's compiler; nvcc's own are others.
    {"*error: *__global__*does not name a type*, *error: unknown type name*__global__*,"
     "*error: *threadIdx*was not declared*, *error: *blockIdx*was not declared*, *error: expected "
     "primary-expression before *<*",
     "nvcc compiles a .cpp or .c file as plain C++ or C, without kernels. Rename it to .cu, or add "
     "-x cu after the sources"},
    {kWrongCase,
     "nvcc knows a CUDA source only by the ending .cu in lower case. Rename the file, or add -x cu "
     "after the sources"},
});

// How nvcc, GCC, the linker and make say that the machine, and not the code, stopped a step.
constexpr auto kSignsOfExhaustion = std::to_array<std::string_view>(
    {"died due to signal", "signal terminated program", "terminated with signal", "] Killed",
     "] Error 137", "virtual memory exhausted", "out of memory", "No space left on device"});

// Empty if the build came to an end of its own.
std::string WhyCutShort(const Job& job, const JobOutcome& outcome, const std::string& log) {
  if (outcome.timed_out) {
    return "the build was ended after " + Counted(job.timeout.count(), "second") +
           "; raise --timeout";
  }
  if (outcome.interrupted_by != 0) {
    return "the build was interrupted by " + SignalName(outcome.interrupted_by);
  }
  if (outcome.status == 0) return "";
  // nvcc runs its steps through a shell, and passes on the status.
  if (const int signal = outcome.status - kSignalStatusBase; signal > 0 && signal < NSIG) {
    return "the build died of " + SignalName(signal) + "; it may have run out of memory";
  }
  const auto is_logged = [&](std::string_view sign) { return log.find(sign) != log.npos; };
  return std::ranges::any_of(kSignsOfExhaustion, is_logged)
             ? "a step of the build was killed, or ran out of memory or disk space"
             : "";
}

}  // namespace

bool IsSource(const std::string& path) {
  return MatchesAny("*.cu,*.cpp,*.cc,*.cxx,*.c", absl::AsciiStrToLower(path));
}

Compilation CompileSources(const std::vector<std::string>& words, std::chrono::seconds timeout,
                           const Scratch& scratch, report::RunRecord& run) {
  const std::string nvcc = FindNvcc();
  if (nvcc.empty()) throw Refusal("nvcc was not found; put it on the PATH, or name it in $NVCC");
  if (!std::filesystem::exists(words.front())) {
    const std::string cause = "there is no file " + Printable(words.front());
    Say(cause);
    run.built = false;
    run.build_log = cause + "\n";
    return {};
  }
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> flags(words.begin(), dashes);

  std::filesystem::path program = OutputNamedBy(flags);
  if (program.empty()) {
    std::filesystem::create_directory(scratch / "bin");
    program = scratch / "bin" / std::filesystem::path(words.front()).stem();
    flags.insert(flags.end(), {"-o", program});
  }
  flags.insert(flags.begin(), nvcc);
  const WrappedBuild build(scratch);
  const Job job{.command = flags,
                .environment = build.environment(),
                .timeout = timeout,
                .output_file = scratch / "build.log"};
  const JobOutcome outcome = RunTree(job);
  build.PrintNotes();
  if (!NoteBuild(job, outcome, run)) {
    if (Matches(kStrayWord, run.build_log) && !MatchesAny(kWrongCase, run.build_log)) {
      throw Refusal(
          "the words after the source file go to nvcc; put the program's arguments after --, as "
          "in: cudacheck app.cu -- 1000");
    }
    return {outcome};
  }

  std::vector<std::string> command = {std::filesystem::absolute(program)};
  if (dashes != words.end()) command.insert(command.end(), dashes + 1, words.end());
  return {outcome, command};
}

bool NoteBuild(const Job& job, const JobOutcome& outcome, report::RunRecord& run) {
  if (!outcome.start_failure.empty()) {
    throw Refusal("cannot run " + Printable(job.command.front()) + ": " + outcome.start_failure);
  }
  std::ifstream file(job.output_file);
  std::string kept;
  for (std::string line; std::getline(file, line);) {
    line += '\n';
    std::fputs(line.c_str(), stderr);
    kept += line.substr(0, kLongestBuildLog - kept.size());
  }
  const std::string cut_short = WhyCutShort(job, outcome, kept);
  if (outcome.status == 0 && cut_short.empty()) return true;
  run.build_log = kept;
  run.built = !cut_short.empty();
  if (!cut_short.empty()) run.shortfalls.push_back(cut_short);
  const std::vector<std::string_view> lines = SplitLines(kept);
  for (const auto& hint : kHints) {
    if (std::ranges::none_of(lines, [&](auto line) { return MatchesAny(hint.first, line); }))
      continue;
    Say(std::string(hint.second));
    run.build_log += "cudacheck: " + std::string(hint.second) + "\n";
  }
  return false;
}

}  // namespace cudacheck::cli
