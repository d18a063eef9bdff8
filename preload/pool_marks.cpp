// The functions that <cudacheck/pool.h> looks up.
#include "base/inside_checker.h"
#include "preload/interpose.h"
#include "preload/session.h"
#include "preload/stack_capture.h"

namespace cudacheck {

CUDACHECK_EXPORT void cudacheck_on_pool_alloc(const void* block, size_t size) {
  const InsideChecker inside;
  Session* session = Session::Running();
  const Range range{AddressOf(block), size};
  if (session == nullptr || size == 0 || !session->analyzer().Knows(range.begin)) return;
  const StackId stack = CaptureStack(session->stacks(), AddressOf(__builtin_return_address(0)));
  session->device().AddPoolBlock(range);
  session->analyzer().After(
      {.action = Allocate{MemoryKind::kPoolBlock, range}, .call = {"cudacheck_pool_alloc", stack}},
      {}, {});
}

CUDACHECK_EXPORT void cudacheck_on_pool_free(const void* block, size_t /*size*/) {
  const InsideChecker inside;
  Session* session = Session::Running();
  if (session == nullptr || block == nullptr) return;
  const StackId stack = CaptureStack(session->stacks(), AddressOf(__builtin_return_address(0)));
  Verdict verdict;
  session->analyzer().Before({.action = Free{Free::Family::kPoolBlock, AddressOf(block)},
                              .call = {"cudacheck_pool_free", stack}},
                             verdict);
  if (verdict.action == Verdict::Action::kProceed)
    session->device().RemovePoolBlock(AddressOf(block));
}

}  // namespace cudacheck
