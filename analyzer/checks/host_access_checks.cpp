#include "analyzer/checks/host_access_checks.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "analyzer/checks/pointer_checks.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

constexpr char kCheckIndexAndSize[] =
    "check the index, and that the allocation's size counts bytes: the number of elements times "
    "sizeof(element).";

Finding HostFinding(Check check, StackId stack, bool is_write, std::string_view what,
                    const Place& place) {
  Finding finding{
      .check = check,
      .message = absl::StrFormat("host code %s %s", is_write ? "writes to" : "reads", what),
      .traces = {{Role::kHere, stack}}};
  if (!place.known()) return finding;
  const Allocation& allocation = place.allocation;
  finding.details = {absl::StrFormat("The %s is %s %s.", is_write ? "write" : "read",
                                     Position(place.offset(), 1, allocation.range.size),
                                     Describe(place))};
  if (const std::string element = ElementAt(allocation.source, place.offset()); !element.empty())
    finding.details.push_back(absl::StrFormat("The access is to %s.", element));
  finding.picture = PictureOf(allocation, place.offset(), 1);
  AddLifeOf(allocation, finding);
  return finding;
}

Finding DeviceDereference(const HostFault& fault, StackId stack, const Place& place) {
  Finding finding = HostFinding(Check::kHostDeref, stack, fault.is_write, "device memory", place);
  if (!fault.inside_call.empty()) {
    finding.details.push_back(absl::StrFormat(
        "%s runs on the host, and one of its arguments leads there.", fault.inside_call));
    finding.hint =
        "the CPU cannot reach device memory. Use a host variable, then copy it with cudaMemcpy.";
  } else if (fault.is_write) {
    finding.hint =
        "the CPU cannot reach device memory. Set the element with cudaMemset or cudaMemcpy, or in "
        "a kernel.";
  } else {
    finding.hint =
        "the CPU cannot reach device memory. Copy the value to the host with cudaMemcpy first.";
  }
  return finding;
}

}  // namespace

std::optional<Finding> CheckHostFault(const HostFault& fault, StackId stack, const Place& place) {
  const Allocation& allocation = place.allocation;
  // A page next to an allocation, or one that was given back, may be the program's own guard page.
  const bool certain = place.kind == Place::Kind::kForeign ||
                       (allocation.range.Contains(fault.address) && !allocation.released);
  if (place.IsCudaMemory() && (certain || !fault.program_has_handler)) {
    if (!allocation.HostCanReach()) return DeviceDereference(fault, stack, place);
    if (!allocation.live()) {
      Finding finding =
          HostFinding(Check::kUseAfterFree, stack, fault.is_write, "freed memory", place);
      finding.hint = FixForUseAfterFree(allocation);
      return finding;
    }
    if (!certain && allocation.kind != MemoryKind::kRegistered) {
      Finding finding = HostFinding(Check::kHostOutOfBounds, stack, fault.is_write,
                                    "memory outside its buffer", place);
      finding.hint = kCheckIndexAndSize;
      return finding;
    }
  }
  if (fault.inside_call.empty() || fault.program_has_handler) return std::nullopt;
  return Finding{
      .check = Check::kInvalidPointer,
      .message = absl::StrFormat("%s crashes on a host pointer", fault.inside_call),
      .details = {absl::StrFormat("It cannot %s the address %#x.",
                                  fault.is_write ? "write to" : "read", fault.address)},
      .hint =
          "check that each host pointer is set, and that its buffer is as large as the call says.",
      .traces = {{Role::kHere, stack}}};
}

Finding ExplainWriteBehind(const Allocation& allocation, Range written) {
  const auto offset = static_cast<int64_t>(written.begin - allocation.range.begin);
  return {
      .check = Check::kHostOutOfBounds,
      .message = "host code has written past the end of this allocation",
      .details = {absl::StrFormat("It changed %s, starting %s %s.", Counted(written.size, "byte"),
                                  Position(offset, written.size, allocation.range.size),
                                  WithArticle(Noun(allocation))),
                  absl::StrFormat("The line of the write is not known: it showed only %s.",
                                  allocation.live() ? "at the program's end" : "at the free")},
      .hint = kCheckIndexAndSize,
      .traces = {{Role::kAllocated, allocation.allocated}},
      .picture = PictureOf(allocation, offset, written.size)};
}

Finding Judge(const UnsyncedAccess& access, StackId stack, const Place& place) {
  Finding finding = HostFinding(Check::kMissingSync, stack, access.host_writes,
                                "memory that the GPU is still using", place);
  const bool by_kernel = !access.kernel.empty();
  finding.details.push_back(absl::StrFormat(
      "%s %s it, and nothing has waited for that to finish.",
      by_kernel ? "The kernel " + KernelName(access.kernel) : "An asynchronous copy",
      access.work_writes ? "writes" : "reads"));
  finding.hint =
      "the call returns before the work is done. Call cudaStreamSynchronize or "
      "cudaDeviceSynchronize first.";
  constexpr uint64_t kLargestFlags = 4096;  // a larger allocation is surely data
  if (!access.host_writes && place.allocation.range.size <= kLargestFlags) {
    finding.details.emplace_back(
        "If this line waits for a flag, cudacheck did not recognise the loop. Make the "
        "flag volatile in the kernel that sets it, or poll with cudaStreamQuery.");
  }
  finding.traces.push_back({by_kernel ? Role::kLaunched : Role::kCopied, access.work});
  std::rotate(finding.traces.begin() + 1, finding.traces.end() - 1, finding.traces.end());
  return finding;
}

}  // namespace cudacheck
