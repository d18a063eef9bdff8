// Finds a program's races in the plainest way: a node for everything that happens, an edge for each
// of CUDA's rules, the transitive closure, and a set of bytes for each access. It is a witness
// against the checker, so it must share neither code nor method with it.
#pragma once

#include <array>
#include <bitset>
#include <map>
#include <memory>
#include <vector>

#include "program.h"

namespace random_order {

// A graph's node runs once for each launch, so a site alone does not name a piece of work.
struct WorkName {
  int site = 0;
  int run = 0;
};

struct Race {
  WorkName earlier, later;
  int earlier_stream = 0, later_stream = 0;
  int step = 0;  // that gives the later work
  int buffer = 0;
  bool on_host = false;
  bool promised = false;  // false if the checker's documented limits allow it to miss the race
};

class Oracle {
 public:
  Oracle();

  void Take(const Step& step, const std::vector<Graph>& graphs);

  const std::vector<Race>& races() const { return races_; }
  // Pairs of work that would race but for their order, and pairs that have no order.
  int ordered_conflicts() const { return ordered_conflicts_; }
  int concurrent_pairs() const { return concurrent_pairs_; }

 private:
  static constexpr size_t kMostNodes = 1024;
  using Nodes = std::vector<int>;
  using Bytes = std::bitset<kBufferBytes>;

  // All that comes before a node: by CUDA's rules, and with the order that the checker may assume
  // beyond them.
  struct Ancestors {
    std::bitset<kMostNodes> certain, assumed;
  };
  struct Touch {
    Access access;
    int generation = 0;  // of the buffer's slot
    std::shared_ptr<const Bytes> bytes;
  };
  struct Work {
    WorkName name;
    int node = 0, stream = 0;
    std::vector<Touch> touches;
  };
  struct Stream {
    bool blocking = false;
    int last = 0;
  };

  int AddNode(const Nodes& certain, const Nodes& assumed = {});
  int Enqueue(int stream, Nodes after = {});
  Nodes LastOfStreams(bool only_blocking) const;
  void HostWaitsFor(Nodes nodes);
  void WaitForEvent(const Step& step);
  void LaunchGraph(const Step& step, const std::vector<Graph>& graphs);
  int RunGraph(int graph, int start, int stream, const std::vector<Graph>& graphs);
  void Perform(const Step& step, int node, int stream);
  void Compare(const Work& earlier, const Work& later, bool on_host);

  std::vector<Ancestors> ancestors_;
  std::vector<Stream> streams_;  // the slots, and then the destroyed ones
  std::array<int, kEventCount> events_{};
  std::array<int, kBufferCount> generations_{};
  std::map<int, int> last_launches_, runs_;
  int host_ = 0;
  int step_ = 0;
  std::vector<Work> work_;
  std::vector<Race> races_;
  int ordered_conflicts_ = 0, concurrent_pairs_ = 0;
};

}  // namespace random_order
