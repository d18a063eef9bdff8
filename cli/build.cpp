// `cudacheck build -- make`: an existing build, with what the checker needs added.
#include <set>

#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/binary_facts.h"
#include "cli/compile.h"
#include "cli/outputs.h"
#include "cli/process_tree.h"
#include "cli/refusal.h"
#include "cli/refused_uses.h"
#include "cli/subcommands.h"
#include "cli/wrapped_build.h"

namespace cudacheck::cli {
namespace {

namespace fs = std::filesystem;

// If a build had nothing to do, its programs are probably among these.
std::set<std::string> ExecutablesNearby() {
  constexpr int kDeepest = 3;
  constexpr int kMostEntries = 20000;
  std::set<std::string> found;
  std::error_code error;
  fs::recursive_directory_iterator entry(fs::current_path(),
                                         fs::directory_options::skip_permission_denied);
  for (int seen = 0; entry != fs::end(entry) && seen < kMostEntries;
       entry.increment(error), ++seen) {
    const std::string name = entry->path().filename();
    if (entry.depth() == kDeepest || MatchesAny(".*,CMakeFiles", name))
      entry.disable_recursion_pending();
    if (!FindProgram(entry->path()).empty()) found.insert(entry->path());
  }
  return found;
}

// Tells the user what the file lacks, and says whether it is a CUDA program. `why_earlier` is set
// if it, or a part of it, stems from an earlier build.
bool Inspect(const std::string& path, const std::string& why_earlier) {
  const absl::StatusOr<BinaryFacts> facts = ReadBinaryFacts(path);
  if (!facts.ok()) return false;
  const std::string name = Printable(fs::proximate(path).native());
  // A program without kernels may still call a library.
  const bool uses_cuda =
      facts->device_modules != 0 || facts->runtime != RuntimeLinkage::Kind::kNone;
  if (const auto refused = uses_cuda ? RefusedUses(path, *facts) : std::vector<std::string>();
      !refused.empty()) {
    Say(name + " needs a GPU if it reaches " + Printable(Abridged(refused)) +
        "; see `cudacheck doctor`");
  }
  if (facts->device_modules == 0) return false;
  std::vector<std::string> missing;
  if (facts->modules_without_ptx > 0) missing.emplace_back("PTX");
  if (facts->modules_without_lines > 0) missing.emplace_back("device line tables");
  if (!facts->has_host_lines) missing.emplace_back("host line tables");
  if (!facts->has_symbols) missing.emplace_back("symbols");
  if (missing.empty()) {
    Say(name + " is ready to be checked");
  } else {
    Say(name + " lacks " + absl::StrJoin(missing, " and ") + ": " +
        (why_earlier.empty() ? "a library, a tool or a flag that cudacheck cannot change leaves "
                               "them out. See `cudacheck doctor`."
                             : why_earlier + ". Clean first, or use make -B."));
  }
  return true;
}

void InspectOutputs(const WrappedBuild& build) {
  const auto outputs = build.Outputs();
  size_t programs = 0;
  for (const auto& [path, earlier] : outputs) {
    if (path.find("/CMakeFiles/") != path.npos) continue;
    const std::string parts = Printable(Abridged({earlier.begin(), earlier.end()}));
    programs += Inspect(path, earlier.empty() ? "" : "this build did not remake " + parts) ? 1 : 0;
  }
  if (programs > 0) return;
  for (const std::string& path : ExecutablesNearby())
    programs += Inspect(path, "this build did not remake it") ? 1 : 0;
  if (programs > 0) return;
  Say(build.RanACompiler()
          ? "this build linked no program with kernels"
          : "this build ran no compiler, and there is no program with kernels here");
}

}  // namespace

int Build(const CommandLine& arguments) {
  if (arguments.operands.empty())
    throw Refusal("name the build to run, as in: cudacheck build -- make");
  RefuseToOverwriteWork(arguments);
  WriteAsIncomplete(arguments, "the build did not come to its end");
  const Scratch scratch;
  const WrappedBuild build(scratch);
  const Job job{.command = arguments.operands,
                .environment = build.environment(),
                .output_file = arguments.save.empty() ? "" : scratch / "build.log"};
  const JobOutcome outcome = RunTree(job);
  report::RunRecord run{.command = CommandText(job.command), .status = outcome.status};
  const bool succeeded = NoteBuild(job, outcome, run);
  WriteRecords(arguments.save, {RecordOf(run)});
  build.PrintNotes();
  if (succeeded) {
    InspectOutputs(build);
  } else {
    Say(run.built ? "verdict: incomplete: " + run.shortfalls.front() : "verdict: did not build");
  }
  return outcome.status;
}

}  // namespace cudacheck::cli
