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

constexpr auto kKnownStatuses = std::to_array<KnownStatus>({
    {cudaErrorMemoryAllocation, Nature::kRoutine, {}},
    {cudaErrorCudartUnloading, Nature::kRoutine, {}},
    {cudaErrorNotReady, Nature::kRoutine, {}},
    {cudaErrorPeerAccessAlreadyEnabled, Nature::kRoutine, {}},
    {cudaErrorPeerAccessNotEnabled, Nature::kRoutine, {}},
    {cudaErrorInvalidPitchValue, Nature::kMistake,
     "a pitch counts bytes, and must be at least the width."},
    {cudaErrorInvalidDeviceFunction, Nature::kMistake,
     "pass a __global__ function, built for this GPU's architecture."},
    {cudaErrorInvalidDevice, Nature::kMistake,
     "devices are numbered from 0 to cudaGetDeviceCount's result minus one."},
    {cudaErrorDeviceUninitialized, Nature::kMistake,
     "give this thread a context first, with cuCtxCreate or cuCtxSetCurrent."},
    {cudaErrorContextIsDestroyed, Nature::kMistake, "destroy the context after its last use."},
    {cudaErrorLaunchOutOfResources, Nature::kMistake,
     "pass no more or wider arguments than the kernel takes (from Python, a numpy.int32 for an "
     "int), or use fewer threads in a block."},
    {cudaErrorNoKernelImageForDevice, Nature::kMistake,
     "build for this GPU, with -arch=native, or embed PTX."},
    {cudaErrorUnsupportedPtxVersion, Nature::kMistake,
     "the toolkit is newer than the driver: update the driver, or build with -arch=native."},
    {cudaErrorInvalidResourceHandle, Nature::kMistake,
     "create the stream or event first, record an event before timing it, and destroy each only "
     "after its last use."},
    {cudaErrorHostMemoryAlreadyRegistered, Nature::kMistake,
     "register a buffer once, and call cudaHostUnregister before registering it again."},
    {cudaErrorHostMemoryNotRegistered, Nature::kMistake,
     "pass the very pointer that was given to cudaHostRegister, once."},
    {cudaErrorCooperativeLaunchTooLarge, Nature::kMistake,
     "a cooperative grid must fit on the GPU at once: size it with "
     "cudaOccupancyMaxActiveBlocksPerMultiprocessor."},
    {cudaErrorStreamCaptureUnsupported, Nature::kMistake,
     "move the call out of the stream capture, or use its Async form on the captured stream."},
    {cudaErrorIllegalAddress, Nature::kSticky, kFindTheAccess},
    {cudaErrorLaunchTimeout, Nature::kSticky,
     "the kernel ran longer than the display driver allows: split its work."},
    {cudaErrorAssert, Nature::kSticky, "an assert failed in a kernel; its message is above."},
    {cudaErrorHardwareStackError, Nature::kSticky, kFindTheAccess},
    {cudaErrorIllegalInstruction, Nature::kSticky, kFindTheAccess},
    {cudaErrorMisalignedAddress, Nature::kSticky, kFindTheAccess},
    {cudaErrorInvalidAddressSpace, Nature::kSticky, kFindTheAccess},
    {cudaErrorInvalidPc, Nature::kSticky, kFindTheAccess},
    {cudaErrorLaunchFailure, Nature::kSticky, kFindTheAccess},
});

KnownStatus Lookup(const CallStatus& status) {
  const auto* known = std::ranges::find(kKnownStatuses, status.code, &KnownStatus::code);
  if (known != kKnownStatuses.end()) return *known;
  return {status.code, Nature::kMistake,
          "check this call's arguments, and test the status of every CUDA call."};
}

}  // namespace

bool IsRoutine(const CallStatus& status) { return Lookup(status).nature == Nature::kRoutine; }
bool IsSticky(const CallStatus& status) { return Lookup(status).nature == Nature::kSticky; }

Finding ExplainStatus(const CallSite& call, const CallStatus& status, StackId last_launch) {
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

Finding ExplainUseAfterFork(const CallSite& call) {
  Finding finding = CallFinding(Check::kApiError, call,
                                absl::StrFormat("%s is called in a forked child", call.name));
  finding.details = {"The parent had used CUDA before the fork, so every call in the child fails."};
  finding.hint = "fork before the first CUDA call, or exec a new program in the child.";
  return finding;
}

Finding ExplainDeadHandle(const CallSite& call, const DestroyedHandle& handle) {
  Finding finding = CallFinding(Check::kApiError, call,
                                absl::StrFormat("%s is given %s %s that was destroyed", call.name,
                                                handle.noun == "event" ? "an" : "a", handle.noun));
  finding.details = {
      "It fails with cudaErrorInvalidResourceHandle here. Unchecked, it may also crash."};
  finding.hint = absl::StrFormat(
      "destroy the %s once, after its last use. If a destructor does that, check that its owner is "
      "not copied.",
      handle.noun);
  finding.traces.push_back({Role::kFreed, handle.destroyed});
  finding.traces.push_back({Role::kAllocated, handle.created});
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

Finding ExplainUnfreedGraphMemory(const CallSite& launch, const Allocation& allocation) {
  Finding finding = CallFinding(Check::kApiError, launch,
                                "a graph is launched again before its memory was freed");
  finding.details = {absl::StrFormat("Its last launch left %s, so this one fails.",
                                     WithArticle(Noun(allocation)))};
  finding.hint =
      "free it with cudaFreeAsync, inside the graph or between launches, or instantiate the graph "
      "with cudaGraphInstantiateFlagAutoFreeOnLaunch.";
  AddLifeOf(allocation, finding);
  return finding;
}

void BlameFailedAllocation(const FailedAllocation& failed, Finding& finding) {
  finding.check = Check::kApiError;
  finding.message = absl::StrFormat("the result of a failed %s is used", failed.call.name);
  finding.details.push_back(absl::StrFormat(
      "The request for %s failed with cudaErrorMemoryAllocation.", Counted(failed.size, "byte")));
  finding.hint =
      static_cast<int64_t>(failed.size) < 0
          ? "the size is negative or has overflowed: compute it in size_t, and test the "
            "allocation's status."
          : "test the status of the allocation, also where a wrapper makes it, and ask for less.";
  finding.traces.push_back({Role::kAllocated, failed.call.stack});
}

}  // namespace cudacheck
