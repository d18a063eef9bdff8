#include "preload/hooked_call.h"

#include <cuda.h>

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "base/assertion.h"
#include "base/exhaustion.h"
#include "options/python_settings.h"
#include "preload/host_heap.h"
#include "preload/python/frames.h"
#include "preload/running_test.h"
#include "preload/signal_masks.h"
#include "preload/stack_capture.h"

namespace cudacheck {
namespace {

// 0 until the thread has used CUDA.
[[gnu::tls_model("initial-exec")]] constinit thread_local uint64_t thread_number = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local Address launch_site = 0;

// Whether the handles that the call names are tested.
bool IsJudged(const CallSite& call) { return !call.from_library && !call.from_driver; }

Author AuthorOfCall(Address caller) {
  const Author author = AuthorOf(caller);
  if (author != Author::kInterpreter) return author;
  const std::vector<Frame> script = python::Frames(1);
  return !script.empty() && IsFrameworksFile(script.front().file) ? Author::kFramework
                                                                  : Author::kUser;
}

cudaEvent_t EventOf(const Operation& operation) {
  if (const auto* record = operation.As<RecordEvent>()) return record->event;
  if (const auto* await = operation.As<AwaitEvent>()) return await->event;
  const auto* wait = operation.As<HostWait>();
  return wait != nullptr ? wait->event : nullptr;
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local HookedCall* HookedCall::current_ =
    nullptr;

bool HookedCall::IsCheckedRareCall(const Binding& binding, Address caller) {
  Session& session = *Session::Prepared();
  // The checker's own threads call the driver too.
  if (InsideChecker::IsInside()) return false;
  if (session.is_forked_child()) {
    const InsideChecker inside;
    const bool uses_cuda = binding.trait == Trait::kNone || binding.trait == Trait::kLaunch;
    if (uses_cuda && !IsLibraryCode(caller)) session.ReportUseAfterFork(binding.entry.name, caller);
    return false;
  }
  if (binding.trait == Trait::kCpuProbe)
    return Session::Running() != nullptr && !session.device().IsReal() &&
           AuthorOf(caller) != Author::kLibrary;
  // A library's memory is asked about when the program uses it, and its writes are assumed.
  if (binding.api == Api::kLibrary || AuthorOf(caller) != Author::kLibrary) return true;
  if (binding.trait == Trait::kLaunch) {
    ++session.counts().launches;
    ++session.counts().unchecked_launches;
  }
  // Its waits are the program's too.
  return Session::Running() != nullptr && session.device().IsReal();
}

HookedCall::HookedCall(const Binding& binding, Address caller)
    : binding_(binding),
      session_(*Session::Prepared()),
      caller_(caller),
      author_(AuthorOfCall(caller)),
      is_librarys_(binding.api == Api::kDriver && author_ == Author::kLibrary) {
  CHECK(current_ == nullptr);
  current_ = this;
  if (binding.trait == Trait::kStartUp) return;
  static constinit std::atomic<uint64_t> threads = 0;
  if (thread_number == 0) {
    thread_number = ++threads;
    UnblockFaults();
  }
  session_.EnsureDevice(*binding.entry.library);
  if (binding.trait == Trait::kNoStatus || is_librarys_) return;
  ++session_.counts().calls;
  // Looking costs a search of the environment, which a framework's many calls are spared.
  if (author_ == Author::kUser) MarkOfRunningTest();
}

StackId HookedCall::Stack() {
  if (stack_ != StackId::kNone || caller_ == 0) return stack_;
  // A framework launches often, from deep stacks that show its user nothing.
  const bool is_frameworks_launch = binding_.trait == Trait::kLaunch && Site().from_library;
  const Address site = binding_.trait == Trait::kLaunch ? std::exchange(launch_site, 0) : 0;
  stack_ = is_frameworks_launch ? session_.stacks().InternHost({&caller_, 1})
                                : CaptureStack(session_.stacks(), caller_, site);
  return stack_;
}

CallSite HookedCall::Site() const {
  const std::string_view name = NameInSource(binding_.api, binding_.entry.name);
  // A framework's own kernels go through the runtime, and the user's through the driver.
  const bool launches_for_user = author_ == Author::kFramework && binding_.api == Api::kDriver &&
                                 binding_.trait == Trait::kLaunch;
  return {name.starts_with("__") ? "the kernel launch" : name, StackId::kNone,
          author_ != Author::kUser && !launches_for_user, binding_.api == Api::kDriver,
          runtime_version()};
}

CallStatus HookedCall::Describe(cudaError_t status) const {
  if (describer_) return (*describer_)(status);
  const Library& library = *binding_.entry.library;
  const char* name = nullptr;
  const char* text = nullptr;
  if (binding_.api == Api::kRuntime) {
    name = CUDACHECK_ORIGINAL(library, cudaGetErrorName)(status);
    text = CUDACHECK_ORIGINAL(library, cudaGetErrorString)(status);
  } else {
    CUDACHECK_ORIGINAL(library, cuGetErrorName)(static_cast<CUresult>(status), &name);
    CUDACHECK_ORIGINAL(library, cuGetErrorString)(static_cast<CUresult>(status), &text);
  }
  return {status, name != nullptr ? name : "an unknown status", text != nullptr ? text : "nothing"};
}

void HookedCall::OnCreated(HandleKind kind, uint64_t value) {
  CallSite site = Site();
  if (!site.from_library) site.stack = Stack();
  session_.analyzer().handles().OnCreated(kind, value, site);
}

cudaError_t HookedCall::Destroy(HandleKind kind, const void* handle) {
  Handles& handles = session_.analyzer().handles();
  const bool is_judged = IsJudged(Site());
  if (auto dead = is_judged ? handles.FindDestroyed(kind, AddressOf(handle)) : std::nullopt)
    return Run({.malformed = cudaErrorInvalidResourceHandle, .dead_handle = dead});
  handles.OnDestroyed(kind, AddressOf(handle), is_judged ? Stack() : StackId::kNone);
  return Query(Arguments(handle));
}

void HookedCall::NoteLaunchSite() const { launch_site = caller_; }

order::StreamRef HookedCall::Refer(cudaStream_t stream) {
  return {binding_.entry.Resolve(stream), session_.device().CurrentDevice(), thread_number};
}

cudaError_t HookedCall::RunForLibrary(Operation& operation) {
  operation.call = Site();
  operation.thread = thread_number;
  operation.stream = binding_.entry.Resolve(operation.stream);
  session_.device().Prepare(operation);
  const cudaError_t status = call_->forward();
  if (status == cudaSuccess) session_.analyzer().OnLibraryWork(operation);
  return status;
}

// The real runtime follows such a handle into freed memory, and so would the device's own
// questions.
void HookedCall::FindDeadHandle(Operation& operation) {
  const Handles& handles = session_.analyzer().handles();
  const auto find = [&](HandleKind kind, const void* handle) {
    if (handle != nullptr && !operation.dead_handle)
      operation.dead_handle = handles.FindDestroyed(kind, AddressOf(handle));
  };
  // A library keeps its stream, and has statuses of its own.
  if (binding_.api != Api::kRuntime || !IsJudged(operation.call)) return;
  find(HandleKind::kStream, operation.stream);
  find(HandleKind::kEvent, EventOf(operation));
  if (!operation.dead_handle) return;
  operation.call.stack = Stack();
  operation.stream = nullptr;
  operation.malformed = cudaErrorInvalidResourceHandle;
}

void HookedCall::Prepare(Operation& operation) {
  operation.call = Site();
  if (operation.TouchesMemory() || Session::TheOptions().timeline) operation.call.stack = Stack();
  FindDeadHandle(operation);
  operation.thread = thread_number;
  operation.stream = binding_.entry.Resolve(operation.stream);
  if (auto* kernel = operation.As<LaunchKernel>()) kernel->launch.stack = operation.call.stack;
  session_.device().Prepare(operation);
}

cudaError_t HookedCall::Reject(const Operation& operation, const Verdict& verdict) {
  cudaError_t status = cudaErrorInvalidValue;
  // The driver keeps no last error, and has the one status for all bad arguments.
  if (binding_.api == Api::kRuntime) {
    if (operation.malformed != cudaSuccess) status = operation.malformed;
    session_.device().SetLastError(*binding_.entry.library, status);
  }
  session_.device().OnFailedCall();
  session_.analyzer().After(operation, verdict, Describe(status));
  return status;
}

void HookedCall::NotePool() const {
  const FrameworkPool pool = PoolOf(caller_);
  if (pool == FrameworkPool::kPyTorch &&
      EnvironmentVariable("PYTORCH_NO_CUDA_MEMORY_CACHING").empty()) {
    session_.reporter().ReportLapse(
        {NameOf(Check::kOutOfBounds),
         "between the tensors in PyTorch's pool, which --no-pools turns off"});
  } else if (pool == FrameworkPool::kCuPy && EnvironmentVariable(kNoPoolsVariable).empty()) {
    session_.reporter().ReportLapse(
        {NameOf(Check::kOutOfBounds),
         "between the arrays in CuPy's pool, which --no-pools turns off"});
  }
}

void HookedCall::OnSuccess(const Operation& operation, const Verdict& verdict) {
  const NodeEdit::Kind edit = operation.edit.kind;
  if (const auto* allocate = operation.As<Allocate>()) {
    if (allocate->kind != MemoryKind::kArray) WatchCudaMemory(allocate->range);
    if (allocate->kind == MemoryKind::kDevice && author_ != Author::kUser) NotePool();
  } else if (operation.As<LaunchKernel>() || operation.As<LaunchGraph>()) {
    if (edit == NodeEdit::Kind::kNone || edit == NodeEdit::Kind::kCapture)
      ++session_.counts().launches;
  } else if (operation.As<Undecoded>()) {
    ++session_.counts().undecoded_calls;
  }
  session_.analyzer().After(operation, verdict, {});
}

cudaError_t HookedCall::Run(std::span<Operation> operations) try {
  CHECK(call_.has_value() && !operations.empty());
  if (is_librarys_) return RunForLibrary(operations.front());
  absl::InlinedVector<Verdict, 1> verdicts;
  for (Operation& operation : operations) {
    Prepare(operation);
    Verdict& verdict = verdicts.emplace_back();
    session_.analyzer().Before(operation, verdict);
    verdict.ApplyTo(operation);
    if (verdict.action == Verdict::Action::kProceed) continue;
    if (verdict.action == Verdict::Action::kShorten) {
      if (operation.size_argument != nullptr && verdict.safe_bytes != 0) {
        operation.As<Copy>()->SetWidth(*operation.size_argument = verdict.safe_bytes);
        continue;
      }
      // Unchecked it would have succeeded. Only a copy on its own can be left out unnoticed.
      if (operations.size() == 1 && !operation.is_node()) return cudaSuccess;
    }
    return Reject(operation, verdict);
  }

  const cudaError_t status = session_.device().Execute(operations, *call_);
  session_.StopIfUnable();
  if (status == cudaSuccess) {
    for (size_t i = 0; i < operations.size(); ++i) OnSuccess(operations[i], verdicts[i]);
  } else if (status != cudaErrorNotReady && binding_.trait != Trait::kNoStatus) {
    // One status stands for a whole batch, so it goes to the operation that is suspected.
    const auto suspect = std::ranges::find_if(verdicts, [](const Verdict& verdict) {
      return verdict.explained || verdict.if_refused != nullptr;
    });
    const size_t index = suspect != verdicts.end() ? suspect - verdicts.begin() : 0;
    operations[index].call.stack = Stack();
    session_.device().OnFailedCall();
    session_.analyzer().After(operations[index], verdicts[index], Describe(status));
  }
  return status;
} catch (const std::bad_alloc&) {
  RunOutOf(Resource::kMemory);
}

cudaError_t HookedCall::Query(const Arguments& arguments, const void* symbol) {
  CHECK(call_.has_value());
  if (is_librarys_) return call_->forward();
  const cudaError_t status = session_.device().Query(*call_, arguments);
  session_.StopIfUnable();
  if (status == cudaSuccess || status == cudaErrorNotReady || binding_.trait == Trait::kNoStatus) {
    return status;
  }
  session_.device().OnFailedCall();
  CallSite site = Site();
  site.stack = Stack();
  if (binding_.trait == Trait::kProbe || binding_.trait == Trait::kCpuProbe) {
    session_.analyzer().OnFailedProbe(site, Describe(status));
  } else {
    session_.analyzer().OnFailedQuery(site, Describe(status), AddressOf(symbol));
  }
  return status;
}

}  // namespace cudacheck
