#include "analyzer/checks/kernel_flow_checks.h"

#include <bit>

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

std::string_view NameOfCall(BarrierDivergence::Instruction instruction) {
  switch (instruction) {
    case BarrierDivergence::Instruction::kSync:
      return "__syncwarp";
    case BarrierDivergence::Instruction::kShuffle:
      return "a shuffle";
    case BarrierDivergence::Instruction::kVote:
      return "a warp-wide vote";
    case BarrierDivergence::Instruction::kMatch:
      return "a warp-wide match";
    case BarrierDivergence::Instruction::kReduction:
      return "a warp-wide reduction";
  }
  return "a warp-wide function";
}

// What the copying thread has to call.
std::string WaitFor(const UnfinishedCopy& copy, AccessKind copy_access) {
  const bool commits = copy.lacks == UnfinishedCopy::Lacks::kCommit;
  if (copy.is_bulk) {
    return absl::StrFormat("%scp.async.bulk.wait_group%s %d",
                           commits ? "cp.async.bulk.commit_group and " : "",
                           copy_access == AccessKind::kRead ? ".read" : "", copy.later_groups);
  }
  return absl::StrFormat("%s__pipeline_wait_prior(%d)", commits ? "__pipeline_commit() and " : "",
                         copy.later_groups);
}

// Rewords the finding for a race whose other access is an asynchronous copy.
void ExplainUnfinishedCopy(const DataRace& race, const UnfinishedCopy& copy, std::string_view where,
                           Finding& finding) {
  const bool own = race.site.thread == race.other.thread;
  finding.message =
      absl::StrFormat("a thread %s %s memory before an asynchronous copy %s it has finished",
                      Verb(race.access), race.space == Space::kShared ? "shared" : "global",
                      race.other_access == AccessKind::kRead ? "from" : "into");
  finding.details.back() =
      absl::StrFormat("It %s %s. The copy was started by %s.", Verb(race.access), where,
                      own ? "the same thread" : DescribeThread(race.other));
  if (copy.lacks == UnfinishedCopy::Lacks::kMbarrier) {
    finding.details.emplace_back(
        "The copy reports to a barrier, but nothing has made this thread wait for the phase in "
        "which it does.");
    finding.hint =
        "first wait on the barrier or pipeline that the copy was given, with arrive_and_wait(), "
        "consumer_wait() or a loop around mbarrier.try_wait. Each round of copies needs a wait of "
        "its own; __syncthreads() does not wait for copies.";
    return;
  }
  if (copy.lacks == UnfinishedCopy::Lacks::kBarrier) {
    finding.details.emplace_back(
        "That thread waits for the copy, but no barrier lies between its wait and this access.");
    finding.hint =
        "a wait covers only the copies of the thread that calls it: put __syncthreads() after the "
        "wait and before this access.";
    return;
  }
  if (copy.lacks == UnfinishedCopy::Lacks::kCommit) {
    finding.details.emplace_back("It has not been committed, and a wait covers only what has.");
  } else if (copy.later_groups == 0) {
    finding.details.emplace_back(
        "It is in that thread's newest group, which no wait has covered so far.");
  } else {
    finding.details.push_back(absl::StrFormat(
        "That thread has committed %s since, so a wait that leaves more than %d pending does not "
        "cover it.",
        Counted(copy.later_groups, "newer group"), copy.later_groups));
  }
  finding.hint = absl::StrFormat(
      "before this access, call %s in the thread that copies, and after that __syncthreads() if "
      "other threads use the memory.",
      WaitFor(copy, race.other_access));
  if (!copy.is_bulk) {
    finding.hint += absl::StrFormat(
        " With cuda::pipeline the wait is %sconsumer_wait(), and with cooperative groups "
        "wait(group).",
        copy.lacks == UnfinishedCopy::Lacks::kCommit ? "producer_commit() and " : "");
  }
  if (copy.later_groups != 0) {
    finding.hint +=
        " A wait counts groups, so commit in every round, even one with nothing to copy.";
  }
}

}  // namespace

Finding Judge(const DataRace& race, const std::optional<Allocation>& allocation) {
  using enum DataRace::Kind;
  const bool shared = race.space == Space::kShared;
  const bool in_cluster = shared && race.site.block != race.other.block;
  Finding finding = KernelFinding(
      Check::kDataRace, race.site,
      race.kind == kLostUpdate
          ? std::string("threads update the same memory at once, so updates are lost")
          : absl::StrFormat("threads race on %s memory", shared ? "shared" : "global"));
  std::string where = "the same place";
  if (race.object) {
    where = absl::StrFormat("byte %d of %s", race.address - race.object->range.begin,
                            WithArticle(Noun(*race.object, race.space)));
  } else if (allocation) {
    where = absl::StrFormat("byte %d of %s", race.address - allocation->range.begin,
                            WithArticle(Noun(*allocation)));
  }
  const bool other_known = race.other.stack != StackId::kNone;
  finding.details.push_back(absl::StrFormat(
      "It %s %s, which %s %s, with nothing to put the two in order.", Verb(race.access), where,
      other_known ? DescribeThread(race.other) : "another thread", Verb(race.other_access)));
  if (other_known)
    finding.traces.insert(finding.traces.begin() + 1, {Role::kOtherAccess, race.other.stack});
  if (allocation && !race.object) AddLifeOf(*allocation, finding);

  if (race.kind != kLostUpdate && (race.kind != kUnordered || !shared))
    finding.severity = Severity::kWarning;
  if (race.copy) {
    ExplainUnfinishedCopy(race, *race.copy, where, finding);
  } else if (race.kind == kWarpSynchronous) {
    finding.hint =
        "since Volta the threads of a warp need not run in step, volatile or not: put "
        "__syncwarp() between the accesses, or use __shfl_down_sync.";
  } else if (race.kind == kHandOver) {
    finding.hint = absl::StrFormat(
        "a flag or lock orders other accesses only with fences: call %s before setting "
        "or releasing it, and again after waiting for it. Both threads must use the same flag, and "
        "access it "
        "as volatile or with atomics.",
        shared && !in_cluster ? "__threadfence_block()" : "__threadfence()");
  } else if (race.kind == kNarrowScope) {
    finding.hint =
        "an atomic of block scope is atomic only within its block: leave the _block out of its "
        "name, or use cuda::thread_scope_device.";
  } else if (race.kind == kClusterScope) {
    finding.hint =
        "an atomic of cluster scope is atomic only within its cluster: use the scope of the "
        "device.";
  } else if (race.kind == kLostUpdate) {
    finding.hint = "use an atomic, such as atomicAdd, or give each thread a place of its own.";
  } else if (in_cluster) {
    finding.hint =
        "put cluster.sync() between the two accesses: __syncthreads() orders only the threads of "
        "one block.";
  } else if (shared) {
    finding.lacks_barrier = true;
    finding.hint =
        "put __syncthreads() between the two accesses. To update in place, read into a "
        "variable, synchronise, then write.";
  } else {
    finding.hint =
        "write to a second buffer, or split the kernel in two: __syncthreads() orders only the "
        "threads of one block. A counter or flag orders blocks only after __threadfence().";
  }
  return finding;
}

Finding Judge(const BarrierDivergence& divergence) {
  const KernelSite& site = divergence.site;
  Finding finding =
      KernelFinding(Check::kBarrierDivergence, site, "only part of a block reaches this barrier");
  finding.details.push_back(absl::StrFormat("Meanwhile %s of that block wait at another barrier.",
                                            Counted(divergence.other_threads, "thread")));
  finding.hint =
      "every thread of a block must reach the same __syncthreads(): move it out of the "
      "branch, and give all threads the same number of loop turns.";
  if (divergence.kind == BarrierDivergence::Kind::kMaskOmitsCaller) {
    finding.message = absl::StrFormat("a thread calls %s with a mask that leaves it out",
                                      NameOfCall(divergence.instruction));
    finding.details.back() =
        absl::StrFormat("It is lane %d of its warp, and that bit is not set in its mask 0x%08x.",
                        divergence.lane, divergence.mask);
    finding.hint =
        "the mask must name exactly the lanes that make the call. Pass 0xffffffff if the whole "
        "warp does, or let the lanes outside the mask skip the call.";
  } else if (divergence.kind == BarrierDivergence::Kind::kPartialWarp) {
    finding.message = "only part of a warp reaches this matrix operation";
    finding.details.back() = absl::StrFormat(
        "A fragment is spread over all 32 lanes, but only %d take part (mask 0x%08x).",
        std::popcount(divergence.mask), divergence.mask);
    finding.hint =
        "let whole warps call it: make the block a multiple of 32 threads, and guard the call by "
        "the warp's number, threadIdx.x / 32, not by the thread's.";
  } else if (divergence.kind == BarrierDivergence::Kind::kAfterReturn) {
    finding.severity = Severity::kWarning;
    finding.details.back() = absl::StrFormat(
        "By then %s of that block have returned. GPUs since Volta do not wait for those.",
        Counted(divergence.other_threads, "thread"));
  } else if (divergence.kind == BarrierDivergence::Kind::kStrayShuffle) {
    // The lanes that were missed wait nowhere. Most GPUs give 0 for them, and programs count on it.
    finding.severity = Severity::kWarning;
    finding.message = "a shuffle involves a lane that does not take part, and the result is used";
    finding.details = {absl::StrFormat(
        "The mask names a lane that has returned, does not exist or gives another mask, so the "
        "result is undefined. In %s, %s goes on to use it.",
        DescribeLaunch(site.launch), DescribeThread(site))};
    finding.hint =
        "let the whole warp shuffle, with the mask 0xffffffff and a neutral value such as 0 in "
        "the threads past the end of the data.";
  }
  if (divergence.other != StackId::kNone) {
    finding.traces.insert(finding.traces.begin() + 1, {Role::kOtherAccess, divergence.other});
  }
  return finding;
}

Finding Judge(const KernelAbort& abort) {
  Finding finding =
      KernelFinding(Check::kKernelAbort, abort.site, "a kernel stops itself with a trap");
  finding.hint = "see which condition leads here. Every later CUDA call fails.";
  if (abort.kind == KernelAbort::Kind::kAssert) {
    finding.message = "an assert fails in a kernel";
    // A GPU's record lacks the text, which the driver prints.
    if (!abort.text.empty())
      finding.details.insert(finding.details.begin(),
                             absl::StrFormat("The condition is: %s", abort.text));
  } else if (abort.kind == KernelAbort::Kind::kConstantWrite) {
    finding.message = "a kernel writes to __constant__ memory";
    finding.details.insert(
        finding.details.begin(),
        absl::StrFormat("The pointer leads to '%s', which kernels may only read.",
                        Demangle(abort.text)));
    finding.hint = "declare the variable __device__, or set it with cudaMemcpyToSymbol.";
  } else if (abort.kind == KernelAbort::Kind::kReadOnlyWrite) {
    finding.message = "a kernel writes to host memory that is registered read-only";
    finding.hint = "leave cudaHostRegisterReadOnly out of the flags of cudaHostRegister.";
  } else if (abort.kind == KernelAbort::Kind::kStackOverflow) {
    finding.message = "a kernel overflows its stack";
    finding.hint =
        "end the recursion sooner, or raise the limit with cudaDeviceSetLimit(cudaLimitStackSize, "
        "bytes).";
  } else if (abort.kind == KernelAbort::Kind::kDeadlock ||
             abort.kind == KernelAbort::Kind::kBarrierTooLarge ||
             abort.kind == KernelAbort::Kind::kClusterBarrier) {
    finding.check = Check::kDeadlock;
    finding.message = "a kernel waits for something that cannot happen";
    finding.hint =
        "check that the threads it waits for can get there. Blocks do not all run at once, "
        "so they cannot wait for each other outside a cooperative launch.";
    if (abort.kind == KernelAbort::Kind::kBarrierTooLarge) {
      finding.details.push_back(
          absl::StrFormat("The barrier waits for %s threads, but the block has only %d.",
                          abort.text, abort.site.launch.block.Volume()));
      finding.hint = "give bar.sync the number of threads that take part.";
    } else if (abort.kind == KernelAbort::Kind::kClusterBarrier) {
      finding.details.emplace_back("Some threads of its cluster never arrive at this barrier.");
      finding.hint =
          "every thread of every block of the cluster must call cluster.sync(), or "
          "barrier_arrive() and then barrier_wait(), equally often.";
    }
  }
  return finding;
}

Finding Judge(const AbsentBlock& absent) {
  const auto explain = [&](Check check, std::string_view whose, std::string detail,
                           std::string hint) {
    Finding finding = KernelFinding(
        check, absent.site,
        absl::StrFormat("a thread %s the shared memory of %s", Verb(absent.kind), whose));
    finding.details.push_back(std::move(detail));
    finding.hint = std::move(hint);
    return finding;
  };
  if (absent.cause == AbsentBlock::Cause::kMayHaveEnded) {
    return explain(Check::kDataRace, "a block that may have ended",
                   absl::StrFormat("Nothing makes the cluster's block of rank %d wait for this "
                                   "access, and its shared memory ends with it.",
                                   absent.rank),
                   "end the kernel with cluster.sync() in every block, after the last access to "
                   "another block's memory.");
  }
  if (absent.cause == AbsentBlock::Cause::kOwnBlockOnly) {
    return explain(
        Check::kOutOfBounds, "another block as if it were its own",
        absl::StrFormat("The address lies in the cluster's block of rank %d, which an instruction "
                        "for .shared cannot reach.",
                        absent.rank),
        "write .shared::cluster in the instruction. If no other block is meant, check the index.");
  }
  return explain(Check::kOutOfBounds, "a block that does not exist",
                 absl::StrFormat("The pointer is mapped to rank %d%s, but the cluster has only %s.",
                                 absent.rank, absent.rank_may_be_higher ? " or higher" : "",
                                 Counted(absent.site.launch.ClusterSize().Volume(), "block")),
                 "give map_shared_rank a rank below cluster.num_blocks(), and check that the "
                 "launch has the cluster size that the kernel expects.");
}

Finding Judge(const DivisionByZero& division) {
  Finding finding =
      KernelFinding(Check::kDivisionByZero, division.site, "a kernel divides by zero");
  finding.severity = Severity::kWarning;
  finding.hint =
      "a GPU goes on with infinity, NaN or a meaningless integer: test the divisor, and check "
      "where the count starts.";
  return finding;
}

Gap ExplainBudget(const KernelAbort& abort) {
  return {
      .cause = absl::StrFormat("%s of %s used up its instruction budget",
                               DescribeThread(abort.site), DescribeLaunch(abort.site.launch)),
      .way_out = "if the loop here is endless, fix its condition; else raise instruction_budget.",
      .traces = {{Role::kHere, abort.site.stack}, {Role::kLaunched, abort.site.launch.stack}}};
}

}  // namespace cudacheck
