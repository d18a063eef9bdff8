// The race check of one block's shared memory. Each word remembers a write and a read.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/code/op.h"
#include "engine/run/access_group.h"
#include "engine/run/race_clock.h"

namespace cudacheck::engine {

class SharedMemory;

// Most variables are only read between two barriers. Such reads cannot race yet, so they are merely
// listed, and reach the words only if a write follows before the next barrier.
class SharedRaces {
 public:
  void Prepare(const SharedMemory& shared);
  void StartBlock(RaceClock& clock);
  void OnBarrier() { listed_ = 0; }

  void OnRead(Warp& warp, const Op& op, const AccessGroup& group);
  // Carries out a store's payload too. An atomic has none.
  void OnWrite(Warp& warp, const Op& op, const AccessGroup& group, const Payload* payload);

 private:
  // stamp: time, thread. detail: site, part.
  struct Plane {
    std::vector<uint32_t> stamps;
    std::vector<uint16_t> details;
  };
  struct Read {
    // Until then, a read whose halves are regular has only the first offset of each.
    void FillOffsets();

    Row<uint32_t> offsets;
    LaneMask lanes;
    uint32_t stamp;  // of lane 0
    uint16_t site;
    uint8_t bytes;
    Halves halves;
    bool contiguous, yields;
  };

  // The time from which an earlier write makes a store of the same value harmless to readers.
  uint32_t RewritesSince(const Op& op) const;
  // kBytes is the size of the access, or 0 if only it knows.
  template <uint32_t kBytes>
  void RecordEach(const Read& read, const RaceClock& clock);
  template <uint32_t kBytes>
  void WriteEach(Warp& warp, const Op& op, const AccessGroup& group, const Payload* payload,
                 uint32_t stamp, uint16_t site);
  void Record(Read& read, const RaceClock& clock);
  void RecordListed(const RaceClock& clock);

  Plane writes_, reads_;
  std::vector<uint32_t> last_write_;  // a time for each variable
  std::vector<Read> list_;
  uint32_t listed_ = 0, block_start_ = 0;
};

}  // namespace cudacheck::engine
