// The functions that <cudacheck/pool.h> looks up.
#include "preload/interpose.h"
#include "preload/session.h"
#include "preload/stack_capture.h"

namespace cudacheck {

CUDACHECK_EXPORT void cudacheck_on_pool_alloc(const void* block, size_t size) {
  Session* session = Session::Running();
  const Range range{reinterpret_cast<Address>(block), size};
  if (session == nullptr || size == 0 || !session->analyzer().Knows(range.begin)) return;
  const auto caller = reinterpret_cast<Address>(__builtin_return_address(0));
  session->analyzer().OnAllocation(
      {.call = {"cudacheck_pool_alloc", CaptureStack(session->stacks(), caller)},
       .kind = MemoryKind::kPoolBlock,
       .range = range});
  session->device().AddPoolBlock(range);
}

CUDACHECK_EXPORT void cudacheck_on_pool_free(const void* block, size_t /*size*/) {
  Session* session = Session::Running();
  if (session == nullptr || block == nullptr) return;
  const auto caller = reinterpret_cast<Address>(__builtin_return_address(0));
  const FreeEvent free{{"cudacheck_pool_free", CaptureStack(session->stacks(), caller)},
                       FreeEvent::Family::kDevice,
                       reinterpret_cast<Address>(block)};
  if (session->analyzer().OnPoolFree(free)) session->device().RemovePoolBlock(free.pointer);
}

}  // namespace cudacheck
