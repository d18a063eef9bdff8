// What happens when the machine has no more to give. That is never the program's mistake, and no
// CUDA status fits it, so the run ends as incomplete.
#pragma once

#include <cstdint>
#include <string_view>

namespace cudacheck {

enum class Resource : uint8_t { kMemory, kThreads };

// Names the limit that is to blame, if one is set. It does not allocate.
std::string_view WayOutOfShortage(Resource resource);

// Whether a limit on memory is set, and would leave room for so much in an empty process.
bool FitsMemoryLimit(uint64_t bytes);

// Ends the process as GiveUp does.
[[noreturn]] void RunOutOf(Resource resource);

// While one lives, the thread gets std::bad_alloc if the checker's heap cannot grow. It is for code
// that catches that, and has more to report than RunOutOf would.
class CatchingBadAlloc {
 public:
  CatchingBadAlloc();
  ~CatchingBadAlloc();
  CatchingBadAlloc(const CatchingBadAlloc&) = delete;
  CatchingBadAlloc& operator=(const CatchingBadAlloc&) = delete;
};

// Returns, so that the allocation fails, only under a CatchingBadAlloc.
void OnHeapExhausted();

// Holds back some memory, with which RunOutOf can still write a report.
void ReserveMemoryForLastReport();

}  // namespace cudacheck
