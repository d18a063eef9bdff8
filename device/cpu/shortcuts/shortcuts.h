// Stands between the executor and the work that takes time. It skips repeats (skip_repeats), and
// cuts long work short (quick). All work that writes device memory must pass through here.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "device/cpu/libraries/located_operand.h"
#include "device/cpu/shortcuts/contents.h"
#include "device/cpu/shortcuts/quick_budget.h"
#include "device/cpu/shortcuts/repeats.h"
#include "device/cpu/shortcuts/uncomputed.h"
#include "device/device.h"
#include "engine/engine.h"
#include "operations/operation.h"

namespace cudacheck::cpu::cudart {

// The caller holds the runtime's lock.
class Shortcuts {
 public:
  Shortcuts(const DeviceContext& context, engine::DeviceMemory& memory, engine::Engine& engine);

  engine::RunResult Run(engine::Kernel& kernel, const LaunchKernel& launch);
  engine::RunResult Resume(const Launch& launch, std::unique_ptr<engine::ParkedKernel> kernel);
  // `run` marks the results as written, and computes them if its argument says so.
  void Run(const Routine& routine, std::span<const LocatedOperand> used, const CallSite& call,
           int device, absl::FunctionRef<void(bool computes)> run);
  // A routine could not reach an operand, perhaps through a table that was not computed.
  void OnFailedRoutine();
  // For a copy, or a fill, which has no source.
  void OnTransfer(const Region& destination, const Region* source);
  // A texture was destroyed or a card was reset, so no later launch repeats one up to this one.
  void ForgetLaunchesUpTo(uint64_t id);

  // Async-signal-safe, and needs no lock.
  ShortcutTotals Totals() const;

 private:
  using Influence = Uncomputed::Influence;

  void MakeKey(const engine::WorkReach& reach, const LaunchKernel& launch);
  engine::RunResult Replay(const Aftermath& aftermath, const Launch& launch);
  QuickBudget::Identity IdentityOf(const Launch& launch, const engine::WorkReach& reach);
  engine::RunResult RunWithinBudget(engine::Kernel& kernel, const Launch& launch,
                                    const LaunchKernel& call, const engine::WorkReach& reach);
  // Counts what was left out, and follows where that leads.
  void AfterLaunch(const engine::WorkReach& reach, const Launch& launch,
                   const engine::RunResult& result, Influence influence);
  void AnnounceQuick(const std::string& what, StackId stack);

  const bool skips_repeats_, is_quick_;
  engine::DeviceMemory& memory_;
  engine::Engine& engine_;
  DeviceObserver& observer_;
  GapSink& sink_;

  Contents contents_{memory_};
  Repeats repeats_{memory_, contents_};
  QuickBudget budget_;
  Uncomputed uncomputed_{contents_, observer_};
  std::string key_;  // of the present launch
  uint64_t last_forgotten_launch_ = 0;
  bool has_announced_quick_ = false;

  std::atomic<uint64_t> skipped_launches_ = 0, skipped_routines_ = 0;
  std::atomic<uint64_t> sampled_launches_ = 0, blocks_ = 0, blocks_run_ = 0;
  std::atomic<uint64_t> uncomputed_routines_ = 0;
};

}  // namespace cudacheck::cpu::cudart
