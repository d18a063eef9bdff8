#include "analyzer/checks/order_checks.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

using LaneKind = order::LaneName::Kind;
using WorkKind = order::WorkName::Kind;

std::string NameOfWork(const order::WorkName& work) {
  if (work.kind == WorkKind::kKernel) return "the kernel " + KernelName(work.name);
  if (!work.name.empty()) return std::string(work.name);
  if (work.kind == WorkKind::kOther) return "a library's routine";
  if (work.kind == WorkKind::kAllocation) return "an allocation node";
  if (work.kind == WorkKind::kFree) return "a free node";
  return work.kind == WorkKind::kCopy ? "a copy node" : "a memset node";
}

std::string Headline(const order::Race& race) {
  const std::string earlier = NameOfWork(race.earlier.name), later = NameOfWork(race.later.name);
  if (race.earlier.name.kind == WorkKind::kAllocation)
    return absl::StrFormat("%s uses memory that %s may not have allocated yet", later, earlier);
  if (race.later.name.kind == WorkKind::kFree)
    return absl::StrFormat("%s frees memory that %s may still be using", later, earlier);
  if (race.earlier.name.kind == WorkKind::kFree)
    return absl::StrFormat("%s uses memory that %s may have freed already", later, earlier);
  return absl::StrFormat("%s %s memory that %s may still be %s", later,
                         Writes(race.later_use) ? "writes" : "reads", earlier,
                         Writes(race.earlier_use) ? "writing" : "reading");
}

bool AreInOneGraph(const order::Race& race) {
  return race.later.graph_launch != 0 && race.earlier.graph_launch == race.later.graph_launch;
}

bool IsInNoStream(const order::PlacedWork& work) { return work.position.work == 0; }

bool IsBetween(const order::Race& race, LaneKind one, LaneKind other) {
  const LaneKind earlier = race.earlier.lane.kind, later = race.later.lane.kind;
  return (earlier == one && later == other) || (earlier == other && later == one);
}

std::string WhyUnordered(const order::Race& race) {
  if (IsInNoStream(race.later)) {
    return absl::StrFormat(
        "That work is in %s, and cudaFree waits for nothing if the memory is stream-ordered.",
        Describe(race.earlier.lane));
  }
  if (AreInOneGraph(race))
    return "Both are nodes of one graph, and no chain of dependencies leads from one to the other.";
  std::string text = absl::StrFormat("This work is in %s and the other in %s, and ",
                                     Describe(race.later.lane), Describe(race.earlier.lane));
  if (race.earlier.lane.device != race.later.lane.device)
    return text + "the streams of two GPUs never wait for each other by themselves.";
  if (IsBetween(race, LaneKind::kLegacy, LaneKind::kNonBlocking))
    return text + "a non-blocking stream and the default stream do not wait for each other.";
  if (race.earlier.lane.kind == LaneKind::kPerThread ||
      race.later.lane.kind == LaneKind::kPerThread)
    return text + "a per-thread default stream waits for no other.";
  return text + "nothing makes the one wait for the other.";
}

// As an argument of a call.
std::string AsArgument(const order::LaneName& lane) {
  if (lane.kind == LaneKind::kPerThread) return "cudaStreamPerThread";
  if (lane.kind == LaneKind::kLegacy) return "cudaStreamLegacy";
  return lane.kind == LaneKind::kGraphBranch ? "the graph's stream" : Describe(lane);
}

std::string HowToOrder(const order::Race& race) {
  using enum order::NearMiss;
  const std::string earlier = AsArgument(race.earlier.lane), later = AsArgument(race.later.lane);
  if (IsInNoStream(race.later)) {
    return absl::StrFormat("call cudaStreamSynchronize(%s) first, or cudaFreeAsync(pointer, %s).",
                           earlier, earlier);
  }
  if (AreInOneGraph(race)) {
    return "list the other node among this one's dependencies. In a capture, call cudaEventRecord "
           "after the other work and cudaStreamWaitEvent before this.";
  }
  if (race.earlier.lane.kind == LaneKind::kPerThread &&
      race.later.lane.kind == LaneKind::kPerThread &&
      race.earlier.lane.device == race.later.lane.device) {
    return "have the other thread call cudaStreamSynchronize(cudaStreamPerThread) before it lets "
           "this one go on.";
  }
  if (race.later.name.is_synchronous)
    return absl::StrFormat("call cudaStreamSynchronize(%s) before this.", earlier);
  if (race.near_miss == kAwaitedEarly) {
    return "cudaStreamWaitEvent waits only for what the event stands for at that moment: call "
           "cudaEventRecord first, and cudaStreamWaitEvent after it.";
  }
  if (race.near_miss == kRecordedEarly) {
    return absl::StrFormat(
        "the event that is waited for was recorded before the other work: call "
        "cudaEventRecord(event, %s) after that work, and then cudaStreamWaitEvent(%s, event).",
        earlier, later);
  }
  if (race.near_miss == kNotAwaited) {
    return absl::StrFormat(
        "an event is recorded after the other work, but not waited for: call "
        "cudaStreamWaitEvent(%s, event) before this.",
        later);
  }
  const bool both_write = Writes(race.earlier_use) && Writes(race.later_use) &&
                          race.earlier.name.kind == race.later.name.kind;
  return absl::StrFormat(
      "call cudaEventRecord(event, %s) after the other work and cudaStreamWaitEvent(%s, event) "
      "before this, or %s.",
      earlier, later,
      both_write ? "give each stream memory of its own" : "put both in the same stream");
}

}  // namespace

std::string Describe(const order::LaneName& lane) {
  const std::string device = lane.device != 0 ? absl::StrCat(" of GPU ", lane.device) : "";
  switch (lane.kind) {
    case LaneKind::kLegacy:
      return "the default stream" + device;
    case LaneKind::kPerThread:
      return absl::StrCat("thread ", lane.number, "'s default stream", device);
    case LaneKind::kGraphBranch:
      return absl::StrCat("branch ", lane.number, " of a graph");
    default:
      return absl::StrCat("stream ", lane.number, device);
  }
}

Finding Judge(const order::Race& race, const std::optional<Allocation>& allocation) {
  Finding finding{.check = Check::kStreamRace,
                  .message = Headline(race),
                  .hint = HowToOrder(race),
                  .traces = {{Role::kHere, race.later.name.stack},
                             {Role::kOtherWork, race.earlier.name.stack}}};
  for (const auto& [role, work] :
       {std::pair(Role::kStream, &race.later), std::pair(Role::kOtherStream, &race.earlier)}) {
    if (work->lane.created != StackId::kNone && !AreInOneGraph(race))
      finding.traces.push_back({role, work->lane.created});
  }
  if (allocation) {
    const uint64_t offset = race.bytes.begin - allocation->range.begin;
    finding.details.push_back(absl::StrFormat("Both touch bytes %d to %d of %s.", offset,
                                              offset + race.bytes.size - 1,
                                              WithArticle(Noun(*allocation))));
    finding.picture = PictureOf(*allocation, static_cast<int64_t>(offset), race.bytes.size);
    if (allocation->allocated != StackId::kNone && allocation->allocated != race.earlier.name.stack)
      finding.traces.push_back({Role::kAllocated, allocation->allocated});
  }
  finding.details.push_back(WhyUnordered(race));
  return finding;
}

}  // namespace cudacheck
