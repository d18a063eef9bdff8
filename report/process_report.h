// What one process has reported so far, and where it writes. A forked child gets a new one.
//
// A finding passes three steps. Its raw stacks are looked up among those seen before, which settles
// a repeat at once. Otherwise they are turned into source lines, and the suppressions are tried.
// What remains is tested against the baseline, and belongs to a place, that is a check and a
// severity at one line. Only the first finding at a place is counted and shown.
#pragma once

#include <chrono>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

#include "report/event_backlog.h"
#include "report/excuses.h"
#include "report/output.h"
#include "report/reporter.h"
#include "report/resolver.h"
#include "report/text_format.h"

namespace cudacheck::report {

inline constexpr size_t kMostPlaces = 5000;  // of each severity; further ones are only counted
inline constexpr size_t kMostEvents = 2000;

// The same for a process and its forked children.
struct ReportSettings {
  Options options;
  const StackDepot& stacks;
  Excuses excuses;
  TextStyle style;
  // A harness stands between this process's stderr and the command's, and may or may not pass text
  // on. So the command shows the findings.
  bool withholds_findings = false;
  Output standard_error = Output::StandardError();
};

// Not thread-safe.
class ProcessReport {
 public:
  struct Reported {
    Fate fate = Fate::kExcused;
    // Set for a new error that counts: the return address in the user's code, or 0 if it has none.
    std::optional<Address> new_error_at;
  };

  explicit ProcessReport(ReportSettings& settings) : settings_(settings) {}

  void Start(std::string_view device, std::string_view description);
  void RememberModules() { resolver_.RememberModules(); }
  void EnterTest(const std::string& name);
  Reported Report(const Finding& finding);
  void Drop(const Finding& finding);
  void ReportGap(const Gap& gap, bool is_only_test = false);
  void ReportLapse(const Lapse& lapse);
  void Record(const TimelineEvent& event);
  void Note(std::string_view text);
  void NoteSlowWork(const SlowWork& work);
  int Finish(const RunTotals& totals, int program_status);
  // Does not allocate: the signal may have come from inside malloc.
  void Abandon(const RunTotals& totals, int signal);

 private:
  // One finding as the user sees it: a check and severity at a line, however often it happened.
  struct ReportedPlace {
    std::string name;  // "leak at scan.cu:71"
    uint64_t count = 0;
    Fate fate = Fate::kExcused;
  };
  // Where a finding with certain stacks is counted, so that its repeats need no symbols.
  struct Filing {
    std::optional<size_t> place;
    const Suppression* suppression = nullptr;
    Address return_address = 0;
    Fate fate = Fate::kExcused;
  };

  // What Abandon says if the process is stopped from outside while the device is busy. It is
  // formatted beforehand, since a signal handler can neither allocate nor read symbols.
  struct LastWords {
    std::string name;
    StackId stack = StackId::kNone;
    std::string subject;  // "kernel scan, launched at scan.cu:71"
    std::string text, json;
    std::chrono::steady_clock::time_point true_until;
  };

  // Opens the outputs and writes the start record, unless that has been done.
  void Begin();
  void Open(const std::string& path_template, std::list<Output>& outputs);
  std::string FullTestName(const std::string& inner) const;
  FindingRecord RecordOf(const Finding& finding);
  Filing File(FindingRecord record);
  // An excused finding at which the program ends leaves the rest of it unchecked.
  void ReportGapIfFatal(const FindingRecord& finding);
  Fate Show(const FindingRecord& finding);
  std::string FormatRepeats() const;
  void WriteEvent(const TimelineEvent& event, uint64_t number);
  void WriteSummary();
  bool IsQuiet() const { return settings_.options.quiet || !PrintsReports(); }
  bool PrintsReports() const;
  // For what the command shows if this process withholds it.
  void WriteReport(std::string_view text);
  void WriteText(std::string_view text);
  void WriteJson(RecordBody body);
  // Gives up each output that fails.
  void WriteToEach(std::list<Output>& outputs, std::string_view text);
  void LoseOutput(const std::string& cause);

  ReportSettings& settings_;
  std::list<Output> log_;  // none or one
  std::list<Output> json_;
  Resolver resolver_{settings_.stacks};

  std::string process_;  // empty until the process has something to say
  std::string test_;     // the one that is running
  absl::flat_hash_set<std::string> tests_;
  bool finished_ = false;
  bool is_skipped_ = false;
  bool said_no_lines_ = false;
  bool said_stale_ = false;
  SummaryRecord summary_{.complete = true};
  std::vector<ReportedPlace> places_;
  absl::flat_hash_map<std::string, size_t> place_by_key_;
  absl::flat_hash_map<std::vector<uint32_t>, Filing> filings_;
  absl::flat_hash_set<std::vector<uint32_t>> dropped_;  // a cache like filings_
  absl::flat_hash_set<std::string> routes_, consequence_routes_;
  Baseline::Claims baseline_claims_;
  absl::flat_hash_set<std::string> gap_causes_;
  std::map<const Suppression*, uint64_t> suppression_uses_;  // in the order of their file
  std::map<std::optional<Severity>, uint64_t> places_by_quota_;
  uint64_t places_not_shown_ = 0;
  uint64_t events_ = 0;
  EventBacklog backlog_;
  LastWords last_words_;
};

}  // namespace cudacheck::report
