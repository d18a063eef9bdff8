// Keeps SIGSEGV deliverable in threads that block it. Linux kills a process outright for a fault
// whose signal is blocked, and the mistake would go unreported.
//
// So SIGSTKFLT, which Linux never sends, is blocked in its place. Being part of the real mask, that
// stand-in is inherited by new threads, and restored by siglongjmp and at the end of a handler,
// just as SIGSEGV would be. The program reads back what it has set, except that SIGSTKFLT seems
// blocked exactly when SIGSEGV is.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace cudacheck {

// Until this is called, masks pass through unchanged. All below is async-signal-safe.
void WatchSignalMasks();

sigset_t RealMask(sigset_t programs);
sigset_t ProgramsMask(sigset_t real);

// For a thread that may have had SIGSEGV blocked in a way that did not pass here: before
// WatchSignalMasks, by a raw system call, or by the kernel for a handler.
void UnblockFaults();

// Whether the interrupted code would have died of a fault, whatever handler it has.
bool ProgramBlocksFaults(const ucontext_t& context);

// For a SIGSEGV that was sent and is no fault. If the program blocks it, it is made pending again.
bool PostponeIfBlocked(const siginfo_t& info, ucontext_t& context);

}  // namespace cudacheck
