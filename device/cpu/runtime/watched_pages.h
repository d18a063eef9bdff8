// The page protection of one managed or pinned allocation, as unfinished work needs it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "operations/device_events.h"

namespace cudacheck::cpu::cudart {

// A page that work writes is inaccessible; one that it only reads is read-only. Not thread-safe.
class WatchedPages {
 public:
  explicit WatchedPages(Range allocation);

  const Range& allocation() const { return allocation_; }
  bool Covers(Address address) const;  // whether it lies on one of the allocation's pages
  bool IsProtected(Address address) const;

  // Ranges are sorted and inside the allocation. `change` is 1 for new work, -1 for finished work.
  void Count(std::span<const Range> ranges, bool written, int change);
  // Brings the protection in line with the counts.
  void Apply();

  // From now on leaves pages alone that also hold bytes which work does not use. The counts must be
  // zero.
  void SpareSharedPages() { spare_shared_ = true; }
  bool spares_shared_pages() const { return spare_shared_; }

  // Opens a page for one instruction of one thread.
  void BeginStep(Address address);
  void EndStep(Address address);
  // Opens a page until more work uses it.
  void Waive(Address address);

  // How many separate stretches of pages the ranges lie on. Each may cost the process two mappings.
  static size_t Stretches(std::span<const Range> ranges);

 private:
  struct Page {
    uint16_t readers = 0, writers = 0, steppers = 0;
    uint8_t denied = 0;  // the PROT_ bits that are off
    bool waived = false;

    uint8_t ToDeny() const;
  };

  Page& Change(size_t index);
  size_t IndexOf(Address address) const;
  bool Protect(size_t first, size_t end, uint8_t denied);

  Range allocation_;
  Address first_page_;
  size_t page_count_;
  std::vector<Page> pages_;  // empty until work uses the allocation
  size_t changed_begin_ = SIZE_MAX, changed_end_ = 0;
  bool spare_shared_ = false;
};

}  // namespace cudacheck::cpu::cudart
