// The rules are those of CUDA's documentation, and of what tests/order/waits.cu shows on a GPU.
// Node 0 is the program's start, so it stands for an idle stream or an event without a record.
#include "oracle.h"

#include <algorithm>

namespace random_order {
namespace {

constexpr size_t kLargestFlag = 8;

bool HostWaitsForTransfer(const Step& step) {
  const auto is_pinned = [](const Access& side) {
    return kBuffers[side.buffer] == Memory::kPinned;
  };
  const auto is_on_host = [](const Access& side) { return HostCanTouch(side.buffer); };
  if (step.blocking) return std::any_of(step.accesses.begin(), step.accesses.end(), is_on_host);
  return step.kind == Kind::kCopy &&
         std::all_of(step.accesses.begin(), step.accesses.end(), is_pinned);
}

// The host could learn from such a step that it, and all before it, is done.
bool MayTellTheHost(const Step& step) {
  if (step.kind == Kind::kHostFunction) return true;
  return std::any_of(step.accesses.begin(), step.accesses.end(), [](const Access& access) {
    return access.mode != Mode::kRead && HostCanTouch(access.buffer) &&
           access.width * access.rows <= kLargestFlag;
  });
}

bool Conflict(Mode one, Mode other) { return one != other || one == Mode::kWrite; }

bool CoversPageOf(const std::bitset<kBufferBytes>& bytes, size_t offset) {
  for (size_t byte = 0; byte < kPage; ++byte) {
    if (!bytes[offset / kPage * kPage + byte]) return false;
  }
  return true;
}

}  // namespace

Oracle::Oracle() : ancestors_(1) {
  for (int stream = 0; stream < kStreamCount; ++stream)
    streams_.push_back({StartsBlocking(stream)});
}

// Edges only lead to the newest node, so its ancestors are final at once.
int Oracle::AddNode(const Nodes& certain, const Nodes& assumed) {
  Ancestors all;
  for (const int node : certain) {
    all.certain |= ancestors_[node].certain;
    all.certain.set(node);
  }
  for (const Nodes& nodes : {certain, assumed}) {
    for (const int node : nodes) {
      all.assumed |= ancestors_[node].assumed;
      all.assumed.set(node);
    }
  }
  ancestors_.push_back(all);
  return static_cast<int>(ancestors_.size()) - 1;
}

Oracle::Nodes Oracle::LastOfStreams(bool only_blocking) const {
  Nodes nodes;
  for (const Stream& stream : streams_) {
    if (stream.blocking || !only_blocking) nodes.push_back(stream.last);
  }
  return nodes;
}

int Oracle::Enqueue(int stream, Nodes after) {
  after.push_back(host_);
  after.push_back(streams_[stream].last);
  if (streams_[stream].blocking) after.push_back(streams_[kLegacy].last);
  if (stream == kLegacy) {
    for (const int node : LastOfStreams(true)) after.push_back(node);
  }
  return streams_[stream].last = AddNode(after);
}

void Oracle::HostWaitsFor(Nodes nodes) {
  nodes.push_back(host_);
  host_ = AddNode(nodes);
}

// On a GPU, a wait alone need not put a blocking stream after the legacy stream.
void Oracle::WaitForEvent(const Step& step) {
  Stream& stream = streams_[step.stream];
  if (step.stream == kLegacy || !stream.blocking) {
    Enqueue(step.stream, {events_[step.event]});
  } else {
    stream.last = AddNode({host_, stream.last, events_[step.event]}, {streams_[kLegacy].last});
  }
}

// Launches of one executable graph follow each other, whatever their streams.
void Oracle::LaunchGraph(const Step& step, const std::vector<Graph>& graphs) {
  const int start = Enqueue(step.stream, {last_launches_[step.graph]});
  const int end = RunGraph(step.graph, start, step.stream, graphs);
  streams_[step.stream].last = last_launches_[step.graph] = end;
}

int Oracle::RunGraph(int graph, int start, int stream, const std::vector<Graph>& graphs) {
  Nodes nodes;
  for (const Step& step : graphs[graph].nodes) {
    Nodes after{start};
    for (const int dependency : step.dependencies) after.push_back(nodes[dependency]);
    if (step.kind == Kind::kWait) after.push_back(events_[step.event]);
    int node = AddNode(after);
    if (step.kind == Kind::kRecord) events_[step.event] = node;
    if (step.kind == Kind::kChildGraph) node = RunGraph(step.graph, node, stream, graphs);
    Perform(step, node, stream);
    nodes.push_back(node);
  }
  nodes.push_back(start);
  return AddNode(nodes);
}

void Oracle::Compare(const Work& earlier, const Work& later, bool on_host) {
  const Ancestors& before = ancestors_[later.node];
  if (!before.certain[earlier.node]) ++concurrent_pairs_;
  for (const Touch& first : earlier.touches) {
    for (const Touch& second : later.touches) {
      if (first.access.buffer != second.access.buffer || first.generation != second.generation ||
          !Conflict(first.access.mode, second.access.mode) ||
          (*first.bytes & *second.bytes).none()) {
        continue;
      }
      if (before.certain[earlier.node]) {
        ordered_conflicts_ += earlier.stream != later.stream;
        continue;
      }
      const bool is_seen = !on_host || CoversPageOf(*first.bytes, second.access.offset);
      races_.push_back({earlier.name, later.name, earlier.stream, later.stream, step_,
                        first.access.buffer, on_host, is_seen && !before.assumed[earlier.node]});
    }
  }
}

void Oracle::Perform(const Step& step, int node, int stream) {
  const bool on_host = step.kind == Kind::kHostAccess;
  if (!on_host && MayTellTheHost(step)) host_ = AddNode({host_}, {node});
  if (step.accesses.empty()) return;
  Work work{{step.site, runs_[step.site]++}, node, stream, {}};
  for (const Access& access : step.accesses) {
    const auto bytes = std::make_shared<Bytes>();
    for (size_t row = 0; row < access.rows; ++row) {
      for (size_t byte = 0; byte < access.width; ++byte)
        bytes->set(access.offset + row * access.pitch + byte);
    }
    work.touches.push_back({access, generations_[access.buffer], bytes});
  }
  for (const Work& earlier : work_) Compare(earlier, work, on_host);
  work_.push_back(work);
}

void Oracle::Take(const Step& step, const std::vector<Graph>& graphs) {
  switch (step.kind) {
    case Kind::kAllocate:
      ++generations_[step.accesses[0].buffer];
      [[fallthrough]];
    case Kind::kFree:
    case Kind::kKernel:
    case Kind::kHostFunction:
      Perform(step, Enqueue(step.stream), step.stream);
      break;
    case Kind::kCopy:
    case Kind::kSet:
      Perform(step, Enqueue(step.stream), step.stream);
      if (HostWaitsForTransfer(step)) HostWaitsFor({streams_[step.stream].last});
      break;
    case Kind::kHostAccess:
      HostWaitsFor({});
      Perform(step, host_, -1);
      HostWaitsFor({});
      break;
    case Kind::kRecord:
      events_[step.event] = Enqueue(step.stream);
      break;
    case Kind::kWait:
      WaitForEvent(step);
      break;
    case Kind::kLaunchGraph:
      LaunchGraph(step, graphs);
      break;
    case Kind::kSyncStream:
    case Kind::kPollStream:
      HostWaitsFor(step.stream == kLegacy ? LastOfStreams(true)
                                          : Nodes{streams_[step.stream].last});
      break;
    case Kind::kSyncEvent:
    case Kind::kPollEvent:
      HostWaitsFor({events_[step.event]});
      break;
    case Kind::kSyncDevice:
    case Kind::kMallocAndFree:
      HostWaitsFor(LastOfStreams(false));
      break;
    case Kind::kReplaceStream:  // the old stream's work goes on
      streams_.push_back(streams_[step.stream]);
      streams_[step.stream] = {step.blocking};
      break;
    case Kind::kReplaceEvent:
      events_[step.event] = 0;
      break;
    case Kind::kEmptyNode:
    case Kind::kChildGraph:
    case Kind::kInstantiate:
    case Kind::kFreeNull:
      break;
  }
  ++step_;
}

}  // namespace random_order
