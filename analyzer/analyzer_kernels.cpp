// The analyzer's handling of launches, and of what devices see in kernels.
#include <algorithm>
#include <cstring>

#include "absl/container/inlined_vector.h"
#include "analyzer/analyzer.h"
#include "analyzer/checks/kernel_access_checks.h"
#include "analyzer/checks/kernel_flow_checks.h"
#include "analyzer/checks/launch_checks.h"
#include "analyzer/checks/unwritten_checks.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

// Calls `visit(argument, value, use)` for each word of the arguments that may be a pointer.
template <typename Visit>
void ForEachPointer(const LaunchEvent& event, Visit visit) {
  if (event.kernel == nullptr || event.arguments == nullptr) return;
  for (size_t index = 0; index < event.kernel->parameters.size(); ++index) {
    const KernelParameter& parameter = event.kernel->parameters[index];
    for (size_t word = 0; word < parameter.size / sizeof(Address); ++word) {
      Address value = 0;
      std::memcpy(&value, static_cast<const char*>(event.arguments[index]) + word * sizeof value,
                  sizeof value);
      const PointerUse use =
          word < parameter.uses.size() ? parameter.uses[word] : PointerUse::kUnknown;
      if (value >= kLowestPointer) visit(index, value, use);
    }
  }
}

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

}  // namespace

void Analyzer::BeforeLaunch(const LaunchEvent& event) {
  const bool writes_are_known = event.kernel != nullptr && event.kernel->parameters_known &&
                                event.kernel->writes_only_through_arguments;
  absl::InlinedVector<std::pair<size_t, Allocation>, 1> unwritten_inputs;
  absl::InlinedVector<Address, 8> pointers;
  ForEachPointer(event, [&](size_t, Address value, PointerUse) { pointers.push_back(value); });
  if (pointers.size() > 1) map_.Prefetch(pointers);
  std::optional<StrayArgument> stray;
  ForEachPointer(event, [&](size_t argument, Address value, PointerUse use) {
    uint64_t id = 0;
    map_.Visit(value, [&](Allocation& allocation, History& history) {
      id = allocation.id;
      history.last_launch = event.call.stack;
      history.used_as_device_memory = true;
      if (allocation.kind == MemoryKind::kDevice && allocation.device != event.device &&
          use != PointerUse::kUnused) {
        stray = {event.call.stack, event.device, argument, allocation};
      }
      history.holds_news |= use == PointerUse::kUnknown;
      if (use == PointerUse::kOnlyRead && allocation.kind == MemoryKind::kDevice &&
          allocation.live() && !allocation.library_owned && history.written.empty() &&
          !history.unwritten_excused && !MayBeWrittenUnseen(history)) {
        unwritten_inputs.emplace_back(argument, allocation);
      }
    });
    if (advisor_) advisor_->OnUse(id, use == PointerUse::kUnknown);
  });
  if (stray) aftermath_.OnStrayArgument(*stray);
  for (const auto& [argument, allocation] : unwritten_inputs) {
    if (!writes_are_known || !settings_.detect_uninitialized) break;
    // Another argument may lead to the same buffer, and write it.
    bool also_output = false;
    map_.Visit(allocation.range.begin,
               [&](Allocation&, History& history) { also_output = history.holds_news; });
    // A device that follows single bytes will name the very load.
    if (also_output || surroundings_.DefinednessOf({allocation.range.begin, 1})) continue;
    sink_.Report(ExplainUnwrittenArgument(event.launch, argument, allocation));
  }
  unseen_writes_.fetch_add(1, std::memory_order_relaxed);
  last_launch_.store(event.call.stack, std::memory_order_relaxed);
  if (advisor_ && !writes_are_known) advisor_->OnUnknownChange();
  if (settings_.timeline) Record("launch", DescribeLaunch(event.launch), 0, 0, event.call.stack);
}

bool Analyzer::OnFailedLaunch(const Launch& launch, const LaunchLimits& limits) {
  if (aftermath_.context_lost()) return true;
  aftermath_.OnDamage(launch.stack, Damage::kLostWrites);
  std::vector<Allocation> arguments;
  map_.VisitAll([&](Allocation& allocation, History& history) {
    if (history.last_launch == launch.stack && !history.unwritten_excused)
      arguments.push_back(allocation);
  });
  for (const Allocation& allocation : arguments) {
    ExcuseUnwritten({.kind = Place::Kind::kAllocation, .allocation = allocation});
  }
  const std::optional<Finding> finding = CheckLaunch(launch, limits);
  if (finding) sink_.Report(*finding);
  return finding.has_value();
}

void Analyzer::OnKernelFault(const KernelFault& fault) {
  std::visit([this](const auto& event) { Report(event); }, fault);
}

void Analyzer::Report(const BadAccess& access) {
  if (!access.went_ahead) aftermath_.OnKernelFault();
  if (access.kind != AccessKind::kRead && !access.went_ahead)
    aftermath_.OnDamage(access.site.launch.stack, Damage::kLostWrites);
  AccessContext context;
  if (!access.object) {
    const bool has_origin = access.origin.kind != PointerOrigin::Kind::kUnknown;
    context.pointer = fault_locator_.Narrowed(
        fault_locator_.Thoroughly(has_origin ? access.origin.value : access.address));
    if (context.pointer.kind == Place::Kind::kHost)
      context.behind = fault_locator_.Behind(context.pointer.address);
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
      context.pointer.kind == Place::Kind::kHost) {
    context.copied = OnlyUploadFor(access.site.launch.stack, map_);
  }
  ReportAbout(context.pointer, Judge(access, context));
}

void Analyzer::Report(const UndefinedUse& use) {
  if (aftermath_.DamageOf(use.origin.site.launch.stack) >= Damage::kDisorder) return;
  sink_.Report(Judge(use, map_.Find(use.origin.address)));
}

void Analyzer::Report(const DataRace& race) {
  // Threads that passed different barriers race as a matter of course.
  if (aftermath_.DamageOf(race.site.launch.stack) == Damage::kDerailed) return;
  if (!race.warp_synchronous) aftermath_.OnDamage(race.site.launch.stack, Damage::kDisorder);
  sink_.Report(Judge(race, map_.Find(race.address)));
}

void Analyzer::Report(const BarrierDivergence& divergence) {
  const Finding finding = Judge(divergence);
  if (finding.severity == Severity::kError)
    aftermath_.OnDamage(divergence.site.launch.stack, Damage::kDerailed);
  sink_.Report(finding);
}

void Analyzer::Report(const KernelAbort& abort) {
  aftermath_.OnKernelFault();
  aftermath_.OnDamage(abort.site.launch.stack, Damage::kDerailed);
  if (abort.kind == KernelAbort::Kind::kBudget) return sink_.ReportGap(ExplainBudget(abort));
  if (abort.kind == KernelAbort::Kind::kDeadlock && abort.site.launch.may_overlap) {
    return sink_.ReportGap(ExplainWaitForOtherStream(abort));
  }
  sink_.Report(Judge(abort));
}

void Analyzer::Report(const BadChildLaunch& launch) {
  aftermath_.OnDamage(launch.site.launch.stack, Damage::kLostWrites);
  sink_.Report(Judge(launch));
}

void Analyzer::Report(const DivisionByZero& division) { sink_.Report(Judge(division)); }

void Analyzer::OnVariable(std::string_view name, MemoryKind kind, Range range, Address stand_in,
                          int device) {
  if (range.size == 0) return;
  const std::optional<Allocation> known = map_.Find(range.begin);
  if (!known || !known->live() || known->range != range) {
    map_.Insert(
        {.range = range, .name = name, .device = static_cast<int16_t>(device), .kind = kind},
        unseen_writes_);
  }
  if (std::optional<StandIn> symbol = map_.FindStandIn(stand_in)) {
    symbol->device_address = range.begin;
    map_.AddStandIn(*symbol);
  }
}

void Analyzer::OnHeapAllocation(const KernelSite& site, Range range) {
  if (range.size == 0) return;
  map_.Insert({.range = range,
               .allocated = site.stack,
               .launched = site.launch.stack,
               .kind = MemoryKind::kDeviceHeap},
              unseen_writes_);
}

void Analyzer::OnHeapFree(const HeapFree& free) {
  const FreeEvent event{.call = {"free", free.site.stack},
                        .family = FreeEvent::Family::kKernel,
                        .pointer = free.address};
  if (free.address == 0 || TryFree(event)) return;
  std::optional<Finding> finding = ExplainFree(event);
  if (!finding) return;
  const Finding site = KernelFinding(finding->check, free.site, {});
  finding->details.push_back(site.details.front());
  finding->traces.insert(finding->traces.begin() + 1, site.traces.back());
  sink_.Report(*finding);
}

}  // namespace cudacheck
