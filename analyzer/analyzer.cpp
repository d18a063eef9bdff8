#include "analyzer/analyzer.h"

#include "analyzer/checks/device_checks.h"
#include "analyzer/checks/host_access_checks.h"
#include "analyzer/checks/pointer_checks.h"
#include "analyzer/checks/status_checks.h"
#include "base/assertion.h"
#include "base/overloaded.h"

namespace cudacheck {

void Verdict::ApplyTo(Operation& operation) const {
  operation.host_waits = host_waits == order::HostWaits::kForAll;
  if (auto* kernel = operation.As<LaunchKernel>()) {
    kernel->launch.coverage = coverage;
    kernel->unwritten = unwritten;
  } else if (auto* launch = operation.As<LaunchGraph>()) {
    launch->coverage = coverage;
    launch->nodes = graph != nullptr ? &graph->plan.nodes : nullptr;
  }
}

Analyzer::Analyzer(const AnalyzerSettings& settings, Surroundings& surroundings,
                   PendingWatch& watch, FindingSink& sink)
    : settings_(settings),
      surroundings_(surroundings),
      sink_(sink),
      consequences_(sink),
      order_({settings.detect_races, settings.timeline}, watch, sink),
      advisor_(settings.advice ? std::make_unique<Advisor>() : nullptr) {}

void Analyzer::Before(const Operation& operation, Verdict& verdict) {
  CHECK(device_ != nullptr);
  DoubtHostIfMisled();
  const CallSite& call = operation.call;
  if (operation.dead_handle) {
    verdict.action = Verdict::Action::kReject;
    verdict.if_refused =
        std::make_unique<Diagnosis>(Diagnosis{ExplainDeadHandle(call, *operation.dead_handle)});
    if (const auto* copy = operation.As<Copy>()) verdict.destination = Locate({copy->destination});
    if (const auto* fill = operation.As<Fill>()) verdict.destination = Locate({fill->destination});
    return;
  }
  std::visit(
      Overloaded{
          [&](const Free& free) { BeforeFree(operation, free, verdict); },
          [&](const Copy& copy) { BeforeCopy(operation, copy, verdict); },
          [&](const Fill& fill) { BeforeFill(operation, fill, verdict); },
          [&](const PlaceManaged& placement) { BeforePlacement(call, placement, verdict); },
          [&](const LaunchKernel& launch) { BeforeLaunch(operation, launch, verdict); },
          [&](const RunRoutine& run) { BeforeRoutine(operation, *run.routine, verdict); },
          [&](const LaunchGraph& launch) { BeforeReplay(call, launch, verdict); },
          [&](const CreateTexture& request) { BeforeTextureCreation(operation, request, verdict); },
          [&](const DestroyTexture& request) {
            BeforeTextureDestruction(operation, request, verdict);
          },
          [&](const Undecoded&) {
            has_unseen_array_writes_ = true;
            handles_.ForgetDestroyed();
            OnUnseenWrite();
          },
          [](const auto&) {},
      },
      operation.action);
  if (verdict.action != Verdict::Action::kReject) BeforeOrdering(operation, verdict);
}

void Analyzer::After(const Operation& operation, const Verdict& verdict, const CallStatus& status) {
  // Memory goes with a runtime that is unloading.
  const bool ends_memory = operation.As<Free>() != nullptr || operation.As<EndContext>() != nullptr;
  if (status.ok() || (ends_memory && status.code == cudaErrorCudartUnloading)) {
    OnSuccess(operation, verdict);
  } else {
    OnFailure(operation, verdict, status);
  }
}

void Analyzer::OnSuccess(const Operation& operation, const Verdict& verdict) {
  if (const auto* allocate = operation.As<Allocate>()) OnAllocation(operation, *allocate);
  // A race comes before what it may cause, such as a download of unwritten bytes.
  AfterOrdering(operation, verdict);
  if (operation.is_node()) RememberNodeStack(operation, verdict);
  std::visit(Overloaded{
                 [&](const Free& free) {
                   AfterFree(operation, free);
                   if (verdict.freed && !shortfalls_.empty())
                     consequences_.Report(shortfalls_.Take(verdict.freed->id));
                 },
                 [&](const Copy&) { AfterCopy(operation, verdict); },
                 [&](const Fill&) { AfterFill(operation.call, verdict.destination); },
                 [&](const RunRoutine& run) { AfterRoutine(*run.routine); },
                 [&](const LaunchGraph& launch) { AfterReplay(operation.call, launch); },
                 [&](const CreateTexture& request) {
                   AfterTextureCreation(operation, request, verdict.source.place);
                 },
                 [&](const EndContext& end) { OnContextEnd(operation, end); },
                 [](const auto&) {},
             },
             operation.action);
  if (operation.edit.kind == NodeEdit::Kind::kSetInExecutable) OnExecutableNodeSet(operation);
}

void Analyzer::OnFailure(const Operation& operation, const Verdict& verdict,
                         const CallStatus& status) {
  const CallSite& call = operation.call;
  std::optional<Diagnosis> cause;
  Damages damages;
  if (verdict.if_refused != nullptr) cause = *verdict.if_refused;
  if (verdict.destination.place.known()) {
    damages.push_back({Damage::Kind::kNotWritten, verdict.destination.place.allocation.id});
  }
  if (const auto* allocate = operation.As<Allocate>(); allocate && allocate->HasResult()) {
    const Address left = allocate->result != nullptr ? AddressOf(*allocate->result) : 0;
    damages.push_back({Damage::Kind::kBadPointer, left});
    if (allocate->result == nullptr && !operation.is_node())
      cause = {ExplainMissingAmpersand(call)};
    if (auto finding = CheckSizeOverflow(call, allocate->range.size)) cause = {*finding};
    if (IsRoutine(status)) {
      failures_.OnOutOfMemory({call, allocate->result, left, allocate->range.size});
    }
  } else if (const auto* request = operation.As<CreateTexture>(); request && request->result) {
    damages.push_back({Damage::Kind::kBadPointer, *request->result});
  } else if (const auto* free = operation.As<Free>()) {
    // Memory also goes with a context that is lost.
    if (!verdict.explained && !IsSticky(status))
      damages = UndoFree(call, {free->family, BaseOf(*free)});
  } else if (const auto* launch = operation.As<LaunchKernel>()) {
    if (std::optional<Finding> finding = OnFailedLaunch(operation, *launch, status, damages))
      cause = {*finding};
  } else if (const auto* run = operation.As<RunRoutine>()) {
    for (const Operand& operand : run->routine->operands) {
      if (operand.is_written()) AddUnwritten(operand.pointer, damages);
    }
  }
  if (IsSticky(status)) {
    failures_.OnStickyError(operation.device);
    // Nothing runs there any more, and no wait for it can succeed.
    AwaitOnHost(call, order_.ClockOfDevice(operation.device));
  }
  const bool is_known_mistake = cause && !IsSticky(status) && !failures_.IsLost(operation.device);
  if (!NoteFailure(call, status, verdict.explained) && !is_known_mistake) return;
  const Copy* copy = operation.As<Copy>();
  if (!is_known_mistake) cause = {ExplainFailure(call, status, copy ? copy->Symbol() : 0)};
  cause->causes.insert(cause->causes.end(), damages.begin(), damages.end());
  consequences_.Report(*cause);
}

bool Analyzer::NoteFailure(const CallSite& call, const CallStatus& status, bool explained) {
  failures_.failure_is_last = true;
  if (IsSticky(status))
    return !failures_.context_lost.exchange(true) && !failures_.has_kernel_fault;
  return !failures_.context_lost && !explained && !IsRoutine(status) && !call.from_library;
}

Finding Analyzer::ExplainFailure(const CallSite& call, const CallStatus& status, Address symbol) {
  if (status.code == cudaErrorInvalidSymbol) {
    return ExplainBadSymbol(call, locator().Locate(symbol), locator().LocateStoredAt(symbol));
  }
  Finding finding = ExplainStatus(call, status, last_launch_);
  AddDeviceHints(call, status, *device_, finding);
  return finding;
}

void Analyzer::OnFailedQuery(const CallSite& call, const CallStatus& status, Address symbol) {
  DoubtHostIfMisled();
  if (NoteFailure(call, status, /*explained=*/false)) {
    consequences_.Report({ExplainFailure(call, status, symbol)});
  }
}

void Analyzer::OnFailedProbe(const CallSite& call, const CallStatus& status) {
  if (NoteFailure(call, status, /*explained=*/true)) {
    consequences_.Report({ExplainFailure(call, status, 0)});
  }
}

bool Analyzer::OnHostFault(const HostFault& fault, absl::FunctionRef<StackId()> stack) {
  if (map_.HeldByThisThread()) return false;
  const Place place = fault_locator().Locate(fault.address);
  if (place.kind == Place::Kind::kNull) {
    const std::optional<FailedAllocation> failed = failures_.UnhandledOutOfMemory();
    if (failed && fault.address < failed->size &&
        surroundings_.ReadPointer(AddressOf(failed->result)) == 0) {
      Finding finding{.traces = {{Role::kHere, stack()}}};
      BlameFailedAllocation(*failed, finding);
      consequences_.Report({finding});
      return true;
    }
  }
  // The stack of a crash that is none of CUDA's may be too broken to walk.
  if (!place.IsCudaMemory() && fault.inside_call.empty()) return false;
  const std::optional<Finding> finding = CheckHostFault(fault, stack(), place);
  if (finding) consequences_.Report({*finding});
  return finding.has_value();
}

void Analyzer::OnUnsyncedAccess(const UnsyncedAccess& access, StackId stack) {
  consequences_.Report({Judge(access, stack, fault_locator().LocateInMap(access.address))});
}

Diagnosis Analyzer::About(const Place& place, Finding finding) const {
  using enum Damage::Kind;
  const uint64_t id = place.allocation.id;
  if (place.known() && finding.check == Check::kUseAfterFree) {
    return {std::move(finding), {{kFreedTooEarly, id}}, {{kFreedTooEarly, id}}};
  }
  if (place.known() &&
      (finding.check == Check::kOutOfBounds || finding.check == Check::kHostOutOfBounds)) {
    return {std::move(finding), {{kTooSmall, id}}};
  }
  if (finding.check != Check::kInvalidPointer && finding.check != Check::kInvalidFree) {
    return {std::move(finding)};
  }
  if (place.kind != Place::Kind::kNull && place.kind != Place::Kind::kWild) {
    return {std::move(finding)};
  }
  const Damage bad{kBadPointer, place.address};
  if (const auto failed = failures_.UnhandledOutOfMemory();
      failed && failed->left == place.address) {
    BlameFailedAllocation(*failed, finding);
  } else if (place.address == 0) {
    if (const auto empty = failures_.EmptyAllocation()) BlameEmptyAllocation(*empty, finding);
    // A null that is met after another allocation is likely another mistake.
    const Damage null{kNullPointer, failures_.allocations()};
    return {std::move(finding), {bad, null}, {null}};
  }
  return {std::move(finding), {bad}, {bad}};
}

void Analyzer::OnUnseenWrite() {
  unseen_writes_.fetch_add(1, std::memory_order_relaxed);
  if (advisor_) advisor_->OnUnknownChange();
}

bool Analyzer::MayBeWrittenUnseen(const History& history) const {
  return has_unseen_writer_ || history.unseen_writes_at_birth != unseen_writes_;
}

void Analyzer::Record(std::string_view what, const CallSite& call, const Allocation& allocation) {
  if (!settings_.timeline) return;
  sink_.Record({.what = what,
                .label = std::string(call.name),
                .bytes = allocation.range.size,
                .allocation = allocation.id,
                .stack = call.stack,
                .variable = allocation.pointer_name()});
}

}  // namespace cudacheck
