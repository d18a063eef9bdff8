#include "analyzer/advisor.h"

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

// Below this size a copy's fixed cost outweighs the time on the bus.
constexpr uint64_t kSmallCopyBytes = 4096;
constexpr uint64_t kManySmallCopies = 100;
constexpr uint64_t kManyAllocations = 10;

Finding Advice(Check check, StackId stack, std::string message, std::string hint) {
  return {.check = check,
          .severity = Severity::kAdvice,
          .message = std::move(message),
          .hint = std::move(hint),
          .traces = {{Role::kHere, stack}}};
}

std::string Copies(uint64_t count) { return Counted(count, "copy", "copies"); }

}  // namespace

void Advisor::OnAllocation(const Allocation& allocation) {
  const MutexLock lock(mutex_);
  const bool on_device = !allocation.IsHostMemory();
  // The host uses what it can reach without telling us.
  const bool used = allocation.HostCanReach() || allocation.library_owned;
  const bool overlapped = sites_[allocation.allocated].live++ > 0;
  buffers_[allocation.id] = {allocation.allocated, allocation.range.size, on_device, used,
                             overlapped};
  if (on_device) device_bytes_ += allocation.range.size;
  if (device_bytes_ > peak_device_bytes_) {
    peak_device_bytes_ = device_bytes_;
    peak_stack_ = allocation.allocated;
  }
}

void Advisor::OnFree(uint64_t id) {
  const MutexLock lock(mutex_);
  const auto node = buffers_.extract(id);
  if (!node) return;
  const Buffer& buffer = node.mapped();
  if (buffer.on_device) device_bytes_ -= buffer.size;
  Site& site = sites_[buffer.allocated];
  --site.live;
  if (!buffer.used) site.unused.Add(buffer.size);
  // Allocations that lived side by side, such as a table's rows, cannot share one buffer.
  if (!buffer.overlapped) site.sequential.Add(buffer.size);
}

void Advisor::OnTransfer(const HostTransfer& transfer) {
  const MutexLock lock(mutex_);
  (transfer.upload ? uploads_ : downloads_).Add(transfer.bytes);
  Site& site = sites_[transfer.stack];
  site.transfers.Add(transfer.bytes);
  if (transfer.bytes < kSmallCopyBytes) site.small.Add(transfer.bytes);
  const auto known = buffers_.find(transfer.allocation);
  if (known == buffers_.end()) return;
  Buffer& buffer = known->second;
  const HostTransfer& last = buffer.last;
  const bool same_data = transfer.upload
                             ? transfer.fingerprint != 0 && last.fingerprint == transfer.fingerprint
                             : last.host == transfer.host;
  if (same_data && last.device == transfer.device &&
      buffer.unknown_changes_at_last == unknown_changes_) {
    site.redundant.Add(transfer.bytes);
  }
  buffer.used = true;
  buffer.last = transfer;
  buffer.unknown_changes_at_last = unknown_changes_;
}

void Advisor::OnUse(uint64_t id, AccessKind use) {
  const MutexLock lock(mutex_);
  const auto known = buffers_.find(id);
  if (known == buffers_.end()) return;
  known->second.used = true;
  if (use != AccessKind::kRead) known->second.last = {};
}

void Advisor::OnUnknownChange() {
  const MutexLock lock(mutex_);
  ++unknown_changes_;
}

Finding Advisor::Traffic() const {
  Finding finding = Advice(
      Check::kMemoryTraffic, peak_stack_,
      absl::StrFormat("device memory peaks here, at %s", Counted(peak_device_bytes_, "byte")),
      "the bus is many times slower than device memory: keep data on the device between kernels.");
  finding.details = {absl::StrFormat("Host to device: %s in %s.", Counted(uploads_.bytes, "byte"),
                                     Copies(uploads_.count)),
                     absl::StrFormat("Device to host: %s in %s.", Counted(downloads_.bytes, "byte"),
                                     Copies(downloads_.count))};
  const std::pair<const StackId, Site>* busiest = nullptr;
  for (const auto& site : sites_) {
    if (site.second.transfers.bytes > (busiest ? busiest->second.transfers.bytes : 0))
      busiest = &site;
  }
  if (busiest != nullptr) {
    finding.details.push_back(absl::StrFormat("The copy below moves the most: %s.",
                                              Counted(busiest->second.transfers.bytes, "byte")));
    finding.traces.push_back({Role::kCopied, busiest->first});
  }
  return finding;
}

std::vector<Finding> Advisor::Findings() {
  const MutexLock lock(mutex_);
  for (const auto& [id, buffer] : buffers_) {
    if (!buffer.used) sites_[buffer.allocated].unused.Add(buffer.size);
  }
  std::vector<Finding> findings;
  for (const auto& [stack, site] : sites_) {
    if (site.redundant.count > 0) {
      findings.push_back(Advice(
          Check::kRedundantCopy, stack,
          absl::StrFormat("%s here moved %s that had not changed", Copies(site.redundant.count),
                          Counted(site.redundant.bytes, "byte")),
          "copy the data once, outside the loop."));
    }
    if (site.small.count >= kManySmallCopies) {
      findings.push_back(
          Advice(Check::kSmallCopies, stack,
                 absl::StrFormat("%s here moved only %s each, on average", Copies(site.small.count),
                                 Counted(site.small.bytes / site.small.count, "byte")),
                 "every copy costs microseconds, whatever its size: gather the data and copy it at "
                 "once."));
    }
    if (site.sequential.count >= kManyAllocations) {
      findings.push_back(Advice(
          Check::kAllocationInLoop, stack,
          absl::StrFormat("memory is allocated and freed here %d times", site.sequential.count),
          "allocating is slow and freeing waits for the GPU: allocate once, before the loop."));
    }
    if (site.unused.count > 0) {
      findings.push_back(Advice(
          Check::kUnusedAllocation, stack,
          absl::StrFormat("%s allocated here never reached a copy, a set or a kernel's arguments",
                          Counted(site.unused.bytes, "byte")),
          "remove the allocation, unless a kernel reaches it through a stored pointer."));
    }
  }
  if (peak_device_bytes_ > 0) findings.push_back(Traffic());
  return findings;
}

}  // namespace cudacheck
