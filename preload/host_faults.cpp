#include "preload/host_faults.h"

#include "absl/functional/function_ref.h"
#include "base/address_space.h"
#include "preload/hooked_call.h"
#include "preload/session.h"
#include "preload/stack_capture.h"
#include "preload/x86_64/abi.h"

namespace cudacheck {
namespace {

constexpr size_t kReportStackBytes = 8 << 20;

[[gnu::tls_model(
    "initial-exec")]] constinit thread_local const absl::FunctionRef<void()>* work_on_large_stack =
    nullptr;

// The handler may be on a small alternate stack, and reading debug information needs a deep one.
void RunOnLargeStack(absl::FunctionRef<void()> work) {
  // gdb could not find its way back from another stack to the program's frames.
  if (Session::TheOptions().break_on_error) return work();
  void* stack = MapApart(kReportStackBytes);
  if (stack == nullptr) return work();
  // The contexts lie on the new stack too, at its far end.
  auto* contexts = static_cast<ucontext_t*>(stack);
  ucontext_t& there = contexts[0];
  getcontext(&there);
  there.uc_stack = {
      .ss_sp = contexts + 2, .ss_flags = 0, .ss_size = kReportStackBytes - 2 * sizeof(ucontext_t)};
  there.uc_link = &contexts[1];
  work_on_large_stack = &work;
  makecontext(
      &there, [] { (*work_on_large_stack)(); }, 0);
  swapcontext(&contexts[1], &there);
  work_on_large_stack = nullptr;
  Unmap({AddressOf(stack), kReportStackBytes});
}

}  // namespace

bool OnSegmentationFault(Session& session, const siginfo_t& info, ucontext_t& context,
                         bool program_has_handler) {
  if (work_on_large_stack != nullptr) return false;
  const InsideChecker inside;
  const auto address = reinterpret_cast<Address>(info.si_addr);
  const bool is_write = IsWriteFault(context);
  const HookedCall* call = HookedCall::Current();
  const auto stack = [&] {
    return CaptureInterruptedStack(session.stacks(), context, call != nullptr ? call->caller() : 0);
  };

  if (info.si_code == SEGV_ACCERR) {
    const HostAccess access{
        .bytes = {address, 1}, .is_write = is_write, .by_program = call == nullptr};
    const PageFault fault = session.watch().OnPageFault(access, context);
    if (fault.polled != 0) session.analyzer().order().OnPolled(fault.polled);
    if (fault.unsynced)
      RunOnLargeStack([&] { session.analyzer().OnUnsyncedAccess(*fault.unsynced, stack()); });
    if (fault.handled) return true;
  }
  // A program that handles its own faults may take many, and anywhere, even inside malloc.
  if (program_has_handler && !session.analyzer().FindForLibc(address)) return false;
  RunOnLargeStack([&] {
    // A launch takes no host buffer, so a crash in one is not the program's doing.
    const bool blames_call = call != nullptr && call->binding().trait != Trait::kLaunch;
    const HostFault fault{address, is_write, program_has_handler,
                          blames_call ? call->binding().entry.name : ""};
    if (!session.analyzer().OnHostFault(fault, stack)) return;
    session.Stop();
  });
  return false;
}

}  // namespace cudacheck
