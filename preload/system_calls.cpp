// The C library's functions that hand a buffer to the kernel. A system call gets no page fault
// that the device could handle: on a protected page it fails. So the device is told beforehand.
#include <sys/uio.h>

#include <span>

#include "preload/interpose.h"
#include "preload/session.h"
#include "preload/stack_capture.h"
#include "preload/x86_64/abi.h"

namespace cudacheck {
namespace {

void Announce(Range buffer, bool is_write, Address caller) {
  Session* session = Session::Running();
  if (session == nullptr || Call::Current() != nullptr) return;
  if (const auto unsynced = session->device().OnSystemCall(buffer, is_write)) {
    session->analyzer().OnUnsyncedAccess(*unsynced, CaptureStack(session->stacks(), caller));
  }
}

void AnnounceVector(Word vector, Word count, bool is_write, Address caller) {
  if (Session::Running() == nullptr || vector == 0 || static_cast<int>(count) <= 0) return;
  for (const iovec& part : std::span(reinterpret_cast<iovec*>(vector), static_cast<int>(count))) {
    Announce({reinterpret_cast<Address>(part.iov_base), part.iov_len}, is_write, caller);
  }
}

}  // namespace

// All their arguments travel in six integer registers. The symbol is given by a label, since the
// library's headers declare these functions, and with fortification also define them.
#define CUDACHECK_BEFORE(name, ...)                                                          \
  constinit NextFunction<Word(Word, Word, Word, Word, Word, Word)> next_##name(#name);       \
  CUDACHECK_EXPORT Word cudacheck_##name(Word, Word, Word, Word, Word, Word) __asm__(#name); \
  Word cudacheck_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                    \
    const auto caller = reinterpret_cast<Address>(__builtin_return_address(0));              \
    __VA_ARGS__;                                                                             \
    return next_##name.get()(a, b, c, d, e, f);                                              \
  }

CUDACHECK_BEFORE(read, Announce({b, c}, true, caller))
CUDACHECK_BEFORE(__read_chk, Announce({b, c}, true, caller))
CUDACHECK_BEFORE(pread, Announce({b, c}, true, caller))
CUDACHECK_BEFORE(pread64, Announce({b, c}, true, caller))
CUDACHECK_BEFORE(recv, Announce({b, c}, true, caller))
CUDACHECK_BEFORE(recvfrom, Announce({b, c}, true, caller))
CUDACHECK_BEFORE(readv, AnnounceVector(b, c, true, caller))
CUDACHECK_BEFORE(fread, Announce({a, b* c}, true, caller))
CUDACHECK_BEFORE(fread_unlocked, Announce({a, b* c}, true, caller))
CUDACHECK_BEFORE(__fread_chk, Announce({a, c* d}, true, caller))
CUDACHECK_BEFORE(write, Announce({b, c}, false, caller))
CUDACHECK_BEFORE(pwrite, Announce({b, c}, false, caller))
CUDACHECK_BEFORE(pwrite64, Announce({b, c}, false, caller))
CUDACHECK_BEFORE(send, Announce({b, c}, false, caller))
CUDACHECK_BEFORE(sendto, Announce({b, c}, false, caller))
CUDACHECK_BEFORE(writev, AnnounceVector(b, c, false, caller))
CUDACHECK_BEFORE(fwrite, Announce({a, b* c}, false, caller))
CUDACHECK_BEFORE(fwrite_unlocked, Announce({a, b* c}, false, caller))

// Signal handlers use these two, and must not be the first to look them up.
[[gnu::constructor]] static void FindReadAndWrite() {
  next_read.get();
  next_write.get();
}

}  // namespace cudacheck
