#include "device/watch/sync_watch.h"

#include <algorithm>
#include <span>

#include "analyzer/finding.h"
#include "device/watch/polling_x86.h"

namespace cudacheck {
namespace {

constexpr int64_t kMaxRanges = 1 << 18;
constexpr size_t kMaxMappings = 8192;  // far below the kernel's limit

// The thread's last fault on a page that was not ours to open, and SyncWatch::changes_ at the time.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::pair<Address, uint64_t> last_retry;

std::optional<Address> FirstOverlap(std::span<const Range> ranges, Range access) {
  auto range = std::ranges::upper_bound(ranges, access.begin, {}, &Range::end);
  if (range == ranges.end() || !range->Overlaps(access)) return std::nullopt;
  return std::max(range->begin, access.begin);
}

}  // namespace

void SyncWatch::Track(Range allocation, Range own) {
  const MutexLock lock(mutex_);
  // One that went without our knowing may have left its entry.
  regions_.erase(regions_.lower_bound(allocation.begin), regions_.lower_bound(allocation.end()));
  regions_.emplace(allocation.begin, WatchedAllocation{WatchedPages(allocation, own), {}});
  lowest_ = std::min(lowest_.load(), allocation.begin);
  highest_ = std::max(highest_.load(), allocation.end());
}

void SyncWatch::Forget(Address base) {
  const MutexLock lock(mutex_);
  auto region = regions_.find(base);
  if (region == regions_.end()) return;
  DropUses(region->second);
  regions_.erase(region);
}

SyncWatch::WatchedAllocation* SyncWatch::RegionAt(Address address) {
  auto next = regions_.upper_bound(address);
  if (next == regions_.begin()) return nullptr;
  WatchedAllocation& region = std::prev(next)->second;
  return region.pages.Covers(address) || region.pages.allocation().Contains(address) ? &region
                                                                                     : nullptr;
}

void SyncWatch::Count(WatchedAllocation& region, const HostVisibleUse& use, int change) {
  region.pages.Count(use, change);
  ranges_ += change * (std::ssize(use.read) + std::ssize(use.written));
}

void SyncWatch::Apply(WatchedAllocation& region) {
  mappings_ -= region.pages.mappings();
  if (!region.pages.Apply(kMaxMappings - std::min(mappings_, kMaxMappings))) {
    sink_.ReportLapse({NameOf(Check::kMissingSync), "for pages that lie too scattered to protect"});
  }
  mappings_ += region.pages.mappings();
  ++changes_;
}

void SyncWatch::DropUses(WatchedAllocation& region) {
  for (const auto& [task, use] : region.uses) Count(region, use, -1);
  region.uses.clear();
  Apply(region);
}

SyncWatch::Watched SyncWatch::Add(WorkId task, const HostVisibleUse& effect) {
  const MutexLock lock(mutex_);
  std::vector<Address> bases;
  for (const auto kind : {&HostVisibleUse::read, &HostVisibleUse::written}) {
    for (const Range& range : effect.*kind) {
      WatchedAllocation* region = RegionAt(range.begin);
      if (region == nullptr) continue;
      const Range& allocation = region->pages.allocation();
      if (!allocation.Contains(range.begin)) continue;
      auto [use, added] =
          region->uses.try_emplace(task, HostVisibleUse{{}, {}, effect.kernel, effect.stack});
      if (added) bases.push_back(allocation.begin);
      (use->second.*kind)
          .push_back({range.begin, std::min(range.size, allocation.end() - range.begin)});
    }
  }
  if (bases.empty()) return Watched::kNothing;
  Watched watched = Watched::kBytes;
  for (Address base : bases) {
    WatchedAllocation& region = regions_.at(base);
    const HostVisibleUse& use = region.uses.at(task);
    Count(region, use, 1);
    Apply(region);
    if (const std::vector<Range>& written = use.written;
        written.size() == 1 && written[0].size <= kLargestFlag &&
        region.pages.DenialAt(written[0].begin) != Denial::kEverything) {
      watched = Watched::kBytesAndFlag;
    }
  }
  regions_of_task_.emplace(task, std::move(bases));
  return watched;
}

bool SyncWatch::Remove(WorkId task) {
  const MutexLock lock(mutex_);
  return RemoveLocked(task);
}

bool SyncWatch::RemoveLocked(WorkId task) {
  auto bases = regions_of_task_.extract(task);
  if (bases.empty()) return false;
  for (Address base : bases.mapped()) {
    WatchedAllocation* region = RegionAt(base);
    if (region == nullptr) continue;
    auto use = region->uses.extract(task);
    if (use.empty()) continue;
    Count(*region, use.mapped(), -1);
    Apply(*region);
  }
  return true;
}

bool SyncWatch::IsFull() const {
  const MutexLock lock(mutex_);
  return ranges_ > kMaxRanges;
}

// Names the latest work, since waiting for that one is the fix.
std::optional<SyncWatch::Conflict> SyncWatch::FindConflict(const WatchedAllocation& region,
                                                           const HostAccess& access) {
  for (auto entry = region.uses.rbegin(); entry != region.uses.rend(); ++entry) {
    const HostVisibleUse& use = entry->second;
    std::optional<Address> address = FirstOverlap(use.written, access.bytes);
    bool work_writes = address.has_value();
    if (!address && access.is_write) address = FirstOverlap(use.read, access.bytes);
    if (address) {
      return Conflict{entry->first,
                      {*address, access.is_write, work_writes, use.kernel, use.stack}};
    }
  }
  return std::nullopt;
}

PageFault SyncWatch::OnPageFault(const HostAccess& access, ucontext_t& context) {
  const Address address = access.bytes.begin;
  const MutexLock lock(mutex_);
  WatchedAllocation* region = RegionAt(address);
  if (region == nullptr || !region->pages.Covers(address)) return {};
  if (region->pages.DenialAt(address) == Denial::kNothing) {
    // Either another thread has just opened the page, or the program protected it itself.
    const std::pair retry(address, changes_);
    return {.handled = std::exchange(last_retry, retry) != retry};
  }
  const std::optional<Conflict> conflict =
      access.by_program ? FindConflict(*region, access) : std::nullopt;
  if (!conflict) {
    // A CUDA call is at work, or the access is past the allocation's end, which shows at its free.
    mappings_ -= region->pages.mappings();
    region->pages.Waive(address);
    mappings_ += region->pages.mappings();
    ++changes_;
    return {.handled = true};
  }
  if (access.is_write || !IsPolling(context, address)) {
    DropUses(*region);  // further accesses would be the same mistake
    return {true, conflict->access};
  }
  // The caller tells the analyzer, which ends the watch of the work that came before.
  RemoveLocked(conflict->task);
  return {.handled = true, .polled = conflict->task};
}

std::optional<UnsyncedAccess> SyncWatch::OnSystemCall(const HostAccess& access) {
  const Range& buffer = access.bytes;
  if (buffer.size == 0 || buffer.begin < lowest_ || buffer.begin >= highest_) return std::nullopt;
  const MutexLock lock(mutex_);
  WatchedAllocation* region = RegionAt(buffer.begin);
  const auto conflict = region != nullptr ? FindConflict(*region, access) : std::nullopt;
  if (!conflict) return std::nullopt;
  DropUses(*region);
  return conflict->access;
}

}  // namespace cudacheck
