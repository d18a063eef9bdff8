// The C library's functions that hand a buffer to the kernel. A system call gets no page fault
// that we could handle: on a protected page it just fails. So the device is told beforehand, and a
// failure is judged as the fault would have been.
#include <sys/uio.h>

#include <cerrno>
#include <span>

#include "preload/hooked_call.h"
#include "preload/interpose.h"
#include "preload/session.h"
#include "preload/stack_capture.h"
#include "preload/x86_64/abi.h"

namespace cudacheck {
namespace {

enum BufferIs { kRead, kWritten };

class BufferUse {
 public:
  BufferUse(Range buffer, BufferIs use)
      : one_{reinterpret_cast<void*>(buffer.begin), buffer.size},
        buffers_(&one_, 1),
        is_write_(use == kWritten) {}
  BufferUse(Word vector, int count, BufferIs use)
      : buffers_(reinterpret_cast<const iovec*>(vector), vector != 0 ? std::max(count, 0) : 0),
        is_write_(use == kWritten) {}
  BufferUse(const BufferUse&) = delete;

  void Announce(Session& session, Address caller) const {
    const InsideChecker inside;
    for (const iovec& buffer : buffers_) {
      const Range bytes{AddressOf(buffer.iov_base), buffer.iov_len};
      if (const auto unsynced = session.watch().OnSystemCall({bytes, is_write_})) {
        session.analyzer().OnUnsyncedAccess(*unsynced, CaptureStack(session.stacks(), caller));
      }
    }
  }

  void JudgeFailure(Session& session, Address caller) const {
    const InsideChecker inside;
    for (const iovec& buffer : buffers_) {
      const auto address = AddressOf(buffer.iov_base);
      if (buffer.iov_len != 0 && session.analyzer().FindForLibc(address) &&
          session.analyzer().OnHostFault({address, is_write_},
                                         [&] { return CaptureStack(session.stacks(), caller); })) {
        session.Stop();
      }
    }
    errno = EFAULT;
  }

 private:
  iovec one_{};
  std::span<const iovec> buffers_;
  bool is_write_;
};

}  // namespace

// Defines `name`, whose arguments a to f are all words in registers. The symbol is named by an asm
// label, because the library's headers declare these functions with their real types, and under
// _FORTIFY_SOURCE also define them.
#define CUDACHECK_AROUND(name, ...)                                                          \
  constinit NextFunction<Word(Word, Word, Word, Word, Word, Word)> next_##name(#name);       \
  CUDACHECK_EXPORT Word cudacheck_##name(Word, Word, Word, Word, Word, Word) __asm__(#name); \
  Word cudacheck_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                    \
    const auto caller = AddressOf(__builtin_return_address(0));                              \
    Session* session = HookedCall::Current() == nullptr ? Session::Running() : nullptr;      \
    const BufferUse use(__VA_ARGS__);                                                        \
    if (session != nullptr) use.Announce(*session, caller);                                  \
    const Word result = next_##name.get()(a, b, c, d, e, f);                                 \
    if (session != nullptr && errno == EFAULT) use.JudgeFailure(*session, caller);           \
    return result;                                                                           \
  }

CUDACHECK_AROUND(read, {b, c}, kWritten)
CUDACHECK_AROUND(__read_chk, {b, c}, kWritten)
CUDACHECK_AROUND(pread, {b, c}, kWritten)
CUDACHECK_AROUND(pread64, {b, c}, kWritten)
CUDACHECK_AROUND(recv, {b, c}, kWritten)
CUDACHECK_AROUND(recvfrom, {b, c}, kWritten)
CUDACHECK_AROUND(readv, b, c, kWritten)
CUDACHECK_AROUND(preadv, b, c, kWritten)
CUDACHECK_AROUND(preadv64, b, c, kWritten)
CUDACHECK_AROUND(preadv2, b, c, kWritten)
CUDACHECK_AROUND(preadv64v2, b, c, kWritten)
CUDACHECK_AROUND(fread, {a, b* c}, kWritten)
CUDACHECK_AROUND(fread_unlocked, {a, b* c}, kWritten)
CUDACHECK_AROUND(__fread_chk, {a, c* d}, kWritten)
CUDACHECK_AROUND(write, {b, c}, kRead)
CUDACHECK_AROUND(pwrite, {b, c}, kRead)
CUDACHECK_AROUND(pwrite64, {b, c}, kRead)
CUDACHECK_AROUND(send, {b, c}, kRead)
CUDACHECK_AROUND(sendto, {b, c}, kRead)
CUDACHECK_AROUND(writev, b, c, kRead)
CUDACHECK_AROUND(pwritev, b, c, kRead)
CUDACHECK_AROUND(pwritev64, b, c, kRead)
CUDACHECK_AROUND(pwritev2, b, c, kRead)
CUDACHECK_AROUND(pwritev64v2, b, c, kRead)
CUDACHECK_AROUND(fwrite, {a, b* c}, kRead)
CUDACHECK_AROUND(fwrite_unlocked, {a, b* c}, kRead)

}  // namespace cudacheck
