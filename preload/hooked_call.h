// What every hook does around the call that it intercepts.
#pragma once

#include <type_traits>

#include "analyzer/host_events.h"
#include "device/call.h"
#include "preload/entry_points.h"
#include "preload/session.h"
#include "preload/x86_64/abi.h"

namespace cudacheck {

class HookedCall final : public Call {
 public:
  // Whether the call is the program's own, and is to be checked. If not, the original is called.
  static bool IsChecked(const Binding& binding, Address caller) {
    if (Call::Current() != nullptr) return false;
    return (binding.api == Api::kRuntime && !Session::Prepared()->is_forked_child()) ||
           IsCheckedRareCall(binding, caller);
  }
  static const HookedCall* Current() { return static_cast<const HookedCall*>(Call::Current()); }

  HookedCall(const Binding& binding, Address caller);
  ~HookedCall() { session_.StopIfUnable(); }

  const Binding& binding() const { return binding_; }
  Address caller() const { return caller_; }
  Session& session() { return session_; }
  Analyzer& analyzer() { return session_.analyzer(); }
  Device& device() { return session_.device(); }

  StackId Stack() override;
  CallSite Site();
  FailedStatus Describe(int status) const;

  // Has the device carry the call out. The arguments must have the entry point's own types.
  template <typename Result = cudaError_t, typename... Arguments>
  Result Forward(Arguments... arguments) {
    void* function = binding_.implementation.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]]
      function = Resolve();
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }

  // Fails the call without passing it on.
  cudaError_t Reject(cudaError_t status = cudaErrorInvalidValue);
  // The call's failure has been reported, or is the hook's to judge.
  void MarkExplained() { explained_ = true; }
  void OnStatus(int status) {
    if (status != 0 && !binding_.Is(kNoStatus)) [[unlikely]]
      OnFailure(status);
  }

 private:
  static bool IsCheckedRareCall(const Binding& binding, Address caller);
  void* Resolve();
  void OnFailure(int status);

  const Binding& binding_;
  Session& session_;
  Address caller_;
  StackId stack_ = StackId::kNone;
  bool explained_ = false;
};

// Gives a hook, `Result hook(HookedCall&, Arguments...)`, the entry point's own signature.
template <auto Hook>
struct Entrance;

template <typename Result, typename... Arguments, Result (*Hook)(HookedCall&, Arguments...)>
struct Entrance<Hook> {
  static Result Enter(Arguments... arguments) {
    const Binding& binding = *entered_binding;
    const auto caller = reinterpret_cast<Address>(__builtin_return_address(0));
    if (!HookedCall::IsChecked(binding, caller)) {
      return reinterpret_cast<Result (*)(Arguments...)>(binding.entry.original)(arguments...);
    }
    HookedCall call(binding, caller);
    if constexpr (std::is_void_v<Result> || std::is_pointer_v<Result>) {
      return Hook(call, arguments...);
    } else {
      const Result result = Hook(call, arguments...);
      call.OnStatus(static_cast<int>(result));
      return result;
    }
  }
};

template <auto Hook>
HookRow Row(std::string_view name, uint8_t traits = kPlain) {
  return {name, reinterpret_cast<void*>(&Entrance<Hook>::Enter), traits};
}

// The hook of a function whose arguments the analyzer does not need.
inline Word PassOn(HookedCall& call, Word a, Word b, Word c, Word d, Word e, Word f,
                   StackWords rest) {
  return call.Forward<Word>(a, b, c, d, e, f, rest);
}

}  // namespace cudacheck
