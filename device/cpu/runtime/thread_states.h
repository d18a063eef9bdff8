// What Linux tells of whether the process's threads can still do anything.
#pragma once

#include <sys/types.h>

#include <set>

namespace cudacheck::cpu::cudart {

// Whether the thread waits for anything but a processor or a disk.
bool IsAsleep(pid_t thread);

// Whether every other thread is one of `known`, is one of the engine's, or waits for a thread of
// this process without a time limit, as in a join or on a condition variable. Then none of them
// will ever run again, unless the caller wakes it. If Linux does not tell, the answer is no.
bool OthersSleepForGood(const std::set<pid_t>& known);

}  // namespace cudacheck::cpu::cudart
