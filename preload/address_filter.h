// A quick test of whether an address can lie in any of the ranges that were added.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "base/range.h"

namespace cudacheck {

// Like a Bloom filter, it may admit an address that was never added, but never denies one that was,
// and nothing can be removed. It is lock-free and has a fixed size, so free() itself can use it.
class AddressFilter {
 public:
  void Add(Range range) {
    if (range.size == 0) return;
    regions_.Mark(range);
    range.size <= kLargestPagedRange ? pages_.Mark(range) : megabytes_.Mark(range);
  }

  // The two fine bitmaps wrap around, and a long run can fill them. The coarse one then still
  // denies every address that is far from all ranges.
  bool MayHold(Address address) const {
    return regions_.Has(address) && (pages_.Has(address) || megabytes_.Has(address));
  }

 private:
  static constexpr uint64_t kLargestPagedRange = 1 << 20;

  // One bit for each granule of the address space, modulo the number of bits.
  template <uint64_t kGranule>
  class Bitmap {
   public:
    void Mark(Range range) {
      const uint64_t first = range.begin / kGranule, last = (range.end() - 1) / kGranule;
      const uint64_t first_word = first / kWordBits, last_word = last / kWordBits;
      for (uint64_t word = first_word; word <= std::min(last_word, first_word + kWords); ++word) {
        uint64_t bits = UINT64_MAX;
        if (word == first_word) bits &= UINT64_MAX << first % kWordBits;
        if (word == last_word) bits &= UINT64_MAX >> (kWordBits - 1 - last % kWordBits);
        // Addresses are reused, so the bits are mostly set already, and a load is far cheaper.
        if ((words_[word % kWords] & bits) != bits) words_[word % kWords] |= bits;
      }
    }
    bool Has(Address address) const {
      const uint64_t bit = address / kGranule;
      return (words_[bit / kWordBits % kWords] >> bit % kWordBits & 1) != 0;
    }

   private:
    static constexpr uint64_t kWordBits = 64, kWords = 1 << 14;
    std::array<std::atomic<uint64_t>, kWords> words_{};
  };

  Bitmap<1 << 28> regions_;
  Bitmap<1 << 20> megabytes_;
  Bitmap<1 << 12> pages_;
};

}  // namespace cudacheck
