// Puts steps into words, for a person who looks into a disagreement.
#include "program.h"

#include <sstream>

namespace random_order {
namespace {

constexpr const char* kKindNames[] = {"kernel",          "copy",        "set",
                                      "malloc-async",    "free-async",  "host-access",
                                      "host-function",   "record",      "wait",
                                      "empty",           "child",       "instantiate",
                                      "launch-graph",    "sync-stream", "poll-stream",
                                      "sync-event",      "poll-event",  "sync-device",
                                      "malloc-and-free", "free-null",   "replace-stream",
                                      "replace-event"};
constexpr const char* kMemoryNames[] = {"device", "pinned", "managed", "pool"};
constexpr const char* kModeNames[] = {"reads", "writes", "adds to"};

bool IsAmong(Kind kind, std::initializer_list<Kind> kinds) {
  for (const Kind other : kinds) {
    if (kind == other) return true;
  }
  return false;
}

void PrintStream(std::ostream& out, int stream) {
  if (stream >= kFirstCreatedStream) {
    out << " stream" << stream;
  } else {
    out << (stream == kLegacy ? " legacy" : " per-thread");
  }
}

void Print(std::ostream& out, const Step& step, const Program& program, bool has_stream) {
  out << kKindNames[static_cast<int>(step.kind)];
  if (step.site >= 0) out << " #" << step.site;
  if (step.blocking) out << " blocking";
  if (has_stream) PrintStream(out, step.stream);
  if (IsAmong(step.kind, {Kind::kRecord, Kind::kWait, Kind::kSyncEvent, Kind::kPollEvent,
                          Kind::kReplaceEvent})) {
    out << " event" << step.event;
  }
  if (step.kind == Kind::kKernel) out << " blocks=" << step.blocks;
  if (step.kind == Kind::kMallocAndFree) out << ' ' << kMemoryNames[static_cast<int>(step.memory)];
  for (const Access& access : step.accesses) {
    out << ", " << kModeNames[static_cast<int>(access.mode)] << ' '
        << kMemoryNames[static_cast<int>(kBuffers[access.buffer])] << access.buffer << '['
        << access.offset << " +" << access.width << ']';
    if (access.rows > 1) out << " x" << access.rows << " every " << access.pitch;
  }
  for (const int dependency : step.dependencies) out << ", after " << dependency;
  if (!IsAmong(step.kind, {Kind::kChildGraph, Kind::kInstantiate, Kind::kLaunchGraph})) return;
  out << " graph" << step.graph;
  if (step.kind == Kind::kLaunchGraph) return;
  const Graph& graph = program.graphs[step.graph];
  out << " {";
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    out << ' ' << node << ": ";
    Print(out, graph.nodes[node], program, !graph.captured_in.empty());
    out << ';';
  }
  out << " }";
}

}  // namespace

std::string Describe(const Step& step, const Program& program) {
  std::ostringstream out;
  Print(out, step, program,
        !IsAmong(step.kind,
                 {Kind::kHostAccess, Kind::kInstantiate, Kind::kSyncEvent, Kind::kPollEvent,
                  Kind::kSyncDevice, Kind::kMallocAndFree, Kind::kFreeNull, Kind::kReplaceEvent}));
  return out.str();
}

}  // namespace random_order
