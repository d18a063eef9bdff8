// Turns the raw stacks of findings into the user's functions, files and lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/stack_depot.h"
#include "report/causes.h"
#include "report/records.h"
#include "report/symbolizer.h"

namespace cudacheck::report {

// Drops the frames of a library without lines that the user's source has called.
void StartAtUsersSource(FindingRecord& finding);
// Reads the lines around each stack's innermost frame.
void AddSources(std::vector<StackRecord>& stacks);

// Not thread-safe.
class Resolver {
 public:
  explicit Resolver(const StackDepot& stacks) : stacks_(stacks) {}

  void RememberModules() { symbolizer_.RememberModules(); }
  FindingRecord RecordOf(const Finding& finding);
  std::vector<StackRecord> Resolve(const std::vector<Trace>& traces);
  std::vector<FrameRecord> UserFramesOf(StackId id, std::string_view kernel);
  // Whether it is a library's pool or idiom, which the user can do nothing about.
  bool IsLibrarysOwn(const Finding& finding);

 private:
  std::vector<FrameRecord> FramesOf(StackId id);
  Evidence EvidenceOf(const Finding& finding);
  std::string TestOf(const std::vector<Trace>& traces) const;

  const StackDepot& stacks_;
  Symbolizer symbolizer_;
};

}  // namespace cudacheck::report
