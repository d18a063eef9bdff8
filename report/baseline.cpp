#include "report/baseline.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_replace.h"
#include "base/function_names.h"
#include "report/text_format.h"
#include "report/user_frames.h"

namespace cudacheck::report {
namespace {

using Path = std::vector<std::string>;

static_assert(Severity::kError < Severity::kWarning && Severity::kWarning < Severity::kAdvice,
              "the lesser of two severities is taken for the worse");

bool IsLeak(const FindingRecord& finding) { return finding.check == NameOf(Check::kLeak); }

// Earlier versions took more frames for the user's, so records are filtered again.
std::vector<FrameRecord> FramesOfUser(const StackRecord* stack) {
  if (stack == nullptr) return {};
  std::vector<FrameRecord> frames = UserFrames(stack->frames);
  DropLibraryFrames(frames);
  return frames;
}

// A recursion counts once, however deep it is.
void Extend(Path& path, const std::vector<FrameRecord>& frames) {
  for (const FrameRecord& frame : frames) {
    std::string name = BareName(frame.function);
    if (std::ranges::find(path, name) == path.end()) path.push_back(std::move(name));
  }
}

// The part of a path that cudacheck 0.1.0 recorded as later versions do. It wrote a place once,
// with its first callers, so those say nothing if the place was reached again.
Path PathInFirstRelease(const FindingRecord& finding, bool may_have_other_callers) {
  std::vector<FrameRecord> frames = FramesOfUser(HeadlineStack(finding.stacks));
  if (frames.empty()) return {};
  const std::string module = frames.front().module;
  std::erase_if(frames, [&](const FrameRecord& frame) { return frame.module != module; });
  if (may_have_other_callers) frames.resize(1);
  Path path;
  Extend(path, frames);
  return path;
}

bool IsPartOf(const Path& part, const Path& whole) {
  return std::ranges::all_of(
      part, [&](const std::string& name) { return std::ranges::find(whole, name) != whole.end(); });
}

std::string LineOfLeak(const FindingRecord& finding) {
  const StackRecord* stack = HeadlineStack(finding.stacks);
  if (!IsLeak(finding) || stack == nullptr) return "";
  return absl::StrReplaceAll(SourceLine(*stack), {{" ", ""}, {"\t", ""}});
}

// Runs of several versions may have appended to one file, so each process speaks for itself.
struct Recorder {
  StartRecord start;
  const SummaryRecord* summary = nullptr;

  bool MayHaveRepeated(uint64_t finding) const {
    return summary == nullptr || summary->signal != 0 ||
           std::ranges::count(summary->repeats, finding, &Repeat::finding) != 0;
  }
};

}  // namespace

Path CallPath(const FindingRecord& finding) {
  Path path;
  Extend(path, FramesOfUser(HeadlineStack(finding.stacks)));
  const auto launch =
      std::ranges::find(finding.stacks, NameOf(Role::kLaunched), &StackRecord::role);
  if (launch != finding.stacks.end()) Extend(path, FramesOfUser(&*launch));
  return path;
}

Baseline::Baseline(const std::vector<Record>& records) {
  std::map<std::string, Recorder> recorders;
  for (const auto& [process, body] : records) {
    if (const auto* start = std::get_if<StartRecord>(&body)) recorders[process].start = *start;
    if (const auto* summary = std::get_if<SummaryRecord>(&body))
      recorders[process].summary = summary;
  }
  std::set<std::pair<std::string, Path>> known;
  for (const auto& [process, body] : records) {
    const FindingRecord* finding = FindingIn(body);
    if (finding == nullptr) continue;
    const Recorder& recorder = recorders[process];
    const bool is_consequence = std::holds_alternative<ConsequenceRecord>(body);
    Entry entry{.severity = finding->severity,
                .is_path_exact = recorder.start.lists_repeats,
                .hides_consequences = !recorder.start.lists_consequences};
    if (!is_consequence) entry.name = NameOfPlace(*finding);
    if (entry.is_path_exact) {
      entry.path = CallPath(*finding);
      entry.line = LineOfLeak(*finding);
      // Without line tables, the optimiser can make several places of one.
      entry.is_used_up = IsLeak(*finding) && HeadlineFrame(finding->stacks).line != 0;
    } else {
      entry.path =
          PathInFirstRelease(*finding, is_consequence || recorder.MayHaveRepeated(finding->id));
    }
    if (known.emplace(PlaceKey(*finding), entry.path).second) Add(*finding, std::move(entry));
  }
}

void Baseline::Add(const FindingRecord& finding, Entry entry) {
  // A nameless function would excuse every finding of a stripped program.
  if (entry.path.empty() || entry.path.front().empty()) return;
  by_check_and_function_.emplace(std::pair(finding.check, entry.path.front()), entries_.size());
  entries_.push_back(std::move(entry));
}

std::vector<size_t> Baseline::Matching(const FindingRecord& finding) const {
  if (entries_.empty()) return {};
  const Path path = CallPath(finding);
  if (path.empty()) return {};
  const std::string line = LineOfLeak(finding);
  std::vector<size_t> matching;
  auto [each, end] = by_check_and_function_.equal_range({finding.check, path.front()});
  for (; each != end; ++each) {
    const Entry& entry = entries_[each->second];
    const bool has_path = entry.is_path_exact
                              ? entry.path == path
                              : IsPartOf(entry.path, path) || IsPartOf(path, entry.path);
    const bool has_line = entry.line.empty() || line.empty() || entry.line == line;
    if (has_path && has_line && entry.severity <= finding.severity)
      matching.push_back(each->second);
  }
  return matching;
}

bool Baseline::Holds(const FindingRecord& finding, Claims& claims) const {
  return std::ranges::any_of(Matching(finding), [&](size_t index) {
    if (!entries_[index].is_used_up) return true;
    const std::string place = PlaceKey(finding);
    return claims.try_emplace(index, place).first->second == place;
  });
}

bool Baseline::HidesConsequencesOf(const FindingRecord& finding) const {
  return std::ranges::any_of(Matching(finding),
                             [&](size_t index) { return entries_[index].hides_consequences; });
}

std::vector<std::string> Baseline::AbsentFrom(
    const std::vector<const FindingRecord*>& findings) const {
  std::set<std::string> passed_over = {""};
  for (const FindingRecord* finding : findings) {
    for (const size_t index : Matching(*finding)) passed_over.insert(entries_[index].name);
  }
  std::vector<std::string> absent;
  for (const Entry& entry : entries_) {
    if (passed_over.insert(entry.name).second) absent.push_back(entry.name);
  }
  return absent;
}

}  // namespace cudacheck::report
