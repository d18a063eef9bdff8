// Through this the analyzer has the host kept away from memory that pending work uses.
#pragma once

#include <string_view>
#include <vector>

#include "base/stack_depot.h"
#include "operations/footprint.h"

namespace cudacheck {

// What the host must leave alone until it has waited for the work.
struct HostVisibleUse {
  std::vector<Range> read, written;  // within each allocation, sorted and apart
  std::string_view kernel;           // empty for a copy or a set
  StackId stack = StackId::kNone;
};

// Thread-safe, and free of calls back into the analyzer.
class PendingWatch {
 public:
  enum class Watched : uint8_t {
    kNothing,
    kBytes,
    // The work also writes a lone word that the host can read without a fault. The host may be
    // polling that unseen, and so learn that all earlier work is done.
    kBytesAndFlag,
  };
  static constexpr uint64_t kLargestFlag = 8;

  virtual ~PendingWatch() = default;

  virtual Watched Add(WorkId work, const HostVisibleUse& use) = 0;
  // False if nothing of the work was watched.
  virtual bool Remove(WorkId work) = 0;
  // Whether so much is watched that the oldest work should go.
  virtual bool IsFull() const = 0;
};

}  // namespace cudacheck
