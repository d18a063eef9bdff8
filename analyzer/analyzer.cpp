#include "analyzer/analyzer.h"

#include "analyzer/checks/free_checks.h"
#include "analyzer/checks/host_access_checks.h"
#include "analyzer/checks/pointer_checks.h"
#include "analyzer/checks/status_checks.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

bool HasPagesToItself(const Allocation& allocation) {
  return !allocation.is_variable() &&
         (allocation.kind == MemoryKind::kManaged || allocation.kind == MemoryKind::kPinned);
}

}  // namespace

Analyzer::Analyzer(const AnalyzerSettings& settings, Surroundings& surroundings, FindingSink& sink)
    : settings_(settings),
      surroundings_(surroundings),
      sink_(sink),
      advisor_(settings.advice ? std::make_unique<Advisor>() : nullptr) {}

void Analyzer::Record(std::string_view what, std::string_view label, uint64_t bytes, uint64_t id,
                      StackId stack) {
  if (settings_.timeline) sink_.Record({what, std::string(label), bytes, id, stack});
}

void Analyzer::OnAllocation(const AllocationEvent& event) {
  aftermath_.OnAllocation(event);
  if (event.range.size == 0) return;
  if (std::optional<StandIn> symbol = map_.FindStandIn(event.result_slot)) {
    symbol->allocated_into = event.call.stack;
    map_.AddStandIn(*symbol);
  }
  Allocation allocation{.range = event.range,
                        .layout = event.layout,
                        .allocated = event.call.stack,
                        .device = static_cast<int16_t>(event.device),
                        .kind = event.kind,
                        .library_owned = event.call.from_library,
                        .from_driver = event.from_driver};
  allocation.id = map_.Insert(allocation, unseen_writes_);
  if (event.kind == MemoryKind::kPoolBlock) {
    has_pool_blocks_ = true;
    return;
  }
  if (advisor_ && event.kind != MemoryKind::kRegistered) advisor_->OnAllocation(allocation);
  Record("allocate", event.call.name, event.range.size, allocation.id, event.call.stack);
}

void Analyzer::OnFailedAllocation(const AllocationEvent& event, const FailedStatus& status) {
  const bool reported = !IsRoutine(status);
  if (event.result_slot == 0 && !aftermath_.context_lost()) {
    aftermath_.OnFailure();
    sink_.Report(ExplainMissingAmpersand(event.call));
  } else {
    OnFailure(event.call, status, false);
  }
  aftermath_.OnFailedAllocation(event, reported);
}

void Analyzer::CheckBytesBehind(const Allocation& allocation) {
  if (!HasPagesToItself(allocation)) return;
  if (const std::optional<Range> written = surroundings_.WrittenBehind(allocation.range)) {
    sink_.Report(ExplainWriteBehind(allocation, *written));
  }
}

bool Analyzer::TryFree(const FreeEvent& free) {
  std::optional<Allocation> freed;
  map_.Visit(free.pointer, [&](Allocation& allocation, History& history) {
    if (!IsProperFree(free, allocation)) return;
    allocation.lifetime = Lifetime::kFreed;
    allocation.freed = free.call.stack;
    history.written = {};
    freed = allocation;
  });
  if (!freed) return false;
  CheckBytesBehind(*freed);
  // The driver's frees are not held back.
  if (free.from_driver) map_.Release(free.pointer);
  if (free.family == FreeEvent::Family::kKernel) return true;
  aftermath_.OnFree();
  if (advisor_) advisor_->OnFree(freed->id);
  Record("free", free.call.name, freed->range.size, freed->id, free.call.stack);
  return true;
}

std::optional<Finding> Analyzer::ExplainFree(const FreeEvent& free) {
  const Locator& locator = free.family == FreeEvent::Family::kKernel ? fault_locator_ : locator_;
  FreedPointer pointer{.place = locator.Thoroughly(free.pointer)};
  if (pointer.place.kind == Place::Kind::kHost) {
    pointer.behind = locator.Behind(free.pointer);
    pointer.object = surroundings_.FindHostObject({free.pointer, 1});
  }
  std::optional<Finding> finding = ExplainBadFree(free, pointer);
  const bool meant_behind = finding && finding->check == Check::kAddressOfPointer;
  if (const Place& meant = meant_behind ? pointer.behind : pointer.place; meant.known()) {
    map_.Visit(meant.allocation.range.begin,
               [](Allocation&, History& history) { history.leak_excused = true; });
  }
  return finding;
}

Verdict Analyzer::BeforeFree(const FreeEvent& free) {
  if (free.pointer == 0 || TryFree(free)) return {};
  const std::optional<Finding> finding = ExplainFree(free);
  if (!finding) return {};
  if (finding->check != Check::kInvalidFree ||
      locator_.Quickly(free.pointer).kind == Place::Kind::kAllocation ||
      surroundings_.IsReadable(free.pointer)) {
    sink_.Report(*finding);
  } else if (const std::optional<Finding> news = aftermath_.Trace(free.pointer, *finding)) {
    sink_.Report(*news);
  }
  return {.action = Verdict::Action::kReject, .explained = true};
}

void Analyzer::OnRefusedFree(const FreeEvent& free, const FailedStatus& status) {
  // The memory goes with a runtime that is unloading, or with a context that is lost.
  if (IsRoutine(status) || IsSticky(status)) return;
  map_.Visit(free.pointer, [&](Allocation& allocation, History& history) {
    if (allocation.range.begin != free.pointer || allocation.freed != free.call.stack) return;
    allocation.lifetime = Lifetime::kLive;
    allocation.freed = StackId::kNone;
    allocation.released = false;
    history.leak_excused = history.unwritten_excused = true;
  });
}

bool Analyzer::OnPoolFree(const FreeEvent& free) {
  std::optional<Allocation> block;
  map_.VisitPoolBlock(free.pointer, [&](Allocation& allocation, History&) {
    block = allocation;
    if (!allocation.live() || allocation.range.begin != free.pointer) return;
    allocation.lifetime = Lifetime::kFreed;
    allocation.freed = free.call.stack;
  });
  // A block of no bytes was never marked.
  if (!block) return false;
  if (block->live() && block->range.begin == free.pointer) return true;
  const Place place{
      .kind = Place::Kind::kAllocation, .address = free.pointer, .allocation = *block};
  if (const std::optional<Finding> finding = ExplainBadFree(free, {.place = place}))
    sink_.Report(*finding);
  return false;
}

void Analyzer::ForgetDriverMemory() {
  std::vector<Address> bases;
  map_.VisitAll([&](Allocation& allocation, History&) {
    if (allocation.from_driver) bases.push_back(allocation.range.begin);
  });
  for (const Address base : bases) map_.Erase(base);
}

void Analyzer::OnDevicePointerTaken(Address host) {
  map_.Visit(host, [](Allocation&, History& history) { history.used_as_device_memory = true; });
}

void Analyzer::OnReset(const CallSite& call, int device) {
  std::vector<Allocation> gone;
  map_.VisitAll([&](Allocation& allocation, History& history) {
    if (allocation.device != device || allocation.released) return;
    if (allocation.live()) {
      allocation.lifetime = Lifetime::kReset;
      allocation.freed = call.stack;
      if (!history.leak_excused && !aftermath_.context_lost()) leaks_.Add(allocation);
    }
    gone.push_back(allocation);
  });
  for (const Allocation& allocation : gone) {
    if (advisor_) advisor_->OnFree(allocation.id);
    if (allocation.kind == MemoryKind::kRegistered) {
      map_.Erase(allocation.range.begin);
    } else {
      map_.Release(allocation.range.begin);
    }
  }
  aftermath_.SetContextLost(false);
}

void Analyzer::OnExit(int program_status) {
  std::vector<Allocation> shared_with_host;
  map_.VisitAll([&](Allocation& allocation, History&) {
    if (allocation.live() && HasPagesToItself(allocation)) shared_with_host.push_back(allocation);
  });
  for (const Allocation& allocation : shared_with_host) CheckBytesBehind(allocation);
  if (settings_.detect_leaks && (program_status == 0 || !aftermath_.stopped_at_failure())) {
    map_.VisitAll([&](Allocation& allocation, History& history) {
      if (allocation.live() && !history.leak_excused) leaks_.Add(allocation);
    });
    for (const Finding& finding : leaks_.Findings()) sink_.Report(finding);
  }
  if (advisor_) {
    for (const Finding& finding : advisor_->Findings()) sink_.Report(finding);
  }
}

std::optional<Allocation> Analyzer::FindForLibc(Address pointer) const {
  if (map_.HeldByThisThread()) return std::nullopt;
  std::optional<Allocation> allocation = map_.Find(pointer);
  if (!allocation || allocation->released || !allocation->range.Contains(pointer))
    return std::nullopt;
  return allocation;
}

void Analyzer::OnFailure(const CallSite& call, const FailedStatus& status, bool explained) {
  aftermath_.OnFailure();
  if (aftermath_.context_lost()) return;
  if (IsSticky(status)) {
    aftermath_.SetContextLost(true);
    if (aftermath_.has_kernel_fault()) return;
  } else if (explained || IsRoutine(status) || call.from_library) {
    return;
  }
  const auto stray = IsSticky(status) ? aftermath_.StrayArgumentOf(last_launch_) : std::nullopt;
  sink_.Report(stray ? ExplainOtherGpusMemory(call, status, *stray)
                     : ExplainStatus(call, status, last_launch_));
}

void Analyzer::OnBadSymbol(const CallSite& call, Address symbol) {
  sink_.Report(ExplainBadSymbol(call, locator_.Thoroughly(symbol), locator_.Behind(symbol)));
}

bool Analyzer::OnHostFault(const HostFault& fault, absl::FunctionRef<StackId()> stack) {
  if (map_.HeldByThisThread()) return false;
  const Place place = fault_locator_.Thoroughly(fault.address);
  if (place.kind == Place::Kind::kNull) {
    const std::optional<AllocationEvent> failed = aftermath_.UnhandledFailure();
    if (failed && fault.address < failed->range.size &&
        surroundings_.ReadPointer(failed->result_slot) == 0) {
      Finding finding{.traces = {{Role::kHere, stack()}}};
      BlameFailedAllocation(*failed, finding);
      sink_.Report(finding);
      return true;
    }
  }
  // The stack of a crash that is none of CUDA's may be too broken to walk.
  if (!place.IsCudaMemory() && fault.inside_call.empty()) return false;
  const std::optional<Finding> finding = CheckHostFault(fault, stack(), place);
  if (finding) sink_.Report(*finding);
  return finding.has_value();
}

void Analyzer::OnUnsyncedAccess(const UnsyncedAccess& access, StackId stack) {
  sink_.Report(Judge(access, stack, fault_locator_.Quickly(access.address)));
}

void Analyzer::ReportAbout(const Place& place, Finding finding) {
  if (finding.check == Check::kInvalidPointer) {
    if (const auto news = aftermath_.Trace(place.address, std::move(finding))) sink_.Report(*news);
    return;
  }
  bool is_news = true;
  const auto weigh = [&](Allocation&, History& history) {
    const StackId here = finding.traces.front().stack;
    if (finding.check == Check::kUseAfterFree) {
      if (history.blamed_use_after_free == StackId::kNone) history.blamed_use_after_free = here;
      is_news = history.blamed_use_after_free == here;
    } else if (finding.check == Check::kOutOfBounds && history.blamed_too_small != StackId::kNone) {
      is_news = history.blamed_too_small == here;
    }
  };
  if (place.known() && place.allocation.kind == MemoryKind::kPoolBlock) {
    map_.VisitPoolBlock(place.allocation.range.begin, weigh);
  } else if (place.known()) {
    map_.Visit(place.allocation.range.begin, weigh);
  }
  if (is_news) sink_.Report(finding);
}

void Analyzer::ExcuseUnwritten(const Place& place) {
  if (!place.known() || !place.allocation.live()) return;
  map_.Visit(place.allocation.range.begin,
             [](Allocation&, History& history) { history.unwritten_excused = true; });
  surroundings_.AssumeWritten(place.allocation.range);
}

}  // namespace cudacheck
