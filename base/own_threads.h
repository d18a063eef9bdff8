// The checker's own threads.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <functional>
#include <optional>

namespace cudacheck {

enum class StackSize : uint8_t {
  kSmall,  // there may be one such thread for each core, and stacks count against `ulimit -v`
  kUsual,  // as the program's threads have, for one that may run the program's functions
};

// Runs `main` inside the checker (see InsideChecker). The thread takes none of the signals that are
// sent to the process. The caller joins it. Empty if a limit refuses it.
std::optional<pthread_t> TryStartThread(const char* name, StackSize stack,
                                        std::function<void()> main);

// For a detached thread that the run cannot do without: if it is refused, the run ends.
void StartThread(const char* name, std::function<void()> main);

}  // namespace cudacheck
