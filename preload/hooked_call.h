// The one pipeline of an intercepted call: the analyzer judges its operations, the device carries
// them out, and the analyzer learns what came of that.
#pragma once

#include <span>

#include "base/inside_checker.h"
#include "device/call.h"
#include "operations/operation.h"
#include "preload/entry_points.h"
#include "preload/modules.h"
#include "preload/session.h"

namespace cudacheck {

// While one lives, the thread's other CUDA calls go straight to their originals.
class HookedCall {
 public:
  // Null outside an intercepted call. Async-signal-safe.
  static HookedCall* Current() { return current_; }

  // Whether the call is to be followed. If not, the original is called.
  static bool IsChecked(const Binding& binding, Address caller) {
    if (current_ != nullptr) return false;
    return (binding.api == Api::kRuntime && !Session::Prepared()->is_forked_child()) ||
           IsCheckedRareCall(binding, caller);
  }

  HookedCall(const Binding& binding, Address caller);
  ~HookedCall() { current_ = nullptr; }
  HookedCall(const HookedCall&) = delete;
  HookedCall& operator=(const HookedCall&) = delete;

  // It must outlive the calls below.
  void set_forward(Forward forward) { call_.emplace(Call{binding_.entry, forward}); }
  // So must this. It names the statuses of a library, which has its own.
  void set_describer(absl::FunctionRef<CallStatus(cudaError_t)> describer) {
    describer_.emplace(describer);
  }

  // Makes the original call, on either device and unjudged.
  cudaError_t PassOn() { return call_->forward(); }

  cudaError_t Run(std::span<Operation> operations);
  cudaError_t Run(Operation operation) { return Run({&operation, 1}); }
  // For a call that is no operation. `symbol` is the device variable that it names, if any.
  cudaError_t Query(const Arguments& arguments, const void* symbol = nullptr);
  // The call has given the program a handle.
  void OnCreated(HandleKind kind, uint64_t value);
  // For a call that destroys a stream or an event. It fails if that has been done before.
  cudaError_t Destroy(HandleKind kind, const void* handle);
  // The call is the first half of a <<< >>>, and the thread's next launch is the second.
  void NoteLaunchSite() const;

  // Whether a library calls the driver itself. Such a call is not judged; only its order matters.
  bool is_librarys() const { return is_librarys_; }
  // Of the calling thread.
  order::StreamRef Refer(cudaStream_t stream);

  const Binding& binding() const { return binding_; }
  int runtime_version() const { return binding_.entry.library->RuntimeVersion(); }
  Address caller() const { return caller_; }
  Session& session() { return session_; }
  // The program's stack, captured at the first request.
  StackId Stack();
  // Without the stack.
  CallSite Site() const;

 private:
  static bool IsCheckedRareCall(const Binding& binding, Address caller);
  CallStatus Describe(cudaError_t status) const;
  cudaError_t RunForLibrary(Operation& operation);
  void Prepare(Operation& operation);
  void FindDeadHandle(Operation& operation);
  cudaError_t Reject(const Operation& operation, const Verdict& verdict);
  void NotePool() const;
  void OnSuccess(const Operation& operation, const Verdict& verdict);

  // Initial-exec: dynamic TLS may allocate, and this is read in malloc and in signal handlers.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local HookedCall* current_;

  const InsideChecker inside_;
  const Binding& binding_;
  Session& session_;
  const Address caller_;
  const Author author_;  // of the caller, or of the script that it calls for
  const bool is_librarys_;
  std::optional<Call> call_;
  std::optional<absl::FunctionRef<CallStatus(cudaError_t)>> describer_;
  StackId stack_ = StackId::kNone;
};

}  // namespace cudacheck
