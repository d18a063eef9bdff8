#include "cli/compiler_flags.h"

#include <algorithm>
#include <optional>
#include <regex>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "cli/process_tree.h"

namespace cudacheck::cli {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kArchitectureFlags = "-arch,--gpu-architecture";
constexpr std::string_view kCodeFlags = "-code,--gpu-code";
constexpr std::string_view kPairFlags = "-gencode,--generate-code";
constexpr std::string_view kPassingFlags = "-X*,--*-options";  // their values are not nvcc's flags
// Beside these, nvcc refuses a further -gencode.
constexpr std::string_view kFlagsAgainstMoreCode =
    "-dlto,--dlink-time-opt,-cubin,--cubin,-ptx,--ptx,-optix-ir,--optix-ir,-ltoir,--ltoir";

// Without it, a function that ends in a CUDA call jumps there, and is missing from the stack.
constexpr char kKeepFrames[] = "-fno-optimize-sibling-calls";

// The kind, the number and the suffix of sm_90a.
const std::regex& ArchitecturePattern() {
  static const std::regex pattern("(sm|compute|lto)_([0-9]{2,3})([af]?)");
  return pattern;
}

int OldestIn(const std::string& text) {
  int oldest = 0;
  for (std::sregex_iterator match(text.begin(), text.end(), ArchitecturePattern()), end;
       match != end; ++match) {
    const int number = std::stoi((*match)[2]);
    oldest = oldest == 0 ? number : std::min(oldest, number);
  }
  return oldest;
}

bool HasAny(const Words& flags, std::string_view patterns) {
  return std::ranges::any_of(flags,
                             [&](const std::string& flag) { return MatchesAny(patterns, flag); });
}

// Collects the flags that choose architectures, as flag=value.
class Architectures {
 public:
  Architectures(const Toolkit& toolkit, RewrittenFlags& result)
      : toolkit_(toolkit), result_(result) {}

  void Add(const std::string& flag, std::string value) {
    // "native" would embed machine code alone.
    if (const int native = value == "native" ? toolkit_.native_architecture() : 0) {
      value = absl::StrFormat("sm_%d", native);
    }
    value = Raised(value);
    const std::string word = flag + "=" + value;
    if (std::ranges::find(result_.flags, word) == result_.flags.end())
      result_.flags.push_back(word);

    const bool is_pair = MatchesAny(kPairFlags, flag);
    std::smatch match;
    if (!MatchesAny(kCodeFlags, flag) && std::regex_search(value, match, ArchitecturePattern())) {
      const std::pair candidate(std::stoi(match[2]), match[3].str());
      virtual_ = std::min(virtual_.value_or(candidate), candidate);
    }
    if (MatchesAny(kArchitectureFlags, flag)) {
      has_architecture_ = true;
    } else {
      has_code_ = has_code_ || !is_pair;
      const size_t codes = is_pair ? value.find("code=") : 0;
      const std::string list = value.substr(std::min(codes, value.size()));
      names_ptx_ = names_ptx_ || list.substr(0, list.find("arch=")).find("compute_") != list.npos;
    }
  }

  void AddPtxIfMissing() {
    // -arch without -code embeds PTX, and so does naming nothing.
    if (!virtual_ || names_ptx_ || (has_architecture_ && !has_code_)) return;
    result_.flags.push_back(absl::StrFormat("-gencode=arch=compute_%1$d%2$s,code=compute_%1$d%2$s",
                                            virtual_->first, virtual_->second));
  }

 private:
  std::string Raised(std::string rest) {
    std::string raised;
    for (std::smatch match; std::regex_search(rest, match, ArchitecturePattern());
         rest = match.suffix()) {
      if (!oldest_) oldest_ = toolkit_.oldest_architecture();
      const bool is_too_old = std::stoi(match[2]) < *oldest_;
      raised += match.prefix().str() +
                (is_too_old ? absl::StrFormat("%s_%d", match[1].str(), *oldest_) : match.str());
      if (is_too_old) {
        result_.notes.push_back(absl::StrFormat("this nvcc no longer has sm_%s; using sm_%d",
                                                match[2].str(), *oldest_));
      }
    }
    return raised + rest;
  }

  const Toolkit& toolkit_;
  RewrittenFlags& result_;
  std::optional<int> oldest_;
  std::optional<std::pair<int, std::string>> virtual_;  // the oldest that is named
  bool has_architecture_ = false;
  bool has_code_ = false;
  bool names_ptx_ = false;
};

bool Strips(std::string_view flag) {
  return flag == "-s" || flag == "--strip-all" || flag == "-Wl,-s" || flag == "-Wl,--strip-all";
}

}  // namespace

Toolkit ToolkitOf(const std::string& nvcc) {
  return {[nvcc] {
            return OldestIn(OutputOf({nvcc, "--list-gpu-arch"}));
          },
          [nvcc] {
            return OldestIn(
                OutputOf({nvcc, "--dryrun", "-arch=native", "-c", "-x", "cu", "/dev/null"}));
          }};
}

RewrittenFlags RewriteForNvcc(const Words& flags, const Toolkit& toolkit) {
  RewrittenFlags result;
  Architectures architectures(toolkit, result);
  for (size_t i = 0; i < flags.size(); ++i) {
    std::string_view value = flags[i];
    const std::string name(TakeUntil(value, '='));
    const bool chooses_architecture = MatchesAny(kArchitectureFlags, name) ||
                                      MatchesAny(kCodeFlags, name) || MatchesAny(kPairFlags, name);
    const bool passes_on = MatchesAny(kPassingFlags, name);
    const bool takes_next =
        (chooses_architecture || passes_on) && name == flags[i] && i + 1 < flags.size();
    if (takes_next) value = flags[++i];
    if (chooses_architecture) {
      architectures.Add(name, std::string(value));
    } else if (!passes_on || !Strips(value)) {
      result.flags.insert(result.flags.end(), &flags[i - (takes_next ? 1 : 0)], &flags[i] + 1);
    }
  }
  if (!HasAny(flags, kFlagsAgainstMoreCode)) architectures.AddPtxIfMissing();
  // nvcc warns of -lineinfo beside -G.
  if (!HasAny(flags, "-G,--device-debug,-lineinfo,--generate-line-info"))
    result.flags.emplace_back("-lineinfo");
  if (!HasAny(flags, "-g,--debug")) result.flags.emplace_back("-g");
  result.flags.push_back(std::string("-Xcompiler=") + kKeepFrames);
  result.notes.erase(std::unique(result.notes.begin(), result.notes.end()), result.notes.end());
  return result;
}

Words RewriteForHostCompiler(Words flags) {
  for (size_t i = flags.size(); i-- > 0;) {
    if (!Strips(flags[i])) continue;
    flags.erase(flags.begin() + i);
    if (i > 0 && flags[i - 1] == "-Xlinker") flags.erase(flags.begin() + --i);
  }
  flags.insert(flags.end(), {"-g", kKeepFrames});
  return flags;
}

std::string OutputNamedBy(const Words& flags) {
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    if ((flag == "-o" || flag == "--output-file") && i + 1 < flags.size()) return flags[i + 1];
    if (MatchesAny("-o=*,--output-file=*", flag)) return flag.substr(flag.find('=') + 1);
  }
  return "";
}

}  // namespace cudacheck::cli
