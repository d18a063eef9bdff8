// The analyzer's handling of what makes and ends memory.
#include "analyzer/analyzer.h"
#include "analyzer/checks/free_checks.h"
#include "analyzer/checks/host_access_checks.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

bool HasPagesToItself(const Allocation& allocation) {
  return !allocation.is_variable() &&
         (allocation.kind == MemoryKind::kManaged || allocation.kind == MemoryKind::kPinned);
}

}  // namespace

void Analyzer::OnAllocation(const Operation& operation, const Allocate& allocate) {
  const CallSite& call = operation.call;
  failures_.OnAllocation(call, allocate);
  if (allocate.range.size == 0) return;
  if (std::optional<StandIn> symbol = map_.FindStandIn(AddressOf(allocate.result))) {
    symbol->allocated_into = call.stack;
    map_.AddStandIn(*symbol);
  }
  Allocation allocation{.range = allocate.range,
                        .layout = allocate.layout,
                        .allocated = call.stack,
                        .device = static_cast<int16_t>(allocate.device.value_or(operation.device)),
                        .kind = allocate.kind,
                        .owner = operation.is_node() ? Owner::kGraph : allocate.owner,
                        .library_owned = call.from_library,
                        .from_driver = call.from_driver,
                        .awaits_launch = operation.is_node()};
  if (allocation.HostCanReach()) has_host_visible_memory_ = true;
  if (allocation.layout.HasPaddedRows()) has_pitched_memory_ = true;
  // The handle of an array is no pointer to its elements.
  allocation.has_final_name = call.from_library || allocate.kind == MemoryKind::kArray;
  if (!allocation.has_final_name && allocate.result != nullptr)
    allocation.source = surroundings_.NameOfSlot(call.stack, AddressOf(allocate.result));
  last_id_ = allocation.id = map_.Insert(allocation, unseen_writes_);
  if (allocate.array) {
    map_.AddArray(AddressOf(*allocate.result), {allocate.range.begin, 0, *allocate.array});
    map_.Visit(allocate.range.begin, [&](Allocation&, History& history) {
      history.is_written_only_by_copies = IsPlain(allocate.array->format) && !call.from_library;
    });
  }
  if (allocate.kind == MemoryKind::kPoolBlock) {
    has_pool_blocks_ = true;
  } else if (operation.is_node()) {
    has_graph_memory_ = true;
  } else {
    const bool is_buffer =
        allocate.kind != MemoryKind::kRegistered && allocate.kind != MemoryKind::kArray;
    if (advisor_ && is_buffer) advisor_->OnAllocation(allocation);
    Record("allocate", call, allocation);
  }
}

void Analyzer::NameByUse(const CallSite& call, Allocation& allocation) {
  if (allocation.has_final_name || allocation.is_variable() || call.from_library ||
      !allocation.live())
    return;
  allocation.source =
      surroundings_.NameOfPointer(call.stack, allocation.range.begin, allocation.source);
  map_.Visit(allocation.range.begin, [&](Allocation& kept, History&) {
    if (kept.id != allocation.id) return;
    kept.source = allocation.source;
    kept.has_final_name = true;
  });
}

// A proper free counts as done at once, before another thread can be given the address.
void Analyzer::BeforeFree(const Operation& operation, const Free& free, Verdict& verdict) {
  const CallSite& call = operation.call;
  if (free.pointer == 0 && !call.from_library) {
    null_free_ = call.stack;
    id_at_null_free_ = last_id_.load();
  }
  if (free.pointer == 0 || operation.is_node() || free.family == Free::Family::kRegistered) return;
  if (free.family == Free::Family::kPoolBlock) return BeforePoolFree(call, free, verdict);
  if (!CanJudge(free)) return;
  // A runtime frees its own memory through the driver as it shuts down.
  verdict.freed = TryFree(call, {free.family, BaseOf(free)});
  if (verdict.freed || (call.from_driver && !Knows(free.pointer))) return;
  const std::optional<Diagnosis> diagnosis = DiagnoseFree(call, free, locator());
  if (!diagnosis) return;
  consequences_.Report(*diagnosis);
  verdict.Reject();
}

// The driver API and graphics make arrays too, and a mipmap's level is freed with the mipmap.
bool Analyzer::CanJudge(const Free& free) const {
  if (free.family != Free::Family::kArray) return true;
  const std::optional<KnownArray> array = map_.FindArray(free.pointer);
  return array ? !array->view.is_level : locator().LocateInMap(free.pointer).known();
}

Address Analyzer::BaseOf(const Free& free) const {
  const auto array =
      free.family == Free::Family::kArray ? map_.FindArray(free.pointer) : std::nullopt;
  return array ? array->view.allocation : free.pointer;
}

void Analyzer::BeforePoolFree(const CallSite& call, const Free& free, Verdict& verdict) {
  verdict.Reject();
  std::optional<Allocation> block;
  map_.VisitPoolBlock(free.pointer, [&](Allocation& allocation, History&) {
    block = allocation;
    if (!IsProperFree(free, allocation)) return;
    allocation.lifetime = Lifetime::kFreed;
    allocation.freed = call.stack;
    verdict.action = Verdict::Action::kProceed;
  });
  // A block of no bytes was never marked.
  if (!block || verdict.action == Verdict::Action::kProceed) return;
  const Place place{Place::Kind::kAllocation, free.pointer, *block};
  if (const std::optional<Finding> finding = ExplainBadFree(call, free, {place})) {
    consequences_.Report({*finding});
  }
}

void Analyzer::AfterFree(const Operation& operation, const Free& free) {
  if (free.family == Free::Family::kRegistered) map_.Erase(free.pointer);
  if (!operation.is_node()) return;
  map_.Visit(free.pointer,
             [&](Allocation&, History& history) { history.free_node = operation.call.stack; });
}

std::optional<Verdict::Freed> Analyzer::TryFree(const CallSite& call, const Free& free) {
  std::optional<Allocation> freed;
  map_.Visit(free.pointer, [&](Allocation& allocation, History& history) {
    if (!IsProperFree(free, allocation)) return;
    allocation.lifetime = Lifetime::kFreed;
    allocation.freed = call.stack;
    if (history.is_graph_operand) ++frees_of_operands_;
    freed = allocation;
  });
  if (!freed) return std::nullopt;
  const Verdict::Freed result{freed->id, freed->owner};
  CheckBytesBehind(*freed);
  // The device does not hold these back.
  if ((call.from_driver && device_->IsReal()) || freed->owner == Owner::kGraph)
    map_.Release(free.pointer);
  if (free.family == Free::Family::kKernel) return result;
  failures_.failure_is_last.store(false, std::memory_order_relaxed);
  if (advisor_) advisor_->OnFree(freed->id);
  if (freed->owner != Owner::kGraph) {
    Record("free", call, *freed);
  }
  return result;
}

Damages Analyzer::UndoFree(const CallSite& call, const Free& free) {
  Damages damages;
  map_.Visit(free.pointer, [&](Allocation& allocation, History& history) {
    if (allocation.range.begin != free.pointer || allocation.freed != call.stack) return;
    allocation.lifetime = Lifetime::kLive;
    allocation.freed = StackId::kNone;
    allocation.released = false;
    history.free_failed = true;
    damages = {{Damage::Kind::kNotFreed, allocation.id}};
  });
  return damages;
}

std::optional<Diagnosis> Analyzer::DiagnoseFree(const CallSite& call, const Free& free,
                                                Locator locator) {
  FreedPointer pointer{.place = locator.Locate(free.pointer)};
  if (pointer.place.kind == Place::Kind::kHost) {
    pointer.stored = locator.LocateStoredAt(free.pointer);
    pointer.object = surroundings_.FindHostObject({free.pointer, 1});
  }
  const std::optional<Finding> finding = ExplainBadFree(call, free, pointer);
  if (!finding) return std::nullopt;
  Diagnosis diagnosis = About(pointer.place, *finding);
  const Place& meant = finding->check == Check::kAddressOfPointer ? pointer.stored : pointer.place;
  if (meant.known() && meant.allocation.live()) {
    map_.Visit(meant.allocation.range.begin,
               [](Allocation&, History& history) { history.free_failed = true; });
    diagnosis.causes.push_back({Damage::Kind::kNotFreed, meant.allocation.id});
  }
  return diagnosis;
}

void Analyzer::CheckBytesBehind(const Allocation& allocation) {
  if (!HasPagesToItself(allocation)) return;
  if (const std::optional<Range> written = device_->WrittenBehind(allocation.range)) {
    consequences_.Report(
        {ExplainWriteBehind(allocation, *written), {{Damage::Kind::kTooSmall, allocation.id}}});
  }
}

void Analyzer::ForgetAll(absl::FunctionRef<bool(const Allocation&)> which) {
  std::vector<Allocation> gone;
  map_.VisitAll([&](Allocation& allocation, History&) {
    if (which(allocation)) gone.push_back(allocation);
  });
  for (const Allocation& allocation : gone) map_.Erase(allocation.range.begin);
}

void Analyzer::OnContextEnd(const Operation& operation, const EndContext& end) {
  if (end.which == EndContext::Which::kGiven) {
    // Which allocations belonged to the context is not known, so none of the driver's is blamed.
    return ForgetAll([](const Allocation& allocation) { return allocation.from_driver; });
  }
  if (end.which != EndContext::Which::kPrimary) return;
  const bool is_lost = failures_.IsLost(operation.device);
  std::vector<Allocation> gone;
  map_.VisitAll([&](Allocation& allocation, History& history) {
    if (allocation.device != operation.device || allocation.released) return;
    if (allocation.live()) {
      if (allocation.owner != Owner::kContext) return;
      allocation.lifetime = Lifetime::kReset;
      allocation.freed = operation.call.stack;
      if (!is_lost) leaks_.Add(allocation, history);
    }
    gone.push_back(allocation);
  });
  for (const Allocation& allocation : gone) {
    if (advisor_) advisor_->OnFree(allocation.id);
    map_.Release(allocation.range.begin);
  }
  ForgetAll([](const Allocation& allocation) {
    return !allocation.live() && allocation.kind == MemoryKind::kRegistered;
  });
  textures_.ForgetAllOf(operation.device);
  failures_.OnReset(operation.device);
}

void Analyzer::OnExit(int program_status) {
  DoubtHostIfMisled();
  consequences_.Report(shortfalls_.TakeAll());
  std::vector<Allocation> shared_with_host;
  // A program that gives up over a failed call, or over results that quick=1 has left wrong, need
  // not clean up first.
  const bool has_given_up =
      program_status != 0 && (failures_.failure_is_last || has_uncomputed_results_);
  const bool finds_leaks = settings_.detect_leaks && !has_given_up;
  map_.VisitAll([&](Allocation& allocation, History& history) {
    if (!allocation.live()) return;
    if (HasPagesToItself(allocation)) shared_with_host.push_back(allocation);
    if (finds_leaks) leaks_.Add(allocation, history);
  });
  for (const Allocation& allocation : shared_with_host) CheckBytesBehind(allocation);
  if (finds_leaks) {
    for (const Diagnosis& leak : leaks_.Diagnoses({null_free_, id_at_null_free_}))
      consequences_.Report(leak);
    ReportAll(handles_.Leaks(settings_.pedantic ? 1 : Handles::kMany, surroundings_));
  }
  if (advisor_) ReportAll(advisor_->Findings());
}

std::optional<Allocation> Analyzer::FindForLibc(Address pointer) const {
  if (map_.HeldByThisThread()) return std::nullopt;
  std::optional<Allocation> allocation = map_.Find(pointer);
  if (!allocation || allocation->released || !allocation->range.Contains(pointer))
    return std::nullopt;
  return allocation;
}

void Analyzer::OnDevicePointerTaken(Address host) {
  map_.Visit(host, [](Allocation&, History& history) { history.used_as_device_memory = true; });
}

void Analyzer::OnModuleRegistered(const Registration& module) {
  for (const RegisteredVariable& variable : module.variables) {
    // The host names a managed variable by its real address.
    if (variable.kind == MemoryKind::kManaged) {
      has_managed_variables_ = has_host_visible_memory_ = true;
      continue;
    }
    map_.AddStandIn({{AddressOf(variable.stand_in), variable.size}, variable.name, variable.kind});
  }
}

void Analyzer::OnModuleUnregistered(const Registration& module) {
  for (const RegisteredVariable& variable : module.variables) {
    map_.EraseStandIn(AddressOf(variable.stand_in));
  }
}

void Analyzer::OnVariable(std::string_view name, MemoryKind kind, Range range, Address stand_in,
                          int device) {
  if (range.size == 0) return;
  const std::optional<Allocation> known = map_.Find(range.begin);
  if (!known || !known->live() || known->range != range) {
    map_.Insert(
        {.range = range, .name = name, .device = static_cast<int16_t>(device), .kind = kind},
        unseen_writes_);
  }
  map_.PlaceStandIn(stand_in, device, range.begin);
}

void Analyzer::OnHeapAllocation(const KernelSite& site, Range range) {
  if (range.size == 0) return;
  map_.Insert({.range = range,
               .allocated = site.stack,
               .launched = site.launch.stack,
               .device = static_cast<int16_t>(site.launch.device),
               .kind = MemoryKind::kDeviceHeap},
              unseen_writes_);
}

void Analyzer::OnHeapFree(const HeapFree& heap_free) {
  const CallSite call{"free", heap_free.site.stack};
  const Free free{Free::Family::kKernel, heap_free.address};
  if (free.pointer == 0 || TryFree(call, free)) return;
  std::optional<Diagnosis> diagnosis = DiagnoseFree(call, free, fault_locator());
  if (!diagnosis) return;
  Finding& finding = diagnosis->finding;
  const Finding site = KernelFinding(finding.check, heap_free.site, {});
  finding.details.push_back(site.details.front());
  finding.traces.insert(finding.traces.begin() + 1, site.traces.back());
  consequences_.Report(*diagnosis);
}

void Analyzer::ReportAll(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) consequences_.Report({finding});
}

}  // namespace cudacheck
