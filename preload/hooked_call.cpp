#include "preload/hooked_call.h"

#include "absl/strings/str_format.h"
#include "preload/modules.h"
#include "preload/stack_capture.h"

namespace cudacheck {
namespace {

// Destructors that a child inherits call these, to no effect.
bool IsCleanUp(std::string_view name) {
  return name.find("Free") != name.npos || name.find("Destroy") != name.npos ||
         name.find("Unregister") != name.npos;
}

}  // namespace

bool HookedCall::IsCheckedRareCall(const Binding& binding, Address caller) {
  Session& session = *Session::Prepared();
  if (session.is_forked_child()) {
    const bool uses_cuda = !binding.Is(kStartUp) && !binding.Is(kProbe) && !binding.Is(kNoStatus) &&
                           !IsCleanUp(binding.entry.name);
    if (uses_cuda && !IsLibraryCode(caller)) session.ReportUseAfterFork(binding.entry.name, caller);
    return false;
  }
  // A library's memory is asked about when the program uses it, and its writes are assumed.
  if (binding.api == Api::kLibrary || !IsLibraryCode(caller)) return true;
  if (binding.Is(kLaunches)) {
    session.CountLaunch();
    session.CountUncheckedLaunch();
  }
  return false;
}

HookedCall::HookedCall(const Binding& binding, Address caller)
    : Call(binding.entry), binding_(binding), session_(*Session::Prepared()), caller_(caller) {
  if (binding.Is(kStartUp)) return;
  session_.device();
  if (!binding.Is(kNoStatus)) session_.CountCall();
  if (binding.Is(kWrites)) analyzer().OnUnseenWrite();
}

StackId HookedCall::Stack() {
  if (stack_ != StackId::kNone) return stack_;
  // A framework launches often, from deep stacks that show its user nothing.
  const bool is_frameworks_launch = binding_.Is(kLaunches) && IsLibraryCode(caller_);
  stack_ = is_frameworks_launch ? session_.stacks().InternHost({&caller_, 1})
                                : CaptureStack(session_.stacks(), caller_);
  return stack_;
}

CallSite HookedCall::Site() {
  const bool is_internal = entry().name.starts_with("__");
  return {is_internal ? "the kernel launch" : entry().name, Stack(), IsLibraryCode(caller_)};
}

FailedStatus HookedCall::Describe(int status) const {
  const Library& library = *entry().library;
  const char* name = "an unknown status";
  const char* text = name;
  if (binding_.api == Api::kRuntime) {
    name = library.Original<const char*(int)>("cudaGetErrorName")(status);
    text = library.Original<const char*(int)>("cudaGetErrorString")(status);
  } else {
    library.Original<int(int, const char**)>("cuGetErrorName")(status, &name);
    library.Original<int(int, const char**)>("cuGetErrorString")(status, &text);
  }
  return {status, name != nullptr ? name : "an unknown status", text != nullptr ? text : "nothing"};
}

void* HookedCall::Resolve() {
  void* function = device().Implementation(entry());
  if (function == nullptr) {
    session_.Refuse({.cause = absl::StrFormat("the CPU device does not have %s", entry().name),
                     .way_out = "run this program on a GPU, with device=gpu.",
                     .traces = {{Role::kHere, Stack()}}});
  }
  binding_.implementation.store(function, std::memory_order_relaxed);
  return function;
}

cudaError_t HookedCall::Reject(cudaError_t status) {
  explained_ = true;
  // The driver keeps no last error, and its CUDA_ERROR_INVALID_VALUE has the same number.
  return binding_.api == Api::kRuntime ? device().Fail(status) : cudaErrorInvalidValue;
}

void HookedCall::OnFailure(int status) {
  // Polling loops must stay fast.
  if (status == cudaErrorNotReady) return;
  device().OnFailedCall();
  analyzer().OnFailure(Site(), Describe(status), explained_ || binding_.Is(kProbe));
}

}  // namespace cudacheck
