// The slow side of the checks: each access is judged by itself, and a bad one is left out.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/gpu/instrument/code.h"
#include "device/gpu/instrument/comparison.h"
#include "device/gpu/instrument/function_entry.h"
#include "device/gpu/instrument/prepared_limits.h"

namespace cudacheck::gpu {

// An access that fails its own comparison is normally given to kExamineRoutine. But a call in the
// middle of a kernel, even one that is never made, takes some twenty registers from it. So a kernel
// without other calls defers: each thread keeps its first fault in local memory, and the routine is
// called only as the thread ends. That way cannot look an address up; see CanDefer. Within a run of
// steps the fault is held in registers, since a branch or a store at each access would make the
// assembler several times slower. The checks that compile fast hold it there until the thread ends.
class ExactCheck {
 public:
  // The most sites and roots that a kept fault can name.
  static constexpr size_t kMostDeferredSites = 1 << 16, kMostDeferredRoots = 85;

  ExactCheck(FunctionEntry& entry, const InstrumentedModule& module, Emitter& emitter);

  // Every way into a run of steps must pass this.
  void StartRun();
  // Adds a run. A load that is left out gives 0. If it defers, a thread that keeps faulting in
  // them goes to the label `escape`, which is empty outside loops.
  void Add(std::span<const Step> steps, const std::string& escape);

  // The label at which a thread reports its fault, and ends.
  const std::string& report() const { return report_; }
  // Adds what deferring needs at the function's start and at its ends.
  Code Finish(Code code);

 private:
  // A root whose bounds a kept fault does not store, since they can be had again at the end.
  struct KeptRoot {
    size_t root = 0;
    uint32_t bits = 64;      // of the distance
    bool is_biased = false;  // see PreparedLimits::Verdict

    bool operator==(const KeptRoot&) const = default;
  };

  // The registers for the first fault of a run. While it has none, they follow each access.
  struct HeldFault {
    std::string is_none, site, distance, narrow_distance;
  };

  bool defers() const { return !clean_.empty(); }
  bool holds_to_end() const { return !faulty_rounds_.empty(); }
  // These return a predicate that is true if the access is to be left out.
  std::string AddAccess(const Step& step);
  std::string Judge(const AccessCheck& check, const ptx::Guard& guard);
  std::string Examine(const std::string& address, const Bounds& bounds, const ptx::Operand& site);

  std::string AddressOf(const AccessCheck& check);
  AccessCheck RoundOutwards(AccessCheck check);
  void Hold(const AccessCheck& check, const Position& position, bool is_biased,
            const std::string& bad);
  void AddUnless(ptx::Instruction access, const std::string& bad);
  void HoldNothing();
  void KeepHeldFault(const ptx::Guard& guard);
  void EndRun(const std::string& escape);
  void ReportKeptFault();

  FunctionEntry& entry_;
  Emitter& emitter_;
  std::string clean_;  // the predicate that says that no fault is kept; empty unless it defers
  HeldFault held_;
  std::string faulty_rounds_;  // a register; empty unless the fault is held to the end
  std::optional<PreparedLimits> prepared_;
  std::string report_;
  std::vector<KeptRoot> kept_roots_;
};

}  // namespace cudacheck::gpu
