#include "analyzer/checks/leak_checks.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

struct LeakWords {
  std::string_view memory, release;
};

std::optional<LeakWords> WordsFor(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::kDevice:
      return LeakWords{"device", "cudaFree"};
    case MemoryKind::kManaged:
      return LeakWords{"managed", "cudaFree"};
    case MemoryKind::kPinned:
      return LeakWords{"pinned host", "cudaFreeHost"};
    case MemoryKind::kDeviceHeap:
      return LeakWords{"device heap", "free or delete in a kernel"};
    default:
      return std::nullopt;
  }
}

}  // namespace

void LeakTally::Add(const Allocation& allocation) {
  if (allocation.library_owned || allocation.is_variable() || !WordsFor(allocation.kind)) return;
  Group& group = groups_[{allocation.lifetime, allocation.allocated, allocation.kind}];
  if (group.count++ == 0) group.first = allocation;
  group.bytes += allocation.range.size;
}

Finding LeakTally::FindingFor(const Group& group) {
  const Allocation& first = group.first;
  const LeakWords words = WordsFor(first.kind).value_or(LeakWords{});
  Finding finding{
      .check = Check::kLeak,
      .severity = first.live() ? Severity::kError : Severity::kWarning,
      .message = absl::StrFormat("%s of %s memory %s %s", Counted(group.bytes, "byte"),
                                 words.memory, group.bytes == 1 ? "is" : "are",
                                 first.live() ? "never freed" : "left to cudaDeviceReset"),
      .hint =
          absl::StrFormat("release it with %s when it is no longer needed, on every path out of "
                          "the function.",
                          words.release),
      .traces = {{Role::kAllocated, first.allocated}}};
  if (group.count > 1) {
    finding.details = {absl::StrFormat("%d allocations made here were not freed.", group.count)};
  }
  if (first.launched != StackId::kNone) finding.traces.push_back({Role::kLaunched, first.launched});
  if (!first.live()) finding.traces.push_back({Role::kFreed, first.freed});
  return finding;
}

std::vector<Finding> LeakTally::Findings() const {
  std::vector<const Group*> order;
  order.reserve(groups_.size());
  for (const auto& [key, group] : groups_) order.push_back(&group);
  std::ranges::sort(order, {}, [](const Group* group) {
    return std::tuple(group->first.lifetime, ~group->bytes, group->first.id);
  });
  std::vector<Finding> findings;
  findings.reserve(order.size());
  for (const Group* group : order) findings.push_back(FindingFor(*group));
  return findings;
}

}  // namespace cudacheck
