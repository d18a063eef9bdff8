// The core runs with whichever libstdc++ the program has loaded, and Anaconda's Python brings that
// of GCC 11. This is the one function for which GCC 12 would ask a newer version.
#include <pthread.h>

#include <condition_variable>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE == 12
void std::condition_variable::wait(std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}
#endif
