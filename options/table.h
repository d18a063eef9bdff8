// The options and their one table. It needs no library, so the preload's front can read it too.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace cudacheck {

enum class DeviceChoice : uint8_t { kAuto, kGpu, kCpu };
enum class ColorChoice : uint8_t { kAuto, kAlways, kNever };

struct Options {
  DeviceChoice device = DeviceChoice::kAuto;
  uint64_t devices = 1;
  std::string json;
  std::string log_path;
  uint64_t exitcode = 1;
  bool strict = false;
  bool halt_on_error = false;
  bool detect_leaks = true;
  std::string suppressions;
  ColorChoice color = ColorChoice::kAuto;
  bool help = false;

  std::string baseline;
  bool print_suppressions = false;
  uint64_t max_reports = 20;  // of each severity, as text; 0 is no limit
  std::string programs;       // comma-separated patterns; empty is all
  std::string skip_programs;  // comma-separated patterns
  std::string verdict_json;   // the command's own copy of the JSON Lines
  bool break_on_error = false;
  uint64_t timeout = 0;  // seconds; 0 is no limit
  bool require_launch = false;
  bool require_success = false;
  bool quiet = false;
  std::string test;
  bool skip_unsupported = false;
  std::string command_stderr;  // as report::IdentityOfFile gives it

  bool advice = false;
  bool timeline = false;
  uint64_t quarantine_mb = 256;
  bool line_info = true;
  bool pools = true;

  bool detect_races = true;
  bool detect_uninitialized = true;
  bool pedantic = false;
  uint64_t instruction_budget = 0;  // per warp of a kernel; 0 is no limit
  uint64_t cpu_threads = 0;         // 0 is every core that the process may use
  bool skip_repeats = true;
  bool quick = false;

  bool instrument = true;
  bool rehearse = true;
  uint64_t rehearsal_ms = 200;
  std::string kernels;       // comma-separated patterns; empty is all
  std::string skip_kernels;  // comma-separated patterns
};

enum class OptionScope : uint8_t {
  kEverywhere,
  kCommand,   // the library alone cannot honour it
  kInternal,  // set by the command, not by people
};

// A row of the table.
struct Option {
  std::string_view key;
  std::variant<bool Options::*, uint64_t Options::*, std::string Options::*,
               DeviceChoice Options::*, ColorChoice Options::*>
      field;
  std::string_view
      values;  // "0|1", "N", "PATH", "PATTERNS", "TEXT", or an enum's names in its order
  std::string_view help;
  OptionScope scope = OptionScope::kEverywhere;
  uint64_t most = 0, least = 0;  // of a number

  bool IsSwitch() const;
  bool IsPath() const;
  std::string DefaultValue() const;
  std::string HelpWithDefault() const;
};

inline constexpr std::string_view kSwitch = "0|1", kNumber = "N", kPath = "PATH",
                                  kPatterns = "PATTERNS", kText = "TEXT";

// In pairs of off and on.
inline constexpr auto kSwitchWords =
    std::to_array<std::string_view>({"0", "1", "false", "true", "no", "yes", "off", "on"});

inline constexpr auto kOptions = [] {
  using enum OptionScope;
  return std::to_array<Option>({
      {"device", &Options::device, "auto|gpu|cpu",
       "Where the program runs; auto takes the GPU if there is one"},
      {"devices", &Options::devices, kNumber, "Emulate this many GPUs, up to 16 (CPU device)",
       kEverywhere, 16, 1},
      {"json", &Options::json, kPath, "Append the findings to this file as JSON Lines"},
      {"log_path", &Options::log_path, kPath, "Append the text to this file instead of stderr"},
      {"exitcode", &Options::exitcode, kNumber, "The exit status after an error", kEverywhere, 255},
      {"strict", &Options::strict, kSwitch,
       "Call a run incomplete if a part of it was not checked"},
      {"halt_on_error", &Options::halt_on_error, kSwitch, "End the program at the first error"},
      {"detect_leaks", &Options::detect_leaks, kSwitch, "Report memory that is never freed"},
      {"detect_races", &Options::detect_races, kSwitch,
       "Look for races between threads and between streams"},
      {"detect_uninitialized", &Options::detect_uninitialized, kSwitch,
       "Look for uses of unwritten memory"},
      {"pedantic", &Options::pedantic, kSwitch,
       "Also warn of what is legal but suspect in kernels"},
      {"advice", &Options::advice, kSwitch, "Also point out wasteful copies and allocations"},
      {"suppressions", &Options::suppressions, kPath, "Hide the findings that this file matches"},
      {"print_suppressions", &Options::print_suppressions, kSwitch,
       "Print a ready suppression with each finding"},
      {"baseline", &Options::baseline, kPath,
       "List, but do not count, the findings that this JSON Lines file has too"},
      {"color", &Options::color, "auto|always|never", "Colour the text"},
      {"quiet", &Options::quiet, kSwitch, "Print nothing about a run that is clean"},
      {"max_reports", &Options::max_reports, kNumber,
       "Print at most this many findings of each severity; 0 is all", kEverywhere, UINT32_MAX},
      {"timeline", &Options::timeline, kSwitch,
       "Add allocations, copies and launches to the JSON Lines"},
      {"programs", &Options::programs, kPatterns, "Check only the programs with these names"},
      {"skip_programs", &Options::skip_programs, kPatterns, "Leave these programs unchecked"},
      {"test", &Options::test, kText, "Name the test that this run is, for its findings"},
      {"skip_unsupported", &Options::skip_unsupported, kSwitch,
       "Skip a test that needs a GPU, with status 77 (CPU device)"},
      {"quarantine_mb", &Options::quarantine_mb, kNumber,
       "Hold back this much freed memory, to catch its later use (GPU)", kEverywhere, 1 << 20},
      {"line_info", &Options::line_info, kSwitch,
       "Add line information to kernels that are compiled at run time"},
      {"pools", &Options::pools, kSwitch,
       "Leave PyTorch's and CuPy's pools on; without them each array has its own bounds", kCommand},
      {"instruction_budget", &Options::instruction_budget, kNumber,
       "End a kernel after this many instructions of one warp; 0 is no limit (CPU device)",
       kEverywhere, UINT64_MAX},
      {"cpu_threads", &Options::cpu_threads, kNumber,
       "Run kernels on this many cores; 0 is all (CPU device)", kEverywhere, 1024},
      {"skip_repeats", &Options::skip_repeats, kSwitch,
       "Skip a launch that would only repeat an earlier one; results stay exact (CPU device)"},
      {"quick", &Options::quick, kSwitch,
       "Run only sampled blocks of long launches; results will be wrong (CPU device)"},
      {"instrument", &Options::instrument, kSwitch, "Check the accesses inside kernels (GPU)"},
      {"rehearse", &Options::rehearse, kSwitch,
       "Run sampled blocks on the CPU too, to find races and missing waits (GPU)"},
      {"rehearsal_ms", &Options::rehearsal_ms, kNumber,
       "Spend about this many milliseconds of a run on that (GPU)", kEverywhere, 3'600'000},
      {"kernels", &Options::kernels, kPatterns, "Check inside these kernels only (GPU)"},
      {"skip_kernels", &Options::skip_kernels, kPatterns,
       "Do not check inside these kernels (GPU)"},
      {"timeout", &Options::timeout, kNumber, "End the run after this many seconds; 0 is no limit",
       kCommand, 1 << 30},
      {"require_launch", &Options::require_launch, kSwitch,
       "Call a run incomplete unless it launches a kernel", kCommand},
      {"require_success", &Options::require_success, kSwitch,
       "Give no points to a program that fails or crashes", kCommand},
      {"help", &Options::help, kSwitch, "List the options"},
      {"verdict_json", &Options::verdict_json, kPath, "The command's copy of the JSON Lines",
       kInternal},
      {"command_stderr", &Options::command_stderr, kText, "Which file the command's stderr is",
       kInternal},
      {"break_on_error", &Options::break_on_error, kSwitch, "Stop in gdb at each error", kInternal},
  });
}();

}  // namespace cudacheck
