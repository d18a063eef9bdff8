#include "cli/compiler_flags.h"

#include <algorithm>
#include <optional>
#include <regex>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/process_tree.h"

namespace cudacheck::cli {
namespace {

constexpr std::string_view kArchitectureFlags = "-arch,--gpu-architecture";
constexpr std::string_view kCodeFlags = "-code,--gpu-code";
constexpr std::string_view kPairFlags = "-gencode,--generate-code";
constexpr std::string_view kPassingFlags = "-X*,--*-options";  // their values are not nvcc's flags
// Beside these, nvcc refuses a further -gencode.
constexpr std::string_view kFlagsAgainstMoreCode =
    "-dlto,--dlink-time-opt,-cubin,--cubin,-ptx,--ptx,-optix-ir,--optix-ir,-ltoir,--ltoir";

constexpr std::string_view kDeviceLineFlags = "-G,--device-debug,-lineinfo,--generate-line-info";
constexpr std::string_view kHostLineFlags = "-g,--debug";
constexpr std::string_view kFileFlags = "-optf,--options-file";
constexpr std::string_view kStripFlags =
    "-s,-S,--strip-all,-strip-all,--strip-debug,-strip-debug,--strip-unneeded";
constexpr int kMostFiles = 100;  // further ones are left to nvcc, which refuses a cycle

// Without it, a function that ends in a CUDA call jumps there, and is missing from the stack.
constexpr char kKeepFrames[] = "-fno-optimize-sibling-calls";

// The kind, the number and the suffix of sm_90a.
const std::regex& ArchitecturePattern() {
  static const std::regex pattern("(sm|compute|lto)_([0-9]{2,3})([af]?)");
  return pattern;
}

using ArchitectureSet = std::set<std::pair<int, std::string>>;  // numbers and suffixes

ArchitectureSet NamedIn(const std::string& text, std::string_view kinds) {
  ArchitectureSet named;
  for (std::sregex_iterator match(text.begin(), text.end(), ArchitecturePattern()), end;
       match != end; ++match) {
    if (MatchesAny(kinds, (*match)[1].str())) named.emplace(std::stoi((*match)[2]), (*match)[3]);
  }
  return named;
}

// The variables are left out, since their flags might clash with the question's.
int OldestInAnswer(const Words& question) {
  const ArchitectureSet named =
      NamedIn(OutputOf(question, {{"NVCC_PREPEND_FLAGS", ""}, {"NVCC_APPEND_FLAGS", ""}}), "*");
  return named.empty() ? 0 : named.begin()->first;
}

bool HasAny(const Words& flags, std::string_view patterns) {
  return std::ranges::any_of(flags,
                             [&](const std::string& flag) { return MatchesAny(patterns, flag); });
}

bool ChoosesArchitecture(std::string_view flag) {
  return MatchesAny(kArchitectureFlags, flag) || MatchesAny(kCodeFlags, flag) ||
         MatchesAny(kPairFlags, flag);
}

// A flag of nvcc's with its value, which may be the next word.
struct NvccFlag {
  std::string name, value;
  size_t words = 1;
};

NvccFlag FlagAt(const Words& flags, size_t index) {
  std::string_view value = flags[index];
  NvccFlag flag{std::string(TakeUntil(value, '=')), std::string(value)};
  const bool has_value = ChoosesArchitecture(flag.name) || MatchesAny(kPassingFlags, flag.name) ||
                         MatchesAny(kFileFlags, flag.name);
  if (has_value && flag.name == flags[index] && index + 1 < flags.size())
    return {flag.name, flags[index + 1], 2};
  return flag;
}

// Splits a text at the spaces outside quotes. The words keep their quotes and backslashes.
Words SpelledWords(std::string_view text) {
  Words words(1);
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_quoted && absl::ascii_isspace(text[i])) {
      if (!words.back().empty()) words.emplace_back();
      continue;
    }
    words.back() += text[i];
    is_quoted ^= text[i] == '"';
    if (text[i] == '\\' && i + 1 < text.size()) words.back() += text[++i];
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

Words Unquoted(Words words) {
  for (std::string& word : words) std::erase_if(word, [](char c) { return c == '"' || c == '\\'; });
  return words;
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
    if (MatchesAny(kArchitectureFlags, flag)) {
      wants_all_ = value.starts_with("all");
      own_ptx_ = NamedIn(value, "sm,compute");
      named_.insert(own_ptx_.begin(), own_ptx_.end());
    } else {
      has_code_ = has_code_ || !is_pair;
      const auto part = [&](const char* key, const char* other) {
        const std::string list = value.substr(std::min(value.find(key), value.size()));
        return list.substr(0, list.find(other));
      };
      if (is_pair) named_.merge(NamedIn(part("arch=", "code="), "compute"));
      with_ptx_.merge(NamedIn(is_pair ? part("code=", "arch=") : value, "compute"));
    }
  }

  // The GPU device uses only the PTX of the machine code that the GPU would run.
  void AddPtxIfMissing() {
    if (!has_code_) with_ptx_.merge(own_ptx_);  // -arch without -code embeds its PTX
    // "all" has the newest PTX alone.
    if (const int native = wants_all_ ? toolkit_.native_architecture() : 0)
      named_.insert({native, ""});
    if (named_.empty()) return;
    const int native = named_.size() > 1 ? toolkit_.native_architecture() : 0;
    auto wanted = named_.lower_bound({native + 1, ""});
    if (wanted != named_.begin()) --wanted;
    if (with_ptx_.contains(*wanted)) return;
    result_.flags.push_back(absl::StrFormat("-gencode=arch=compute_%1$d%2$s,code=compute_%1$d%2$s",
                                            wanted->first, wanted->second));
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
  ArchitectureSet named_;     // the virtual ones that are compiled for
  ArchitectureSet with_ptx_;  // by -code and -gencode
  ArchitectureSet own_ptx_;   // of -arch
  bool has_code_ = false;
  bool wants_all_ = false;
};

}  // namespace

Toolkit ToolkitOf(const std::string& nvcc) {
  return {
      [nvcc] {
        return OldestInAnswer({nvcc, "--list-gpu-arch"});
      },
      [nvcc] {
        return OldestInAnswer({nvcc, "--dryrun", "-arch=native", "-c", "-x", "cu", "/dev/null"});
      }};
}

RewrittenFlags RewriteForNvcc(const Words& flags, const Toolkit& toolkit) {
  RewrittenFlags result;
  Architectures architectures(toolkit, result);
  Words own;  // without the values that go to other tools
  for (size_t i = 0; i < flags.size();) {
    const NvccFlag flag = FlagAt(flags, i);
    own.push_back(flag.name);
    if (ChoosesArchitecture(flag.name)) {
      architectures.Add(flag.name, flag.value);
    } else {
      result.flags.insert(result.flags.end(), flags.begin() + i, flags.begin() + i + flag.words);
    }
    i += flag.words;
  }
  if (!HasAny(own, kFlagsAgainstMoreCode)) architectures.AddPtxIfMissing();
  // nvcc warns of -lineinfo beside -G.
  if (!HasAny(own, kDeviceLineFlags)) result.flags.emplace_back("-lineinfo");
  if (!HasAny(own, kHostLineFlags)) result.flags.emplace_back("-g");
  result.flags.push_back(std::string("-Xcompiler=") + kKeepFrames);
  result.notes.erase(std::unique(result.notes.begin(), result.notes.end()), result.notes.end());
  return result;
}

Words RewriteForGcc(Words flags) {
  flags.insert(flags.end(), {"-g", kKeepFrames});
  return flags;
}

Words RewriteForClang(Words flags, const std::function<bool()>& has_gpu) {
  // Its own tools take other flags, and after "--" only files may follow.
  if (!flags.empty() && flags.front().starts_with("-cc1")) return flags;
  for (std::string& flag : flags) {
    // The CPU device has this architecture.
    if (MatchesAny("--offload-arch=native,--cuda-gpu-arch=native", flag) && !has_gpu())
      flag = "--offload-arch=sm_90";
  }
  // Each of these is unused for some input, which -Werror would make an error.
  flags.insert(std::ranges::find(flags, "--"),
               {"--start-no-unused-arguments", "-g", kKeepFrames, "--cuda-include-ptx=all",
                "--end-no-unused-arguments"});
  return flags;
}

LiftedFlags LiftNvccFlags(std::string_view text) {
  const Words spelled = SpelledWords(text), words = Unquoted(spelled);
  Words lifted, rest;
  for (size_t i = 0; i < words.size();) {
    const NvccFlag flag = FlagAt(words, i);
    const bool matters =
        ChoosesArchitecture(flag.name) || MatchesAny(kDeviceLineFlags, flag.name) ||
        MatchesAny(kHostLineFlags, flag.name) || MatchesAny(kFileFlags, flag.name) ||
        MatchesAny(kFlagsAgainstMoreCode, flag.name);
    for (const size_t end = i + flag.words; i < end; ++i)
      matters ? lifted.push_back(words[i]) : rest.push_back(spelled[i]);
  }
  return {lifted, absl::StrJoin(rest, " ")};
}

Words WithOptionsFilesRead(Words flags, const FlagFiles& files) {
  Words result;
  int files_read = 0;
  for (size_t i = 0; i < flags.size();) {
    const NvccFlag flag = FlagAt(flags, i);
    i += flag.words;
    if (!MatchesAny(kFileFlags, flag.name) || flag.value.empty() || ++files_read > kMostFiles) {
      result.insert(result.end(), flags.begin() + i - flag.words, flags.begin() + i);
      continue;
    }
    std::string_view others = flag.value;
    const std::string path(TakeUntil(others, ','));
    LiftedFlags read = LiftNvccFlags(files.read(path));
    if (read.lifted.empty() || !read.rest.empty())
      result.insert(result.end(),
                    {"--options-file", read.lifted.empty() ? path : files.write(read.rest)});
    // These come next, and may name files themselves.
    if (!others.empty()) read.lifted.insert(read.lifted.end(), {flag.name, std::string(others)});
    flags.insert(flags.begin() + i, read.lifted.begin(), read.lifted.end());
  }
  return result;
}

Words WithoutStripping(const Words& flags, const FlagFiles& files, std::string_view more) {
  const auto strips = [&](const std::string& flag) {
    return MatchesAny(kStripFlags, flag) || (!more.empty() && flag == more);
  };
  Words result;
  for (const std::string& flag : flags) {
    if (strips(flag)) continue;
    Words in_file = flag.starts_with('@') ? SpelledWords(files.read(flag.substr(1))) : Words();
    const size_t dropped =
        std::erase_if(in_file, [&](auto& word) { return strips(Unquoted({word}).front()); });
    result.push_back(dropped == 0 ? flag : "@" + files.write(absl::StrJoin(in_file, " ")));
  }
  return result;
}

Words RewriteForStrip(Words flags) {
  flags.insert(flags.begin(), {"--wildcard", "--keep-symbol=*", "--keep-section=*"});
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
