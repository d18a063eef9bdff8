#include "analyzer/checks/status_checks.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

enum class Nature : uint8_t { kMistake, kRoutine, kSticky };

struct KnownStatus {
  int code;
  Nature nature;
  std::string_view hint;
};

constexpr std::string_view kFindTheAccess =
    "a kernel that ran without inner checks is at fault. Run with device=cpu to find the line.";

// The numbers are those of cudaError_t, which has kept them since CUDA 10.1.
constexpr auto kKnownStatuses = std::to_array<KnownStatus>({
    {2, Nature::kRoutine, {}},    // out of memory
    {4, Nature::kRoutine, {}},    // runtime unloading
    {600, Nature::kRoutine, {}},  // not ready
    {704, Nature::kRoutine, {}},  // peer access already enabled
    {705, Nature::kRoutine, {}},  // peer access not enabled
    {12, Nature::kMistake, "a pitch counts bytes, and must be at least the width."},
    {98, Nature::kMistake, "pass a __global__ function, built for this GPU's architecture."},
    {101, Nature::kMistake,
     "devices are numbered from 0 to cudaGetDeviceCount's result minus one."},
    {209, Nature::kMistake, "build for this GPU, with -arch=native, or embed PTX."},
    {222, Nature::kMistake,
     "the toolkit is newer than the driver: update the driver, or build with -arch=native."},
    {400, Nature::kMistake,
     "create the stream or event first, record an event before timing it, and destroy each only "
     "after its last use."},
    {712, Nature::kMistake,
     "register a buffer once, and call cudaHostUnregister before registering it again."},
    {713, Nature::kMistake, "pass the very pointer that was given to cudaHostRegister, once."},
    {720, Nature::kMistake,
     "a cooperative grid must fit on the GPU at once: size it with "
     "cudaOccupancyMaxActiveBlocksPerMultiprocessor."},
    {900, Nature::kMistake,
     "move the call out of the stream capture, or use its Async form on the captured stream."},
    {700, Nature::kSticky, kFindTheAccess},  // illegal address
    {702, Nature::kSticky, "the kernel ran longer than the display driver allows: split its work."},
    {710, Nature::kSticky, "an assert failed in a kernel; its message is above."},
    {714, Nature::kSticky, kFindTheAccess},  // stack
    {715, Nature::kSticky, kFindTheAccess},  // illegal instruction
    {716, Nature::kSticky, kFindTheAccess},  // misaligned address
    {717, Nature::kSticky, kFindTheAccess},  // invalid address space
    {718, Nature::kSticky, kFindTheAccess},  // invalid program counter
    {719, Nature::kSticky, kFindTheAccess},  // launch failure
});

KnownStatus Lookup(const FailedStatus& status) {
  const auto* known = std::ranges::find(kKnownStatuses, status.code, &KnownStatus::code);
  if (known != kKnownStatuses.end()) return *known;
  return {status.code, Nature::kMistake,
          "check this call's arguments, and test the status of every CUDA call."};
}

}  // namespace

bool IsRoutine(const FailedStatus& status) { return Lookup(status).nature == Nature::kRoutine; }
bool IsSticky(const FailedStatus& status) { return Lookup(status).nature == Nature::kSticky; }

Finding ExplainStatus(const CallSite& call, const FailedStatus& status, StackId last_launch) {
  Finding finding = CallFinding(Check::kApiError, call,
                                absl::StrFormat("%s fails with %s", call.name, status.name));
  finding.details = {absl::StrFormat("CUDA says: %s.", status.text)};
  finding.hint = Lookup(status).hint;
  if (IsSticky(status) && last_launch != StackId::kNone) {
    finding.details.emplace_back(
        "The error comes from an earlier kernel, most likely the one launched last.");
    finding.traces.push_back({Role::kLaunched, last_launch});
  }
  return finding;
}

Finding ExplainOtherGpusMemory(const CallSite& call, const FailedStatus& status,
                               const StrayArgument& stray) {
  Finding finding = ExplainStatus(call, status, stray.launch);
  finding.details.push_back(
      absl::StrFormat("That kernel ran on GPU %d, but its argument %d is memory of GPU %d.",
                      stray.device, stray.argument + 1, stray.allocation.device));
  finding.hint =
      "call cudaSetDevice for the GPU that holds the data before the launch, or enable peer "
      "access.";
  AddLifeOf(stray.allocation, finding);
  return finding;
}

Finding ExplainUseAfterFork(const CallSite& call) {
  Finding finding = CallFinding(Check::kApiError, call,
                                absl::StrFormat("%s is called in a forked child", call.name));
  finding.details = {"The parent had used CUDA before the fork, so every call in the child fails."};
  finding.hint = "fork before the first CUDA call, or exec a new program in the child.";
  return finding;
}

Finding ExplainMissingAmpersand(const CallSite& allocation) {
  Finding finding =
      CallFinding(Check::kApiError, allocation,
                  absl::StrFormat("%s is given nowhere to store its result", allocation.name));
  finding.details = {"Its first argument is null, so it fails with cudaErrorInvalidValue."};
  finding.hint = "pass the address of your pointer: &d_ptr, not d_ptr.";
  return finding;
}

void BlameFailedAllocation(const AllocationEvent& failed, Finding& finding) {
  finding.check = Check::kApiError;
  finding.message = absl::StrFormat("the result of a failed %s is used", failed.call.name);
  finding.details.push_back(
      absl::StrFormat("The request for %s failed with cudaErrorMemoryAllocation.",
                      Counted(failed.range.size, "byte")));
  finding.hint =
      static_cast<int64_t>(failed.range.size) < 0
          ? "the size is negative or has overflowed: compute it in size_t, and test the "
            "allocation's status."
          : "test the status of the allocation, also where a wrapper makes it, and ask for less.";
  finding.traces.push_back({Role::kAllocated, failed.call.stack});
}

}  // namespace cudacheck
