#include "analyzer/checks/device_checks.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "analyzer/checks/transfer.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

// In these texts $0 is the kernel's device, and $1 the memory's.

const char* WhyItIsThere(const Allocation& allocation) {
  if (allocation.is_variable())
    return "Each GPU has its own copy of a variable, and GPU $0 has no peer access to GPU $1.";
  if (allocation.owner == Owner::kPool)
    return "It comes from a memory pool of GPU $1, which has not been opened to GPU $0.";
  if (allocation.owner == Owner::kGraph)
    return "A graph allocates it on GPU $1, and gives GPU $0 no access.";
  return "GPU $1 was current when it was allocated, and GPU $0 has no peer access to GPU $1.";
}

const char* HowToReachIt(const Allocation& allocation) {
  if (allocation.is_variable()) {
    return "call cudaSetDevice($0) before cudaGetSymbolAddress, to get GPU $0's copy. To share GPU "
           "$1's, call cudaDeviceEnablePeerAccess($1, 0) while GPU $0 is current.";
  }
  if (allocation.owner == Owner::kPool) {
    return "allocate it in a stream and from a pool of GPU $0, or grant GPU $0 access to the pool "
           "with cudaMemPoolSetAccess; cudaDeviceEnablePeerAccess does not cover pools. Or copy "
           "the data over with cudaMemcpyPeer.";
  }
  if (allocation.owner == Owner::kGraph) {
    return "allocate it on GPU $0, or list GPU $0 in the allocation node's accessDescs. For a "
           "captured cudaMallocAsync, call cudaMemPoolSetAccess on its pool first.";
  }
  return "call cudaSetDevice($0) before the allocation, or cudaSetDevice($1) before the launch if "
         "all its data is there. If both GPUs need the data, call cudaDeviceEnablePeerAccess($1, "
         "0) while GPU $0 is current, or copy it over with cudaMemcpyPeer.";
}

}  // namespace

bool LiesOnAnotherDevice(const Allocation& allocation, int device) {
  return allocation.device != device && !allocation.HostCanReach() && !allocation.released;
}

Finding ExplainOtherDevicesMemory(const BadAccess& access, const Allocation& allocation) {
  const int here = access.site.launch.device, there = allocation.device;
  Finding finding = KernelFinding(
      Check::kWrongDevice, access.site,
      absl::StrFormat("a kernel on GPU %d %s memory of GPU %d", here, Verb(access.kind), there));
  // The kernel's code is right. What is wrong is where it was launched.
  std::swap(finding.traces[0], finding.traces[1]);
  // Noun names every device but the first.
  const std::string what = WithArticle(Noun(allocation)) + (there == 0 ? " on GPU 0" : "");
  finding.details.insert(finding.details.begin(),
                         {absl::StrFormat("%s points to %s.", PointerPhrase(access.origin), what),
                          absl::Substitute(WhyItIsThere(allocation), here, there)});
  finding.hint = absl::Substitute(HowToReachIt(allocation), here, there);
  if (allocation.allocated != StackId::kNone)
    finding.traces.push_back({Role::kAllocated, allocation.allocated});
  return finding;
}

Finding ExplainOtherDevicesStream(const Operation& operation, const Launch& launch,
                                  const order::LaneName& stream) {
  const int here = operation.device, there = stream.device;
  Finding finding = CallFinding(
      Check::kWrongDevice, operation.call,
      absl::StrFormat("a kernel is launched on GPU %d into a stream of GPU %d", here, there));
  finding.details = {
      "A stream belongs to the GPU that was current when it was created.",
      absl::StrFormat("%s does not run: it fails with cudaErrorInvalidResourceHandle.",
                      DescribeLaunch(launch))};
  finding.hint = absl::StrFormat(
      "call cudaSetDevice(%d) before the launch, or use a stream that was created after "
      "cudaSetDevice(%d).",
      there, here);
  finding.traces.push_back({Role::kStream, stream.created});
  return finding;
}

void AddDeviceHints(const CallSite& call, const CallStatus& status, const DeviceFacts& device,
                    Finding& finding) {
  if (status.code == cudaErrorInvalidDevice) {
    const int count = device.DeviceCount();
    finding.details.push_back(absl::StrFormat("The program sees %s.", Counted(count, "GPU")));
    absl::StrAppend(&finding.hint, " To emulate more GPUs, run with ",
                    device.IsReal() ? "device=cpu and " : "", "devices=N.");
  } else if (status.code == cudaErrorInvalidResourceHandle && device.DeviceCount() > 1 &&
             (call.name.starts_with("cudaEventRecord") ||
              call.name.starts_with("cudaEventElapsedTime"))) {
    finding.hint =
        "an event belongs to the GPU that was current when it was created: record it only in that "
        "GPU's streams, and time it only against that GPU's events. Also " +
        finding.hint;
  }
}

void AddDeviceHints(const Launch& launch, const LaunchLimits& limits, int device,
                    Finding& finding) {
  if (FirstBrokenLimit(launch, limits) != BrokenLimit::kSharedMemory ||
      limits.static_shared_bytes + launch.dynamic_shared_bytes > limits.opt_in_shared_bytes) {
    return;
  }
  absl::StrAppendFormat(&finding.hint,
                        " Each GPU has its own attributes, so do that while GPU %d is current.",
                        device);
}

}  // namespace cudacheck
