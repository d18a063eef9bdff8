// Events in, findings out: keeps the shadow map current and runs the checks in order of cause.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "analyzer/advisor.h"
#include "analyzer/aftermath.h"
#include "analyzer/checks/direction_checks.h"
#include "analyzer/checks/leak_checks.h"
#include "analyzer/checks/transfer.h"
#include "analyzer/host_events.h"
#include "analyzer/shadow_map.h"
#include "analyzer/surroundings.h"
#include "operations/device_events.h"

namespace cudacheck {

struct AnalyzerSettings {
  bool detect_leaks = true;
  bool detect_uninitialized = true;
  bool advice = false;
  bool timeline = false;
};

// A copy or set that has been judged, to be handed back if the call succeeds.
struct Transfer {
  Verdict verdict;
  Side destination, source;
};

// Thread-safe. It holds no lock while it calls the sink or the surroundings.
class Analyzer final : public DeviceObserver {
 public:
  Analyzer(const AnalyzerSettings& settings, Surroundings& surroundings, FindingSink& sink);

  // The life of memory (analyzer.cpp).
  void OnStandIn(const StandIn& stand_in) { map_.AddStandIn(stand_in); }
  void OnStandInGone(Address begin) { map_.EraseStandIn(begin); }
  void OnAllocation(const AllocationEvent& event);
  void OnFailedAllocation(const AllocationEvent& event, const FailedStatus& status);
  // Counts a proper free as done at once, before another thread can be given the address.
  Verdict BeforeFree(const FreeEvent& free);
  // The runtime failed a free that was counted as done.
  void OnRefusedFree(const FreeEvent& free, const FailedStatus& status);
  // Says whether it was a proper one.
  bool OnPoolFree(const FreeEvent& free);
  // The memory is no longer the checker's to follow.
  void Forget(Address base) { map_.Erase(base); }
  void ForgetDriverMemory();
  void OnDevicePointerTaken(Address host);
  void OnReset(const CallSite& call, int device);
  void OnExit(int program_status);
  // What the C library's free must not be given. Safe inside the analyzer's own allocations.
  std::optional<Allocation> FindForLibc(Address pointer) const;

  bool Knows(Address pointer) const { return map_.Find(pointer).has_value(); }

  // Failures and faults of the host (analyzer.cpp).
  void OnFailure(const CallSite& call, const FailedStatus& status, bool explained);
  void OnBadSymbol(const CallSite& call, Address symbol);
  // Says whether the fault was a misuse of CUDA, and has been reported.
  bool OnHostFault(const HostFault& fault, absl::FunctionRef<StackId()> stack);
  void OnUnsyncedAccess(const UnsyncedAccess& access, StackId stack);

  // Copies and sets (analyzer_transfers.cpp).
  Transfer BeforeCopy(const CopyEvent& copy);
  void AfterCopy(const CopyEvent& copy, const Transfer& transfer);
  Transfer BeforeSet(const SetEvent& set);
  void AfterSet(const SetEvent& set, const Transfer& transfer);
  // Something that the analyzer cannot follow may have written any allocation.
  void OnUnseenWrite();
  // From now on that can happen at any time.
  void OnUnseenWriter() { has_unseen_writer_ = true; }

  // Kernels (analyzer_kernels.cpp).
  void BeforeLaunch(const LaunchEvent& event);
  // Says whether the configuration explains the failure.
  bool OnFailedLaunch(const Launch& launch, const LaunchLimits& limits);
  void OnKernelFault(const KernelFault& fault) override;
  void OnVariable(std::string_view name, MemoryKind kind, Range range, Address stand_in,
                  int device) override;
  void OnHeapAllocation(const KernelSite& site, Range range) override;
  void OnHeapFree(const HeapFree& free) override;
  void OnAddressReleased(Address base) override { map_.Release(base); }

 private:
  using Damage = Aftermath::Damage;

  void Record(std::string_view what, std::string_view label, uint64_t bytes, uint64_t id,
              StackId stack);
  void CheckBytesBehind(const Allocation& allocation);
  bool TryFree(const FreeEvent& free);
  std::optional<Finding> ExplainFree(const FreeEvent& free);
  // Reports a finding about `place`, unless it follows from an earlier one.
  void ReportAbout(const Place& place, Finding finding);
  void ExcuseUnwritten(const Place& place);

  Side Locate(const Operand& operand, bool is_destination, bool named_device, bool named_host);
  bool CheckPointers(const CallSite& call, std::span<Side* const> sides, const Shape& shape,
                     bool both_contradict, Verdict& verdict);
  bool CheckExtent(const CallSite& call, Side& side, const Shape& shape, uint64_t other_pitch,
                   Verdict& verdict);
  DeviceContents ContentsOf(const Side& side, const Shape& shape);
  void CheckDownloaded(const CopyEvent& copy, const Side& source);
  void Advise(const CopyEvent& copy, const Transfer& transfer, CopyKind direction);
  bool MayBeWrittenUnseen(const History& history) const;

  void Report(const BadAccess& access);
  void Report(const UndefinedUse& use);
  void Report(const DataRace& race);
  void Report(const BarrierDivergence& divergence);
  void Report(const KernelAbort& abort);
  void Report(const BadChildLaunch& launch);
  void Report(const DivisionByZero& division);

  const AnalyzerSettings settings_;
  Surroundings& surroundings_;
  FindingSink& sink_;
  ShadowMap map_;
  Locator locator_{map_, surroundings_, Locator::Device::kMayBeAsked};
  Locator fault_locator_{map_, surroundings_, Locator::Device::kBusy};
  Aftermath aftermath_;
  std::unique_ptr<Advisor> advisor_;  // null unless advice is asked for

  std::atomic<uint64_t> unseen_writes_ = 0;
  std::atomic<bool> has_unseen_writer_ = false, has_pool_blocks_ = false;
  std::atomic<StackId> last_launch_ = StackId::kNone;
  LeakTally leaks_;  // under the shadow map's lock
};

}  // namespace cudacheck
