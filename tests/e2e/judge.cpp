// Compiles end-to-end cases, runs them under the real preload, and judges what it reports.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tests/e2e/case_file.h"

namespace cudacheck::e2e {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Command = std::vector<std::string>;

constexpr int kSkipped = 77;
constexpr size_t kMostFindings = 5;  // for one mistake, leaks aside

struct Settings {
  fs::path build = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::string library = build / "lib/libcudacheck.so";
  std::string cache = build / "e2e-programs";
  std::string nvcc = "nvcc";
  std::string device = "cpu";
  Command more_flags;
};

struct Outcome {
  int status = 0;  // 128 + the signal, as a shell gives it
  std::string out, err;
};

fs::path Scratch(const Settings& settings, const std::string& ending) {
  return fs::path(settings.cache) / absl::StrFormat("%d.%s", getpid(), ending);
}

std::string Take(const fs::path& path) {
  std::string text = ReadText(path);
  fs::remove(path);
  return text;
}

Outcome Run(const Settings& settings, Command command) {
  const fs::path out = Scratch(settings, "out"), err = Scratch(settings, "err");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), command[0]);
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), Take(out), Take(err)};
}

int ToolkitOf(const Settings& settings) {
  const std::string version = Run(settings, {settings.nvcc, "--version"}).out;
  return std::stoi(version.substr(version.find("release ") + 8));
}

// Programs are kept by the hash of all that goes into them, so that both devices share one build.
fs::path Compile(const Settings& settings, const CaseFile& file, bool fixed) {
  Command command{settings.nvcc, "-g", "-Wno-deprecated-gpu-targets",
                  "-I" CUDACHECK_INCLUDE_FOLDER};
  if (fixed) command.emplace_back("-DFIXED");
  command.insert(command.end(), file.nvcc_flags.begin(), file.nvcc_flags.end());
  command.insert(command.end(), settings.more_flags.begin(), settings.more_flags.end());
  if (std::ranges::find(command, "-G") == command.end()) command.emplace_back("-lineinfo");
  command.push_back(file.source);
  std::string inputs = ReadText(file.source);
  for (const fs::path& source : file.more_sources) {
    command.push_back(source);
    inputs += ReadText(source);
  }
  const size_t hash = std::hash<std::string>()(absl::StrJoin(command, " ") + inputs);
  fs::path program =
      fs::path(settings.cache) / absl::StrFormat("%s-%x", file.source.stem().string(), hash);
  if (fs::exists(program)) return program;
  const fs::path partial = Scratch(settings, "part");
  command.insert(command.end(), {"-o", partial});
  if (const Outcome built = Run(settings, command); built.status != 0) {
    throw std::runtime_error("it does not compile:\n" + built.out + built.err);
  }
  fs::rename(partial, program);
  return program;
}

bool PointsAtMarker(const json& finding, const CaseFile& file) {
  for (const json& stack : finding["stacks"]) {
    for (const json& frame : stack["frames"]) {
      if (frame.contains("line") && frame["line"] == file.line && frame["file"].is_string() &&
          fs::path(frame["file"].get<std::string>()).filename() == file.source.filename()) {
        return true;
      }
    }
  }
  return false;
}

struct Report {
  std::vector<json> findings;  // advice aside
  std::vector<std::string> names;
  bool complete = false;
};

Report ReadReport(const fs::path& path) {
  Report report;
  std::istringstream lines(Take(path));
  for (std::string line; std::getline(lines, line);) {
    const json record = json::parse(line);
    if (record["type"] == "summary") {
      report.complete |= record["complete"] == true && record["calls"] > 0;
    } else if (record["type"] == "finding" && record["severity"] != "advice") {
      report.findings.push_back(record);
      report.names.push_back(record["check"]);
    }
  }
  return report;
}

// The complaints are empty when there is nothing to complain of.
std::string ComplainOfCorrect(const Report& report, const Outcome& ran) {
  if (!report.findings.empty()) return "false alarm: " + absl::StrJoin(report.names, ", ");
  if (!report.complete) return "no summary of a complete run";
  if (ran.status != 0 || !absl::StrContains("\n" + ran.out, "\nok\n"))
    return "it did not print ok and succeed";
  return "";
}

std::string ComplainOfFaulty(const CaseFile& file, const Report& report, const Outcome& ran) {
  if (report.names.empty() ||
      std::ranges::find(file.checks, report.names[0]) == file.checks.end()) {
    return absl::StrFormat("expected %s first, got [%s]", absl::StrJoin(file.checks, "|"),
                           absl::StrJoin(report.names, ", "));
  }
  const json& first = report.findings[0];
  if (!PointsAtMarker(first, file)) return absl::StrFormat("no frame at line %d", file.line);
  if (!absl::StrContains(ran.err, report.names[0])) return "stderr does not name the check";
  if (report.names.size() - std::ranges::count(report.names, "leak") > kMostFindings)
    return "one mistake gave too many findings";
  if (first["severity"] != (file.warning ? "warning" : "error"))
    return "the severity is " + first["severity"].dump();
  if (!file.warning && !file.status && ran.status == 0) return "exit status 0 after an error";
  return "";
}

std::string ComplainOfText(const CaseFile& file, const Outcome& ran) {
  for (const std::string& text : file.says) {
    if (!absl::StrContains(ran.err, text)) return "stderr lacks: " + text;
  }
  for (const std::string& text : file.never_says) {
    if (absl::StrContains(ran.err, text)) return "stderr has: " + text;
  }
  for (const std::string& text : file.prints) {
    if (!absl::StrContains(ran.out, text)) return "stdout lacks: " + text;
  }
  return file.status && ran.status != *file.status
             ? absl::StrFormat("expected exit status %d", *file.status)
             : "";
}

bool Passes(const Settings& settings, const CaseFile& file, bool fixed) {
  const fs::path program = Compile(settings, file, fixed), records = Scratch(settings, "jsonl");
  const std::string options =
      absl::StrFormat("device=%s:json=%s:%s", settings.device, records.string(), file.options);
  const Outcome ran =
      Run(settings, {"timeout", "-k", "5", "120", "env", "LD_PRELOAD=" + settings.library,
                     "CUDACHECK_OPTIONS=" + options, program});
  const Report report = ReadReport(records);
  std::string complaint;
  if (!fixed && !file.checks.empty()) {
    complaint = ComplainOfFaulty(file, report, ran);
  } else if (fixed || file.status.value_or(0) == 0) {
    complaint = ComplainOfCorrect(report, ran);
  } else if (!report.findings.empty()) {
    complaint = "false alarm: " + absl::StrJoin(report.names, ", ");
  }
  if (complaint.empty() && !fixed) complaint = ComplainOfText(file, ran);
  if (complaint.empty()) return true;
  std::cout << absl::StrFormat("FAIL %s%s: %s\n--- exit status %d, stdout:\n%s--- stderr:\n%s",
                               file.source.string(), fixed ? " (fixed)" : "", complaint, ran.status,
                               ran.out, ran.err);
  return false;
}

int JudgeAll(const Settings& settings, const std::vector<std::string>& sources) {
  if (settings.device == "gpu" && !fs::exists("/dev/nvidiactl") && !fs::exists("/dev/dxg")) {
    std::cout << "skipped: there is no GPU\n";
    return kSkipped;
  }
  fs::create_directories(settings.cache);
  int passed = 0, failed = 0;
  for (const std::string& source : sources) {
    try {
      const CaseFile file = ReadCase(source);
      if (file.device == "gpu" && settings.device != "gpu") continue;
      if (file.least_toolkit != 0 && ToolkitOf(settings) < file.least_toolkit) continue;
      if (file.device.empty() || file.device == settings.device)
        ++(Passes(settings, file, false) ? passed : failed);
      if (file.has_twin) ++(Passes(settings, file, true) ? passed : failed);
    } catch (const std::exception& error) {
      std::cout << "FAIL " << source << ": " << error.what() << "\n";
      ++failed;
    }
  }
  std::cout << absl::StrFormat("%d of %d builds passed\n", passed, passed + failed);
  if (failed > 0) return 1;
  return passed > 0 ? 0 : kSkipped;
}

}  // namespace
}  // namespace cudacheck::e2e

int main(int argc, char** argv) try {
  cudacheck::e2e::Settings settings;
  std::vector<std::string> sources;
  CLI::App app("Runs end-to-end cases under libcudacheck.so and judges its reports");
  app.add_option("files", sources, "The cases")->required();
  app.add_option("--device", settings.device)->check(CLI::IsMember({"cpu", "gpu"}));
  app.add_option("--lib", settings.library, "The library to preload");
  app.add_option("--nvcc", settings.nvcc);
  app.add_option("--cache", settings.cache, "Where compiled cases are kept");
  app.add_option("--flag", settings.more_flags, "One more flag for nvcc, as in --flag=-G")
      ->allow_extra_args(false);
  CLI11_PARSE(app, argc, argv);
  return cudacheck::e2e::JudgeAll(settings, sources);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
