#include "device/cpu/runtime/watched_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace cudacheck::cpu::cudart {
namespace {

uint64_t PageSize() {
  static const uint64_t size = getpagesize();
  return size;
}

}  // namespace

uint8_t WatchedPages::Page::ToDeny() const {
  if (waived || steppers != 0) return 0;
  return writers != 0 ? PROT_READ | PROT_WRITE : readers != 0 ? PROT_WRITE : 0;
}

WatchedPages::WatchedPages(Range allocation)
    : allocation_(allocation),
      first_page_(allocation.begin / PageSize() * PageSize()),
      page_count_(IndexOf(allocation.end() - 1) + 1) {}

size_t WatchedPages::IndexOf(Address address) const { return (address - first_page_) / PageSize(); }

bool WatchedPages::Covers(Address address) const { return IndexOf(address) < page_count_; }

bool WatchedPages::IsProtected(Address address) const {
  return !pages_.empty() && pages_[IndexOf(address)].denied != 0;
}

WatchedPages::Page& WatchedPages::Change(size_t index) {
  if (pages_.empty()) pages_.resize(page_count_);
  changed_begin_ = std::min(changed_begin_, index);
  changed_end_ = std::max(changed_end_, index + 1);
  return pages_[index];
}

void WatchedPages::Count(std::span<const Range> ranges, bool written, int change) {
  size_t counted_end = 0;  // many ranges on one page count once
  for (const Range& range : ranges) {
    size_t first = IndexOf(range.begin), end = IndexOf(range.end() - 1) + 1;
    if (spare_shared_) {
      if (range.begin != allocation_.begin && range.begin % PageSize() != 0) ++first;
      if (range.end() != allocation_.end() && range.end() % PageSize() != 0) --end;
    }
    for (size_t index = std::max(first, counted_end); index < end; ++index) {
      Page& page = Change(index);
      (written ? page.writers : page.readers) += change;
      if (change > 0) page.waived = false;
    }
    counted_end = std::max(counted_end, end);
  }
}

bool WatchedPages::Protect(size_t first, size_t end, uint8_t denied) {
  if (mprotect(reinterpret_cast<void*>(first_page_ + first * PageSize()),
               (end - first) * PageSize(), (PROT_READ | PROT_WRITE) & ~denied) != 0) {
    return false;
  }
  for (size_t index = first; index < end; ++index) pages_[index].denied = denied;
  return true;
}

void WatchedPages::Apply() {
  for (size_t first = changed_begin_, end; first < changed_end_; first = end) {
    end = first + 1;
    uint8_t denied = pages_[first].ToDeny();
    if (denied == pages_[first].denied) continue;
    while (end < changed_end_ && pages_[end].ToDeny() == denied) ++end;
    if (Protect(first, end, denied)) continue;
    // The process is out of mappings. Opening the whole allocation needs no new one.
    for (Page& page : pages_) page.waived = true;
    Protect(0, page_count_, 0);
    break;
  }
  changed_begin_ = SIZE_MAX;
  changed_end_ = 0;
}

void WatchedPages::BeginStep(Address address) {
  ++Change(IndexOf(address)).steppers;
  Apply();
}

void WatchedPages::EndStep(Address address) {
  Page& page = Change(IndexOf(address));
  if (page.steppers != 0) --page.steppers;
  Apply();
}

void WatchedPages::Waive(Address address) {
  Change(IndexOf(address)).waived = true;
  Apply();
}

size_t WatchedPages::Stretches(std::span<const Range> ranges) {
  size_t stretches = 0;
  uint64_t next_page = 0;
  for (const Range& range : ranges) {
    stretches += range.begin / PageSize() > next_page;
    next_page = (range.end() - 1) / PageSize() + 1;
  }
  return stretches;
}

}  // namespace cudacheck::cpu::cudart
