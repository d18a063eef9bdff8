#include "base/exhaustion.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "base/address_space.h"
#include "base/give_up.h"

namespace cudacheck {
namespace {

constexpr uint64_t kLastReportBytes = 16 << 20;

constinit std::atomic<void*> last_report_memory = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local int bad_alloc_catchers = 0;

void ReleaseLastReportMemory() {
  if (void* memory = last_report_memory.exchange(nullptr))
    Unmap({AddressOf(memory), kLastReportBytes});
}

rlim_t LimitOn(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

bool IsLimited(int resource) { return LimitOn(resource) != RLIM_INFINITY; }

}  // namespace

std::string_view WayOutOfShortage(Resource resource) {
  if (resource == Resource::kThreads) {
    return IsLimited(RLIMIT_AS)
               ? "raise the limit on processes (ulimit -u) or on address space (ulimit -v)."
               : "raise the limit on processes (ulimit -u, or a container's --pids-limit).";
  }
  if (IsLimited(RLIMIT_AS))
    return "raise the limit on address space (ulimit -v), or try a smaller input or "
           "detect_races=0.";
  if (IsLimited(RLIMIT_DATA))
    return "raise the limit on data (ulimit -d), or try a smaller input or detect_races=0.";
  return "try a smaller input, detect_races=0, which saves the most memory, or a GPU.";
}

bool FitsMemoryLimit(uint64_t bytes) {
  const rlim_t limit = std::min(LimitOn(RLIMIT_AS), LimitOn(RLIMIT_DATA));
  return limit != RLIM_INFINITY && bytes < limit;
}

void RunOutOf(Resource resource) {
  ReleaseLastReportMemory();
  GiveUp(resource == Resource::kMemory ? "the checker ran out of memory"
                                       : "the checker cannot start a thread",
         WayOutOfShortage(resource));
}

CatchingBadAlloc::CatchingBadAlloc() { ++bad_alloc_catchers; }
CatchingBadAlloc::~CatchingBadAlloc() { --bad_alloc_catchers; }

void OnHeapExhausted() {
  if (bad_alloc_catchers == 0) RunOutOf(Resource::kMemory);
  ReleaseLastReportMemory();
}

void ReserveMemoryForLastReport() { last_report_memory = MapApart(kLastReportBytes); }

}  // namespace cudacheck
