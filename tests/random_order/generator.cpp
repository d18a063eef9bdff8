// Steps are proposed at random and tried on the oracle. One that races is dropped, or gets just the
// wait that it lacks, so that much of a program hangs on a single edge. A few are kept as they are.
#include "generator.h"

#include <algorithm>

#include "dice.h"
#include "oracle.h"
#include "random_work.h"

namespace random_order {
namespace {

constexpr size_t kRecentAccesses = 8;
constexpr int kMostSitesOfAGraph = 24;

Step Call(Kind kind, int stream = kLegacy, int event = 0) {
  Step step;
  step.kind = kind;
  step.stream = stream;
  step.event = event;
  return step;
}

class Generator {
 public:
  explicit Generator(uint32_t seed) : dice_(seed) {
    races_left_ = seed % 2 == 0 ? 0 : dice_.Between(1, 3);
    // Each program leaves some things out, since together they would order nearly everything.
    for (int stream = 0; stream < kStreamCount; ++stream) {
      if (dice_.Percent(60) || stream >= kStreamCount - 2) streams_.push_back(stream);
    }
    buffers_ = {0, 1};
    for (int buffer = 2; buffer < kLastingBuffers; ++buffer) {
      if (dice_.Percent(45)) buffers_.push_back(buffer);
    }
    has_graphs_ = dice_.Percent(60);
    has_pool_ = dice_.Percent(40);
    has_host_functions_ = dice_.Percent(25);
    has_blocking_calls_ = dice_.Percent(50);
  }

  Program Make() {
    const size_t length = dice_.Between(30, 90);
    first_racing_step_ = dice_.Below(length * 2 / 3);
    while (program_.steps.size() < length && sites_ + kMostSitesOfAGraph < kSiteCount) AddStep();
    return program_;
  }

 private:
  int AnyStream() { return dice_.Among(streams_); }
  int AnyEvent() { return dice_.Below(kEventCount); }

  bool SpendRace(int chance) {
    if (races_left_ == 0 || program_.steps.size() < first_racing_step_ || !dice_.Percent(chance))
      return false;
    --races_left_;
    return true;
  }

  void Remember(const Step& step) {
    recent_.insert(recent_.end(), step.accesses.begin(), step.accesses.end());
    while (recent_.size() > kRecentAccesses) recent_.erase(recent_.begin());
  }

  void Add(Step step) {
    if (!step.accesses.empty()) step.site = sites_++;
    oracle_.Take(step, program_.graphs);
    Remember(step);
    program_.steps.push_back(step);
  }

  std::vector<Race> RacesOf(const Step& step) const {
    Oracle trial = oracle_;
    trial.Take(step, program_.graphs);
    return {trial.races().begin() + oracle_.races().size(), trial.races().end()};
  }

  // Tries to put `step` after the work in `stream`. Some of the ways do so only for some streams.
  void AddOrder(int stream, const Step& step) {
    const int way = dice_.Below(100), event = AnyEvent();
    if (way < 55 && step.kind != Kind::kHostAccess) {
      Add(Call(Kind::kRecord, stream, event));
      if (dice_.Percent(25)) {
        const int relay = AnyStream();
        Add(Call(Kind::kWait, relay, event));
        Add(Call(Kind::kRecord, relay, event));
      }
      if (dice_.Percent(15)) Add(Disturbance());
      Add(Call(Kind::kWait, step.stream, event));
    } else if (way < 70) {
      Add(Call(Kind::kRecord, stream, event));
      Add(Call(dice_.Among<Kind>({Kind::kSyncEvent, Kind::kPollEvent}), kLegacy, event));
    } else if (way < 85) {
      Add(Call(dice_.Among<Kind>({Kind::kSyncStream, Kind::kPollStream}), stream));
    } else {
      Add(Disturbance());
    }
  }

  bool Propose(const Step& step) {
    for (int repairs = 0;; ++repairs) {
      const std::vector<Race> races = RacesOf(step);
      if (races.empty() || SpendRace(step.kind == Kind::kHostAccess ? 60 : 20)) break;
      if (repairs == 3 || dice_.Percent(step.kind == Kind::kLaunchGraph ? 25 : 60)) return false;
      AddOrder(races.back().earlier_stream, step);
    }
    Add(step);
    return true;
  }

  // A call that touches no memory, but makes, breaks or only resembles order.
  Step Disturbance() {
    const int choice = dice_.Below(100), stream = AnyStream(), event = AnyEvent();
    if (choice < 28) return Call(Kind::kRecord, stream, event);
    if (choice < 58) return Call(Kind::kWait, stream, event);
    if (choice < 66) return Call(dice_.Among<Kind>({Kind::kSyncStream, Kind::kPollStream}), stream);
    if (choice < 74)
      return Call(dice_.Among<Kind>({Kind::kSyncEvent, Kind::kPollEvent}), kLegacy, event);
    if (choice < 76) return Call(Kind::kSyncDevice);
    if (choice < 79) {
      Step step = Call(Kind::kMallocAndFree);
      step.memory = dice_.Among<Memory>({Memory::kDevice, Memory::kPinned, Memory::kManaged});
      return step;
    }
    if (choice < 85) return Call(Kind::kReplaceEvent, kLegacy, event % kFirstGraphEvent);
    if (choice < 93 && stream >= kFirstCreatedStream) {
      Step step = Call(Kind::kReplaceStream, stream);
      step.blocking = dice_.Percent(50);
      return step;
    }
    return has_host_functions_ ? Call(Kind::kHostFunction, stream) : Call(Kind::kFreeNull);
  }

  void AddWork() {
    std::vector<int> buffers = buffers_;
    buffers.insert(buffers.end(), allocated_.begin(), allocated_.end());
    Step step = RandomWork(dice_, buffers, recent_);
    step.blocking = step.kind != Kind::kKernel && has_blocking_calls_ && dice_.Percent(20);
    step.stream = step.blocking ? kLegacy : AnyStream();
    Propose(step);
  }

  void AddHostAccess() {
    std::vector<Access> models;
    for (const Access& access : recent_) {
      // Whole pages weigh more, because only they are sure to be watched.
      if (HostCanTouch(access.buffer))
        models.insert(models.end(), access.width == kPage ? 5 : 1, access);
    }
    if (models.empty()) return;
    const Access model = dice_.Among(models);
    Step step = Call(Kind::kHostAccess);
    const size_t offset = (model.offset + dice_.Below(model.width * 5 / 4)) % kBufferBytes;
    step.accesses = {{model.buffer, dice_.Among<Mode>({Mode::kRead, Mode::kWrite}), offset, 1, 1}};
    Propose(step);
  }

  void AllocateOrFree() {
    const int buffer = dice_.Between(kLastingBuffers, kBufferCount - 1);
    const auto live = std::find(allocated_.begin(), allocated_.end(), buffer);
    Step step = Call(live == allocated_.end() ? Kind::kAllocate : Kind::kFree, AnyStream());
    step.accesses = {{buffer, Mode::kWrite, 0, kBufferBytes, kBufferBytes}};
    if (step.kind == Kind::kFree) {
      if (Propose(step)) allocated_.erase(live);
      return;
    }
    Add(step);
    step.kind = Kind::kSet;
    Add(step);
    allocated_.push_back(buffer);
  }

  size_t RacesWithin(int graph) const {
    Step launch = Call(Kind::kLaunchGraph);
    launch.graph = graph;
    Oracle alone;
    alone.Take(launch, program_.graphs);
    return alone.races().size();
  }

  // A graph names an event only once, because CUDA does not say which record a wait would get.
  Step RandomNode(std::vector<int>& unused_events, bool may_nest) {
    const int choice = dice_.Below(100);
    if (choice < 20 && !unused_events.empty()) {
      const int event = unused_events.back();
      unused_events.pop_back();
      return Call(dice_.Among<Kind>({Kind::kRecord, Kind::kWait}), kLegacy, event);
    }
    if (choice >= 20 && choice < 32 && may_nest) {
      Step child = Call(Kind::kChildGraph);
      child.graph = MakeGraph({}, true);
      return child;
    }
    if (choice >= 32 && choice < 37 && may_nest) return Call(Kind::kEmptyNode);
    if (choice >= 37 && choice < 43 && has_host_functions_) return Call(Kind::kHostFunction);
    Step step = RandomWork(dice_, buffers_, recent_);
    step.site = sites_++;
    Remember(step);
    return step;
  }

  void Link(Step& node, const Graph& graph) {
    if (!graph.captured_in.empty()) node.stream = dice_.Among(graph.captured_in);
    for (int other = 0; other < static_cast<int>(graph.nodes.size()); ++other) {
      const bool follows = !graph.captured_in.empty() && graph.nodes[other].stream == node.stream;
      if (follows || dice_.Percent(25)) node.dependencies.push_back(other);
    }
  }

  int MakeGraph(const std::vector<int>& captured_in, bool is_child) {
    const int index = static_cast<int>(program_.graphs.size());
    program_.graphs.push_back({captured_in, {}});
    std::vector<int> unused_events;
    for (int event = kFirstGraphEvent; event < kEventCount && !is_child; ++event)
      unused_events.insert(unused_events.begin() + dice_.Below(unused_events.size() + 1), event);
    for (int left = is_child ? dice_.Between(1, 3) : dice_.Between(2, 7); left > 0; --left) {
      const size_t races = RacesWithin(index);
      const Step unlinked = RandomNode(unused_events, !is_child && captured_in.empty());
      Graph& graph = program_.graphs[index];
      for (int attempt = 0; attempt < 6; ++attempt) {
        Step node = unlinked;
        Link(node, graph);
        graph.nodes.push_back(node);
        if (RacesWithin(index) == races || SpendRace(5)) break;
        graph.nodes.pop_back();
      }
    }
    return index;
  }

  void AddGraphStep() {
    if (executables_.empty() || (executables_.size() < 3 && dice_.Percent(25))) {
      std::vector<int> captured_in;
      if (dice_.Percent(50)) {
        for (const int stream : streams_) {
          if (stream >= kFirstCreatedStream) captured_in.push_back(stream);
        }
      }
      Step step = Call(Kind::kInstantiate);
      step.graph = MakeGraph(captured_in, false);
      Add(step);
      executables_.push_back(step.graph);
    }
    Step launch = Call(Kind::kLaunchGraph, AnyStream());
    launch.graph = dice_.Among(executables_);
    const bool races_within = RacesWithin(launch.graph) > 0;
    if (races_within) {
      Add(launch);
      executables_.erase(std::find(executables_.begin(), executables_.end(), launch.graph));
    } else {
      Propose(launch);
    }
  }

  void AddStep() {
    const int choice = dice_.Below(100);
    if (choice < 22) return Add(Disturbance());
    if (choice < 32) return AddHostAccess();
    if (choice < 42 && has_graphs_) return AddGraphStep();
    if (choice >= 46 && choice < 54 && has_pool_) return AllocateOrFree();
    AddWork();
  }

  Dice dice_;
  Program program_;
  Oracle oracle_;
  std::vector<int> streams_, buffers_, allocated_, executables_;
  std::vector<Access> recent_;
  bool has_graphs_, has_pool_, has_host_functions_, has_blocking_calls_;
  int races_left_ = 0;
  size_t first_racing_step_ = 0;
  int sites_ = 0;
};

}  // namespace

Program Generate(uint32_t seed) { return Generator(seed).Make(); }

}  // namespace random_order
