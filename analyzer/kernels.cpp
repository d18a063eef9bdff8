// The analyzer's handling of launches, and of what devices see in kernels.
#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "analyzer/analyzer.h"
#include "analyzer/checks/device_checks.h"
#include "analyzer/checks/kernel_access_checks.h"
#include "analyzer/checks/kernel_flow_checks.h"
#include "analyzer/checks/launch_checks.h"
#include "analyzer/checks/unwritten_checks.h"
#include "analyzer/wording.h"
#include "base/overloaded.h"

namespace cudacheck {
namespace {

// For a pointer whose place in memory the device has lost, as on a GPU under -G: the one copy that
// filled the launch's arguments, if there is just one.
StackId OnlyUploadFor(StackId launch, ShadowMap& map) {
  StackId upload = StackId::kNone;
  size_t uploads = 0;
  map.VisitAll([&](Allocation&, History& history) {
    if (history.last_launch != launch || history.arrivals.empty()) return;
    uploads += history.arrivals.size();
    upload = history.arrivals.back().stack;
  });
  return uploads == 1 ? upload : StackId::kNone;
}

bool AreWritesKnown(const LaunchKernel& launch) {
  return launch.kernel != nullptr && launch.kernel->info.parameters_known &&
         launch.kernel->info.writes_only_through_arguments;
}

Damage LostWrites(const Launch& launch) {
  return {Damage::Kind::kLostWrites, static_cast<uint64_t>(launch.stack)};
}
Damage Disorder(const Launch& launch) { return {Damage::Kind::kDisorder, launch.id}; }
Damage Divergence(const Launch& launch) { return {Damage::Kind::kDivergence, launch.id}; }

// Of the races on one object, a missing wait for a copy says the most, then a lost update, and one
// that is only a warning the least.
bool IsOutranked(const DataRace& race, std::span<const KernelFault> faults) {
  const auto rank = [](const DataRace& one) {
    return std::tuple(one.copy.has_value(), one.kind == DataRace::Kind::kLostUpdate,
                      one.kind == DataRace::Kind::kUnordered);
  };
  return std::ranges::any_of(faults, [&](const KernelFault& fault) {
    const auto* other = std::get_if<DataRace>(&fault);
    return other != nullptr && other->object_base == race.object_base && rank(*other) > rank(race);
  });
}

}  // namespace

void Analyzer::SuspectShortGrid(const Operation& operation, const LaunchKernel& launch) {
  std::optional<ShortGrid> grid;
  if (!operation.is_node() && !operation.call.from_library && launch.HasAllArguments())
    grid = FindShortGrid(launch);
  if ((!grid && shortfalls_.empty()) || (grid && !CanRun(launch))) return;
  std::vector<Allocation> outputs;
  launch.ForEachPointer([&](const PointerInArgument& pointer) {
    if (pointer.use != PointerUse::kUnknown) return;
    map_.Visit(pointer.value, [&](Allocation& allocation, History& history) {
      // A program that hands out parts, or that an earlier kernel has worked for, may mean it.
      const bool is_follow_up =
          history.changed_on_device && history.last_launch != launch.launch.stack;
      if (pointer.value != allocation.range.begin ||
          (grid && !grid->looks_miscounted && is_follow_up))
        grid.reset();
      outputs.push_back(allocation);
    });
  });
  shortfalls_.OnLaunch(std::move(grid), outputs);
}

bool Analyzer::CanRun(const LaunchKernel& launch) const {
  return FirstBrokenLimit(launch.launch, device_->LimitsOf(launch.kernel)) == BrokenLimit::kNone;
}

void Analyzer::FollowArguments(const Operation& operation, const LaunchKernel& launch,
                               Verdict& verdict) {
  const StackId here = operation.call.stack;
  absl::InlinedVector<Address, 8> pointers;
  launch.ForEachPointer([&](const PointerInArgument& found) { pointers.push_back(found.value); });
  if (pointers.size() > 1) map_.Prefetch(pointers);
  SuspectShortGrid(operation, launch);
  absl::InlinedVector<std::pair<size_t, Allocation>, 1> unwritten_inputs;
  launch.ForEachPointer([&](const PointerInArgument& pointer) {
    const bool may_write = pointer.use == PointerUse::kUnknown;
    uint64_t id = 0;
    bool is_untouched = false;
    std::optional<Allocation> unnamed;
    map_.Visit(pointer.value, [&](Allocation& allocation, History& history) {
      id = allocation.id;
      is_untouched = !MayBeWrittenUnseen(history);
      if (!allocation.has_final_name && !allocation.is_variable()) unnamed = allocation;
      history.last_launch = here;
      history.used_as_device_memory = true;
      history.changed_on_device |= may_write;
      if (allocation.kind != MemoryKind::kDevice || pointer.use == PointerUse::kUnused) return;
      // A pointer to anywhere but the start may have been shifted there from another allocation.
      if (!may_write && pointer.value == allocation.range.begin && allocation.live() &&
          !allocation.library_owned && history.written.empty() && !MayBeWrittenUnseen(history)) {
        unwritten_inputs.emplace_back(pointer.argument, allocation);
      }
    });
    if (unnamed) NameByUse(operation.call, *unnamed);
    if (is_untouched && !shortfalls_.empty() && !operation.is_node()) {
      if (const Range rest = shortfalls_.RestOf(id); rest.size != 0)
        verdict.unwritten.push_back(rest);
    }
    if (advisor_) advisor_->OnUse(id, may_write ? AccessKind::kWrite : AccessKind::kRead);
  });
  // A node's input may be written before its graph runs. A device that sees every access will name
  // the very load.
  if (!unwritten_inputs.empty() && AreWritesKnown(launch) && settings_.detect_uninitialized &&
      !operation.is_node() && !device_->SeesEveryAccess() && CanRun(launch)) {
    for (const auto& [argument, allocation] : unwritten_inputs) {
      // Another argument may lead to the same buffer, and write it.
      bool also_output = false;
      map_.Visit(allocation.range.begin,
                 [&](Allocation&, History& history) { also_output = history.changed_on_device; });
      if (also_output) continue;
      consequences_.Report({ExplainUnwrittenArgument(launch.launch, argument, allocation),
                            {{Damage::Kind::kNotWritten, allocation.id}}});
    }
  }
}

void Analyzer::BeforeLaunch(const Operation& operation, const LaunchKernel& launch,
                            Verdict& verdict) {
  // On a GPU, a framework may write any memory unseen, so its many launches would tell nothing new.
  if (!operation.call.from_library || device_->SeesEveryAccess())
    FollowArguments(operation, launch, verdict);
  if (launch.kernel != nullptr)
    CheckTextureArguments(operation, launch, launch.kernel->info.textures);
  unseen_writes_.fetch_add(1, std::memory_order_relaxed);
  last_launch_.store(operation.call.stack, std::memory_order_relaxed);
  if (advisor_ && !AreWritesKnown(launch)) advisor_->OnUnknownChange();
}

std::optional<Finding> Analyzer::OnFailedLaunch(const Operation& operation,
                                                const LaunchKernel& launch,
                                                const CallStatus& status, Damages& causes) {
  if (failures_.IsLost(operation.device)) return std::nullopt;
  launch.ForEachPointer(
      [&](const PointerInArgument& pointer) { AddUnwritten(pointer.value, causes); });
  if (status.code == cudaErrorInvalidResourceHandle) {
    const std::optional<order::LaneName> stream = order_.FindStream(operation.stream);
    // Of a stream that was made unseen, or is none, the device is only assumed.
    if (stream && stream->created != StackId::kNone && stream->device != operation.device)
      return ExplainOtherDevicesStream(operation, launch.launch, *stream);
  }
  const LaunchLimits limits = device_->LimitsOf(launch.kernel);
  std::optional<Finding> finding = CheckLaunch(launch.launch, limits);
  if (finding && device_->DeviceCount() > 1)
    AddDeviceHints(launch.launch, limits, operation.device, *finding);
  return finding;
}

void Analyzer::OnKernelFaults(std::span<const KernelFault> faults) {
  std::vector<Diagnosis> diagnoses;
  std::vector<Gap> gaps;
  const auto diagnose = Overloaded{
      [&](const BadAccess& access) { diagnoses.push_back(Diagnose(access)); },
      [&](const BadTexelAccess& bad) { diagnoses.push_back(Diagnose(bad.site, bad.fault)); },
      [&](const UndefinedUse& use) {
        diagnoses.push_back({Judge(use, map_.Find(use.origin.address)),
                             DamagesBehind(use.origin),
                             {{Damage::Kind::kUndefinedLoad, use.origin.id}}});
        if (use.kind != UndefinedUse::Kind::kLoad)
          ExplainUnwritten(use.origin.address, diagnoses.back().finding);
      },
      [&](const DataRace& race) {
        if (IsOutranked(race, faults)) return;
        const Launch& launch = race.site.launch;
        // Threads that passed different barriers race as a matter of course.
        diagnoses.push_back({Judge(race, map_.Find(race.address)),
                             {Divergence(launch)},
                             {Disorder(launch), LostWrites(launch)},
                             Damage{Damage::Kind::kRace,
                                    absl::HashOf(launch.id, launch.child_grid, race.object_base)}});
      },
      [&](const BarrierDivergence& divergence) {
        const Launch& launch = divergence.site.launch;
        // A GPU may end the kernel for this, as for an illegal instruction.
        if (divergence.kind == BarrierDivergence::Kind::kMaskOmitsCaller &&
            !device_->SeesEveryAccess()) {
          failures_.has_kernel_fault = true;
        }
        diagnoses.push_back(
            {Judge(divergence), {}, {Divergence(launch), Disorder(launch), LostWrites(launch)}});
      },
      [&](const KernelAbort& abort) {
        failures_.has_kernel_fault = true;
        if (abort.kind == KernelAbort::Kind::kBudget) return gaps.push_back(ExplainBudget(abort));
        diagnoses.push_back({Judge(abort), {}, {LostWrites(abort.site.launch)}});
      },
      [&](const AbsentBlock& absent) {
        // A GPU ends the kernel if the block is not there.
        if (absent.cause != AbsentBlock::Cause::kMayHaveEnded || !device_->SeesEveryAccess())
          failures_.has_kernel_fault = true;
        const Launch& launch = absent.site.launch;
        diagnoses.push_back(
            {Judge(absent), {Divergence(launch)}, {Disorder(launch), LostWrites(launch)}});
      },
      [&](const BadChildLaunch& child) {
        diagnoses.push_back({Judge(child), {}, {LostWrites(child.site.launch)}});
      },
      [&](const DivisionByZero& division) { diagnoses.push_back({Judge(division)}); },
  };
  for (const KernelFault& fault : faults) {
    const size_t before = diagnoses.size();
    std::visit(diagnose, fault);
    if (diagnoses.size() == before) continue;
    diagnoses.back().may_follow_from_uncomputed = std::visit(
        [](const auto& each) { return each.site.launch.is_steered_by_uncomputed; }, fault);
  }
  // A stray shuffle is often harmless, so it should not be the first thing that the user reads.
  std::stable_partition(diagnoses.begin(), diagnoses.end(), [](const Diagnosis& diagnosis) {
    return diagnosis.finding.check != Check::kBarrierDivergence ||
           diagnosis.finding.severity == Severity::kError;
  });
  consequences_.Report(std::move(diagnoses));
  // A gap ends the run on the CPU device, so the findings go first.
  for (const Gap& gap : gaps) sink_.ReportGap(gap);
}

// Whether there is peer access is the device's to say, by refusing the access.
std::optional<Diagnosis> Analyzer::DiagnoseWrongDevice(const BadAccess& access) const {
  if (!access.unmapped) return std::nullopt;
  const Launch& launch = access.site.launch;
  for (const Address pointer : {access.origin.value, access.address}) {
    const std::optional<Allocation> allocation = map_.Find(pointer);
    if (!allocation || !allocation->range.Contains(pointer) ||
        !LiesOnAnotherDevice(*allocation, launch.device)) {
      continue;
    }
    return Diagnosis{ExplainOtherDevicesMemory(access, *allocation),
                     {},
                     {{Damage::Kind::kNotWritten, allocation->id},
                      {Damage::Kind::kSkippedWork},
                      LostWrites(launch),
                      Disorder(launch)},
                     Damage{Damage::Kind::kDeadGrid, launch.id}};
  }
  return std::nullopt;
}

void Analyzer::OnComputedWithUnwritten(const UndefinedOrigin& origin) {
  if (shortfalls_.empty() || origin.space != Space::kGlobal) return;
  if (const std::optional<Allocation> allocation = map_.Find(origin.address))
    shortfalls_.OnComputedWith(*allocation, origin);
}

void Analyzer::ExplainUnwritten(Address byte, Finding& finding) {
  uint64_t id = 0;
  map_.Visit(byte, [&](Allocation& allocation, History& history) {
    id = allocation.id;
    AddShortWrite(byte, allocation, history.furthest_write, finding);
  });
  if (finding.severity == Severity::kError && !shortfalls_.empty()) shortfalls_.ForgetCopy(id);
}

uint64_t Analyzer::PitchOfTwin(const Allocation& allocation, StackId launch) {
  uint64_t pitch = 0;
  if (!has_pitched_memory_ || allocation.layout.pitch != 0) return pitch;
  map_.VisitAll([&](Allocation& other, History& history) {
    const PitchedLayout& layout = other.layout;
    if (history.last_launch == launch && layout.HasPaddedRows() &&
        layout.width * layout.rows == allocation.range.size)
      pitch = layout.pitch;
  });
  return pitch;
}

Diagnosis Analyzer::Diagnose(BadAccess access) {
  const Launch& launch = access.site.launch;
  if (access.origin.kind == PointerOrigin::Kind::kArgument)
    access.origin.parameter =
        surroundings_.ParameterName(access.site.stack, access.origin.argument);
  if (!access.went_ahead) failures_.has_kernel_fault = true;
  if (std::optional<Diagnosis> diagnosis = DiagnoseWrongDevice(access))
    return *std::move(diagnosis);
  AccessContext context;
  Place& pointer = context.pointer;
  if (!access.object) {
    const Locator locator = fault_locator();
    const bool has_origin = access.origin.kind != PointerOrigin::Kind::kUnknown;
    pointer = locator.NarrowToPoolBlock(
        locator.Locate(has_origin ? access.origin.value : access.address));
    if (pointer.kind == Place::Kind::kHost)
      context.stored = locator.LocateStoredAt(pointer.address);
    if (pointer.known() && !pointer.allocation.range.Contains(Range{access.address, access.size}))
      context.pitch_of_twin = PitchOfTwin(pointer.allocation, launch.stack);
  }
  // The map learns of a graph's frees only after the launch in which the access was made.
  if (pointer.allocation.owner == Owner::kGraph &&
      pointer.allocation.range.Contains(Range{access.address, access.size})) {
    map_.Visit(pointer.address, [&](Allocation&, History& history) {
      if (access.misaligned || !pointer.allocation.live()) return;
      pointer.allocation.lifetime = Lifetime::kFreed;
      pointer.allocation.freed = history.free_node;
    });
  }
  if (const Address slot = access.origin.loaded_from; slot != 0) {
    context.holder = map_.FindStandInOf(slot);
    map_.Visit(slot, [&](Allocation&, History& history) {
      for (const History::Arrival& arrival : history.arrivals) {
        if (arrival.range.Contains(slot)) context.copied = arrival.stack;
      }
    });
  }
  if (context.copied == StackId::kNone && access.origin.kind == PointerOrigin::Kind::kLoaded &&
      pointer.kind == Place::Kind::kHost) {
    context.copied = OnlyUploadFor(launch.stack, map_);
  }
  Diagnosis diagnosis = About(pointer, Judge(access, context));
  if (access.object && access.object->dynamic_shared && !access.misaligned) {
    const Damage too_little{Damage::Kind::kTooLittleShared, static_cast<uint64_t>(launch.stack)};
    diagnosis.follows_from.push_back(too_little);
    diagnosis.causes.push_back(too_little);
  }
  if (access.kind != AccessKind::kRead && !access.went_ahead) {
    diagnosis.causes.insert(diagnosis.causes.end(), {LostWrites(launch), Disorder(launch)});
  }
  return diagnosis;
}

Damages Analyzer::DamagesBehind(const UndefinedOrigin& origin) const {
  Damages damages{{Damage::Kind::kUndefinedLoad, origin.id},
                  Disorder(origin.site.launch),
                  {Damage::Kind::kDisorder, origin.last_launch},
                  {Damage::Kind::kSkippedWork}};
  if (const auto allocation = origin.object ? std::nullopt : map_.Find(origin.address)) {
    damages.push_back({Damage::Kind::kNotWritten, allocation->id});
  }
  return damages;
}

}  // namespace cudacheck
