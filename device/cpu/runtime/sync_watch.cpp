#include "device/cpu/runtime/sync_watch.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <span>

#include "device/cpu/runtime/polling_x86.h"
#include "device/cpu/runtime/single_step_x86.h"

namespace cudacheck::cpu::cudart {
namespace {

// A step costs two signals and two system calls. A program that works beside unfinished work runs
// out of credit, and then gets such a page opened at the first touch.
constexpr int64_t kMaxStepCredit = 8192;
constexpr int64_t kStepCreditPerTask = 2;

constexpr int64_t kMaxRanges = 1 << 18;
constexpr int64_t kMaxStretches = 4096;  // far below the kernel's limit on mappings

struct ThreadSteps {
  Address open[4];  // one instruction can touch several pages
  size_t open_count;
  Address retried;
  uint64_t retried_at;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadSteps steps{};

// A debugger would take the SIGTRAP of a step for its own.
bool IsTraced() {
  FILE* status = std::fopen("/proc/self/status", "re");
  if (status == nullptr) return false;
  char line[256];
  int tracer = 0;
  while (std::fgets(line, sizeof line, status) != nullptr) {
    if (std::sscanf(line, "TracerPid: %d", &tracer) == 1) break;
  }
  std::fclose(status);
  return tracer != 0;
}

std::optional<Address> FirstOverlap(std::span<const Range> ranges, Range access) {
  auto range = std::ranges::upper_bound(ranges, access.begin, {}, &Range::end);
  if (range == ranges.end() || !range->Overlaps(access)) return std::nullopt;
  return std::max(range->begin, access.begin);
}

}  // namespace

SyncWatch::SyncWatch() : step_credit_(kMaxStepCredit), can_step_(!IsTraced()) {}

void SyncWatch::Track(Range allocation) {
  const MutexLock lock(mutex_);
  regions_.emplace(allocation.begin, WatchedAllocation{WatchedPages(allocation), {}});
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
  if (next != regions_.end() && next->second.pages.Covers(address)) return &next->second;
  if (next == regions_.begin()) return nullptr;
  WatchedAllocation& region = std::prev(next)->second;
  return region.pages.Covers(address) ? &region : nullptr;
}

void SyncWatch::Count(WatchedAllocation& region, const Use& use, int change) {
  for (bool written : {false, true}) {
    const std::vector<Range>& ranges = written ? use.bytes.written : use.bytes.read;
    region.pages.Count(ranges, written, change);
    ranges_ += change * std::ssize(ranges);
    stretches_ += change * static_cast<int64_t>(WatchedPages::Stretches(ranges));
  }
  ++changes_;
}

void SyncWatch::DropUses(WatchedAllocation& region) {
  for (const auto& [task, use] : region.uses) Count(region, use, -1);
  region.uses.clear();
  region.pages.Apply();
}

bool SyncWatch::Add(TaskId task, const engine::Footprint& footprint, std::string_view kernel,
                    StackId stack) {
  if (footprint.read.empty() && footprint.written.empty()) return false;
  const MutexLock lock(mutex_);
  std::vector<Address> bases;
  for (bool written : {false, true}) {
    std::span<const Range> ranges = written ? footprint.written : footprint.read;
    // Of very scattered work only the beginning is watched.
    while (std::ssize(ranges) > kMaxRanges / 2 ||
           WatchedPages::Stretches(ranges) > kMaxStretches / 2) {
      ranges = ranges.first(ranges.size() / 2);
    }
    for (const Range& range : ranges) {
      WatchedAllocation* region = RegionAt(range.begin);
      if (region == nullptr) continue;
      const Range& allocation = region->pages.allocation();
      if (!allocation.Contains(range.begin)) continue;
      auto [use, added] = region->uses.try_emplace(task, Use{{}, kernel, stack});
      if (added) bases.push_back(allocation.begin);
      engine::Footprint& bytes = use->second.bytes;
      (written ? bytes.written : bytes.read)
          .push_back({range.begin, std::min(range.size, allocation.end() - range.begin)});
    }
  }
  if (bases.empty()) return false;
  for (Address base : bases) {
    WatchedAllocation& region = regions_.at(base);
    Count(region, region.uses.at(task), 1);
    region.pages.Apply();
  }
  regions_of_task_.emplace(task, std::move(bases));
  step_credit_ = std::min(step_credit_ + kStepCreditPerTask, kMaxStepCredit);
  return true;
}

void SyncWatch::Remove(TaskId task) {
  const MutexLock lock(mutex_);
  RemoveLocked(task);
}

void SyncWatch::RemoveLocked(TaskId task) {
  auto bases = regions_of_task_.extract(task);
  if (bases.empty()) return;
  for (Address base : bases.mapped()) {
    WatchedAllocation* region = RegionAt(base);
    if (region == nullptr) continue;
    auto use = region->uses.extract(task);
    if (use.empty()) continue;
    Count(*region, use.mapped(), -1);
    region->pages.Apply();
  }
}

bool SyncWatch::IsFull() const {
  const MutexLock lock(mutex_);
  return ranges_ > kMaxRanges || stretches_ > kMaxStretches;
}

// Names the latest work, since waiting for that one is the fix.
std::optional<SyncWatch::Conflict> SyncWatch::FindConflict(const WatchedAllocation& region,
                                                           const HostAccess& access) {
  for (auto entry = region.uses.rbegin(); entry != region.uses.rend(); ++entry) {
    const Use& use = entry->second;
    std::optional<Address> address = FirstOverlap(use.bytes.written, access.bytes);
    bool work_writes = address.has_value();
    if (!address && access.is_write) address = FirstOverlap(use.bytes.read, access.bytes);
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
  if (region == nullptr) return {};
  if (!region->pages.IsProtected(address)) {
    // Either another thread has just opened the page, or the program protected it itself.
    bool again = steps.retried == address && steps.retried_at == changes_;
    steps.retried = address;
    steps.retried_at = changes_;
    return {.handled = !again};
  }
  ++changes_;
  if (auto conflict = access.by_program ? FindConflict(*region, access) : std::nullopt) {
    if (access.is_write || !IsPolling(context, address)) {
      DropUses(*region);  // further accesses would be the same mistake
      return {true, conflict->access};
    }
    // Waiting for a flag is waiting for the work that sets it, and for what came before.
    while (!regions_of_task_.empty() && regions_of_task_.begin()->first <= conflict->task) {
      RemoveLocked(regions_of_task_.begin()->first);
    }
    return {.handled = true};
  }
  if (can_step_ && step_credit_ > 0 && steps.open_count < std::size(steps.open) &&
      sigismember(&context.uc_sigmask, SIGTRAP) == 0) {
    --step_credit_;
    steps.open[steps.open_count++] = address;
    region->pages.BeginStep(address);
    SetSingleStep(context, true);
  } else {
    region->pages.Waive(address);
  }
  return {.handled = true};
}

bool SyncWatch::OnTrap(ucontext_t& context) {
  if (steps.open_count == 0) return false;
  const MutexLock lock(mutex_);
  for (Address address : std::span(steps.open, steps.open_count)) {
    if (WatchedAllocation* region = RegionAt(address)) region->pages.EndStep(address);
  }
  steps.open_count = 0;
  SetSingleStep(context, false);
  return true;
}

std::optional<UnsyncedAccess> SyncWatch::OnSystemCall(const HostAccess& access) {
  const Range& buffer = access.bytes;
  if (buffer.size == 0 || buffer.begin < lowest_ || buffer.begin >= highest_) return std::nullopt;
  const MutexLock lock(mutex_);
  WatchedAllocation* region = RegionAt(buffer.begin);
  if (region == nullptr) return std::nullopt;
  std::optional<Conflict> conflict = FindConflict(*region, access);
  if (conflict) DropUses(*region);
  // For good, since another thread may queue work while the system call is under way.
  if (!region->pages.spares_shared_pages()) {
    for (const auto& [task, use] : region->uses) Count(*region, use, -1);
    region->pages.SpareSharedPages();
    for (const auto& [task, use] : region->uses) Count(*region, use, 1);
    region->pages.Apply();
  }
  return conflict ? std::optional(conflict->access) : std::nullopt;
}

}  // namespace cudacheck::cpu::cudart
