// The judge's command: compiles end-to-end cases, runs them under the real preload, and says what
// is wrong with the reports.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tests/e2e/case_file.h"
#include "tests/e2e/program_cache.h"
#include "tests/e2e/verdict.h"

namespace cudacheck::e2e {
namespace {

namespace fs = std::filesystem;

constexpr int kSkipped = 77;
constexpr char kDriver[] = "cuda";  // nvcc has a stub of it to link with

// nvcc includes <cmath> in every file, and a fifth of a case's compile goes to Bessel functions and
// their kin. This is their header's guard. The program comes out the same.
constexpr char kWithoutSpecialFunctions[] = "-D_GLIBCXX_BITS_SPECFUN_H";

struct Settings {
  fs::path build = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::string library = build / "lib/libcudacheck.so";
  std::string fake_gpu = build / "lib/fake_gpu";
  std::string cache = build / "e2e-programs";
  std::string nvcc = "nvcc";
  std::string device = "cpu";
  bool shared_runtime = false;
  bool only_builds = false;
  int seconds = 120;
  Command more_flags, environment;
};

enum class Variant { kAsWritten, kFixed };

class Judge {
 public:
  explicit Judge(const Settings& settings)
      : settings_(settings),
        is_fake_(settings.device == "fake-gpu"),
        device_(is_fake_ ? "gpu" : settings.device),
        programs_(settings.cache, settings.nvcc, CUDACHECK_INCLUDE_FOLDER) {}

  int JudgeAll(const std::vector<std::string>& sources) {
    for (const std::string& source : sources) {
      try {
        JudgeCase(ReadCase(source));
      } catch (const std::exception& error) {
        std::cout << "FAIL " << source << ": " << error.what() << std::endl;
        ++failed_;
      }
    }
    if (settings_.only_builds) return failed_ > 0 ? 1 : 0;
    std::cout << absl::StrFormat("%d of %d builds passed\n", passed_, passed_ + failed_);
    if (failed_ > 0) return 1;
    return passed_ > 0 ? 0 : kSkipped;
  }

 private:
  void JudgeCase(const CaseFile& file) {
    if (is_fake_ && (!file.suits_fake_gpu || !file.libraries.empty())) return;
    for (const std::string& library : file.libraries) {
      if (library == kDriver || !programs_.FolderOf(library).empty()) continue;
      std::cout << "skipped: this toolkit has no lib" << library << ".so\n";
      return;
    }
    if (settings_.only_builds) {
      if (programs_.Toolkit() >= file.least_toolkit)
        std::cout << Build(file, Variant::kAsWritten).front() << "\n";
      return;
    }
    if (file.cards > 1 && settings_.device == "gpu") return;
    const bool suits = file.device.empty() || file.device == settings_.device;
    // A fault that only the CPU device finds still has a twin that is correct everywhere.
    if ((!suits && file.device != "cpu") || programs_.Toolkit() < file.least_toolkit) return;
    if (suits) JudgeVariant(file, Variant::kAsWritten);
    if (file.has_twin) JudgeVariant(file, Variant::kFixed);
  }

  Recipe RecipeFor(const CaseFile& file, Variant variant, const fs::path& source) const {
    Recipe recipe{.folder = file.source.parent_path(),
                  .sources = {source},
                  .flags = {"-g", "-Wno-deprecated-gpu-targets", kWithoutSpecialFunctions},
                  .name = source.stem()};
    Command& flags = recipe.flags;
    if (variant == Variant::kFixed) flags.emplace_back("-DFIXED");
    flags.insert(flags.end(), file.nvcc_flags.begin(), file.nvcc_flags.end());
    for (const std::string& flag : settings_.more_flags) {
      if (std::ranges::count(file.nvcc_flags, flag) == 0) flags.push_back(flag);
    }
    if (std::ranges::count(flags, "-G") == 0) flags.emplace_back("-lineinfo");
    if (settings_.shared_runtime || is_fake_) recipe.link_flags.emplace_back("-cudart=shared");
    for (const std::string& library : file.libraries) {
      recipe.link_flags.push_back("-l" + library);
      if (library != kDriver)
        recipe.link_flags.push_back("-Xlinker=-rpath=" + programs_.FolderOf(library).string());
    }
    return recipe;
  }

  // The program, and the paths of its plugins as its arguments.
  Command Build(const CaseFile& file, Variant variant) const {
    Recipe program = RecipeFor(file, variant, file.source.filename());
    program.sources.insert(program.sources.end(), file.more_sources.begin(),
                           file.more_sources.end());
    Command command{programs_.Build(program)};
    for (const fs::path& source : file.plugins) {
      Recipe plugin = RecipeFor(file, variant, source);
      plugin.flags.emplace_back("-Xcompiler=-fPIC");
      plugin.link_flags.emplace_back("-shared");
      plugin.name = "lib" + plugin.name + ".so";
      command.push_back(programs_.Build(plugin));
    }
    return command;
  }

  CaseRun Run(const CaseFile& file, Variant variant) const {
    const fs::path records = fs::absolute(settings_.cache) / absl::StrFormat("%d.jsonl", getpid());
    fs::remove(records);
    std::string preloads = settings_.library;
    if (device_ == "cpu" && std::ranges::count(file.libraries, kDriver) != 0)
      preloads +=
          ":" +
          (fs::path(settings_.library).parent_path() / "cudacheck/driver/libcuda.so.1").string();
    Command command{"env", "LD_PRELOAD=" + preloads,
                    absl::StrFormat("CUDACHECK_OPTIONS=device=%s:devices=%d:json=%s:%s", device_,
                                    file.cards, records.string(), file.options)};
    if (is_fake_) {
      command.push_back("LD_LIBRARY_PATH=" + settings_.fake_gpu);
      command.push_back("FAKE_GPU_DEVICES=" + std::to_string(file.cards));
    }
    for (const Command& words : {settings_.environment, file.environment, Build(file, variant)})
      command.insert(command.end(), words.begin(), words.end());
    CaseRun run{.device = device_,
                .outcome = RunCommand(command, std::chrono::seconds(settings_.seconds))};
    if (fs::exists(records)) run.json_lines = ReadText(records);
    fs::remove(records);
    run.command = absl::StrJoin(command, " ");
    return run;
  }

  void JudgeVariant(const CaseFile& file, Variant variant) {
    const bool is_twin = variant == Variant::kFixed;
    const Expectations correct{.may_launch_unchecked = file.expected.may_launch_unchecked};
    const CaseRun run = Run(file, variant);
    const std::vector<std::string> complaints = Complaints(is_twin ? correct : file.expected, run);
    ++(complaints.empty() ? passed_ : failed_);
    if (complaints.empty()) return;
    std::cout << absl::StrFormat("FAIL %s%s: %s\n--- %s\n--- stdout:\n%s--- stderr:\n%s",
                                 file.source.string(), is_twin ? " (fixed)" : "",
                                 absl::StrJoin(complaints, "; "), run.command, run.outcome.out,
                                 run.outcome.err)
              << std::flush;
  }

  const Settings& settings_;
  const bool is_fake_;
  const std::string device_;  // as the checker knows it
  const ProgramCache programs_;
  int passed_ = 0, failed_ = 0;
};

}  // namespace
}  // namespace cudacheck::e2e

int main(int argc, char** argv) try {
  using std::filesystem::exists;
  cudacheck::e2e::Settings settings;
  std::vector<std::string> sources;
  CLI::App app("Runs end-to-end cases under libcudacheck.so and judges its reports");
  app.add_option("files", sources, "The cases")->required();
  app.add_option("--device", settings.device)->check(CLI::IsMember({"cpu", "gpu", "fake-gpu"}));
  app.add_option("--lib", settings.library, "What to preload");
  app.add_option("--fake-gpu", settings.fake_gpu, "The folder of the fake GPU's libraries");
  app.add_option("--nvcc", settings.nvcc);
  app.add_option("--cache", settings.cache, "Where compiled cases are kept");
  app.add_option("--timeout", settings.seconds, "The seconds after which a case counts as hanging");
  app.add_flag("--shared-runtime", settings.shared_runtime, "Link with -cudart shared");
  app.add_flag("--build", settings.only_builds, "Only print the path of each case's program");
  app.add_option("--flag", settings.more_flags, "One more flag for nvcc, as in --flag=-G")
      ->allow_extra_args(false);
  app.add_option("--env", settings.environment, "One more NAME=VALUE for the cases")
      ->allow_extra_args(false);
  CLI11_PARSE(app, argc, argv);
  if (settings.device == "gpu" && !exists("/dev/nvidiactl") && !exists("/dev/dxg")) {
    std::cout << "skipped: there is no GPU\n";
    return cudacheck::e2e::kSkipped;
  }
  return cudacheck::e2e::Judge(settings).JudgeAll(sources);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
