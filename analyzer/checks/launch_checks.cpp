#include "analyzer/checks/launch_checks.h"

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

struct Problem {
  std::string detail, hint;
};

Problem SharedMemoryProblem(const Launch& launch, const LaunchLimits& limits) {
  const bool can_opt_in =
      launch.dynamic_shared_bytes <= limits.opt_in_shared_bytes - limits.static_shared_bytes;
  return {
      absl::StrFormat("It asks for %d bytes of dynamic shared memory; this kernel's limit is %d.",
                      launch.dynamic_shared_bytes, limits.dynamic_shared_bytes),
      can_opt_in ? "use less, or raise the limit first with cudaFuncSetAttribute(kernel, "
                   "cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)."
                 : absl::StrFormat("the size is for one block, and no block can have more than %d "
                                   "bytes: work in smaller tiles.",
                                   limits.opt_in_shared_bytes)};
}

Problem LargeClusterProblem(Dim3 cluster, const FixedShape& shape) {
  FixedShape opted_in = shape;
  opted_in.allows_large_clusters = true;
  return {absl::StrFormat("A cluster has %d blocks; this kernel's limit is %d.", cluster.Volume(),
                          shape.MostClusterBlocks()),
          cluster.Volume() <= opted_in.MostClusterBlocks()
              ? "use smaller clusters, or allow large ones first with cudaFuncSetAttribute(kernel, "
                "cudaFuncAttributeNonPortableClusterSizeAllowed, 1)."
              : "use smaller clusters."};
}

std::optional<Problem> ProblemOf(const Launch& launch, const LaunchLimits& limits) {
  constexpr uint64_t kWarpSize = 32;
  const uint64_t threads = launch.block.Volume(), blocks = launch.grid.Volume();
  const Dim3 cluster = limits.shape.Apply(launch).ClusterSize();
  switch (FirstBrokenLimit(launch, limits)) {
    case BrokenLimit::kNone:
      break;
    case BrokenLimit::kEmptyGrid:
      return Problem{"The grid has no blocks.",
                     "round the number of blocks up, (n + threads - 1) / threads, and skip the "
                     "launch when n is 0."};
    case BrokenLimit::kEmptyBlock:
      return Problem{"The block has no threads.",
                     "give each dimension of the block at least 1, and skip the launch when there "
                     "is no work."};
    case BrokenLimit::kDeviceThreads:
      return Problem{absl::StrFormat("A block has %d threads; the limit is %d.", threads,
                                     limits.device_threads_per_block),
                     blocks <= limits.device_threads_per_block && blocks % kWarpSize == 0
                         ? "the order is <<<blocks, threads>>>: the two may be swapped."
                         : "use smaller blocks, such as 256 threads, and more of them."};
    case BrokenLimit::kBlockShape:
      return Problem{absl::StrFormat("The block may be at most %s.", ToString(limits.block)),
                     "put the long dimension in x."};
    case BrokenLimit::kGridShape:
      return Problem{absl::StrFormat("The grid may be at most %s.", ToString(limits.grid)),
                     "put the long dimension in x, and check that the size is not negative."};
    case BrokenLimit::kKernelThreads:
      return Problem{
          absl::StrFormat(
              "A block has %d threads; this kernel's registers or __launch_bounds__ allow %d.",
              threads, limits.kernel_threads_per_block),
          "use smaller blocks, and more of them."};
    case BrokenLimit::kSharedMemory:
      return SharedMemoryProblem(launch, limits);
    case BrokenLimit::kFixedBlock:
      return Problem{absl::StrFormat("The kernel's __block_size__ fixes its block at %s.",
                                     ToString(limits.shape.block.value_or(Dim3()))),
                     "give 1 in place of the block, as in <<<blocks, 1>>>."};
    case BrokenLimit::kFixedCluster:
      return Problem{
          absl::StrFormat("It asks for clusters of %s, but the kernel fixes them at %s.",
                          ToString(cluster), ToString(limits.shape.cluster.value_or(Dim3()))),
          "give the size in one place: in __cluster_dims__ or in the launch's attribute."};
    case BrokenLimit::kNoCluster:
      return Problem{
          "The kernel's __cluster_dims__ leaves the size of a cluster to the launch, which gives "
          "none.",
          "launch it with cudaLaunchKernelEx and cudaLaunchAttributeClusterDimension."};
    case BrokenLimit::kEmptyCluster:
      return Problem{absl::StrFormat("A cluster of %s has no blocks.", ToString(cluster)),
                     "set all three of clusterDim.x, y and z, each to at least 1."};
    case BrokenLimit::kLargeCluster:
      return LargeClusterProblem(cluster, limits.shape);
    case BrokenLimit::kPartialCluster:
      return Problem{absl::StrFormat("The grid is no multiple of the kernel's cluster size, %s.",
                                     ToString(cluster)),
                     "round the grid up to whole clusters, and let the spare blocks do nothing."};
  }
  return std::nullopt;
}

Finding ExplainPendingLimit(const BadChildLaunch& launch, uint64_t limit) {
  Finding finding =
      KernelFinding(Check::kInvalidLaunch, launch.site,
                    absl::StrFormat("the launch %s exceeds the limit of %d pending launches",
                                    DescribeLaunch(launch.child), limit));
  finding.details.push_back(
      "It fails with cudaErrorLaunchPendingCountExceeded. A GPU may finish earlier children in "
      "time to make room, but does not promise to.");
  finding.hint =
      "launch fewer and larger grids, or raise the limit with "
      "cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, count).";
  return finding;
}

}  // namespace

std::optional<Finding> CheckLaunch(const Launch& launch, const LaunchLimits& limits) {
  const std::optional<Problem> problem = ProblemOf(launch, limits);
  if (!problem) return std::nullopt;
  return Finding{.check = Check::kInvalidLaunch,
                 .message = absl::StrFormat("the launch %s cannot start", DescribeLaunch(launch)),
                 .details = {problem->detail, "The kernel does not run."},
                 .hint = problem->hint,
                 .traces = {{Role::kHere, launch.stack}}};
}

Finding Judge(const BadChildLaunch& fault) {
  if (fault.pending_limit) return ExplainPendingLimit(fault, *fault.pending_limit);
  Finding finding =
      KernelFinding(Check::kInvalidLaunch, fault.site,
                    absl::StrFormat("the launch %s cannot start", DescribeLaunch(fault.child)));
  finding.hint = "check the sizes of the grid, the block and the shared memory.";
  if (const std::optional<Finding> why = CheckLaunch(fault.child, {})) {
    finding.details.insert(finding.details.begin(), why->details.front());
    finding.hint = why->hint;
  }
  return finding;
}

}  // namespace cudacheck
