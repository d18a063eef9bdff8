// How the race check writes down one access.
#pragma once

#include <cstdint>

#include "engine/run/race_order.h"

namespace cudacheck::engine {

// One access. From the highest bits down: the thread, the block, the epoch, the site (the op),
// kAfterStore and the form. The form is the binary logarithm of the access's size.
using Cell = uint64_t;
inline constexpr uint32_t kSiteShift = 4, kThreadShift = 54;
// A site gets at least so many bits, so that a summary of it fits in its place.
inline constexpr uint32_t kRoleBits = 5;
inline constexpr Cell kFormBits = 7, kThreadBits = ~LowBits(kThreadShift);
// Code that is compiled for one form has one of these.
inline constexpr uint32_t kWordForm = 2, kPairForm = 3, kAnyForm = kFormBits;
// Of a read that found a plain store to its bytes in the shadow.
inline constexpr Cell kAfterStore = 8;

// The site and the block get the bits that the launch needs, and the epoch gets the rest.
struct CellFormat {
  CellFormat(uint64_t sites, uint64_t blocks);

  Cell Pack(const Moment& moment, uint32_t site) const {
    return Cell{moment.thread} << kThreadShift | moment.block << block_shift |
           Cell{moment.epoch} << epoch_shift | Cell{site} << kSiteShift;
  }
  Moment MomentOf(Cell cell) const {
    return {(cell & block_bits) >> block_shift, uint32_t(cell >> kThreadShift),
            uint32_t((cell & epoch_bits) >> epoch_shift)};
  }
  Cell WithoutSite(Cell cell) const {
    return cell & ~(LowBits(epoch_shift) & ~LowBits(kSiteShift));
  }
  uint32_t SiteOf(Cell cell) const { return (cell & LowBits(epoch_shift)) >> kSiteShift; }

  uint32_t epoch_shift, block_shift;
  Cell epoch_bits, block_bits;
  uint32_t last_epoch;
};

}  // namespace cudacheck::engine
