#include "device/cpu/runtime/thread_states.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>

#include "engine/settings.h"

namespace cudacheck::cpu::cudart {
namespace {

constexpr char kThreadsFolder[] = "/proc/self/task/";

// The first line of one of the thread's files.
std::string Fact(pid_t thread, const char* name) {
  std::ifstream file(kThreadsFolder + std::to_string(thread) + "/" + name);
  std::string line;
  std::getline(file, line);
  return line;
}

bool WaitsWithoutLimit(pid_t thread) {
  std::istringstream call(Fact(thread, "syscall"));
  uint64_t number = 0, address = 0, operation = 0, value = 0, limit = 0;
  call >> number >> std::hex >> address >> operation >> value >> limit;
  const uint64_t command = operation & FUTEX_CMD_MASK;
  // A futex that is not private may be another process's to wake. But a join waits on such a one,
  // for as long as it holds the number of a thread.
  const bool within_process = (operation & FUTEX_PRIVATE_FLAG) != 0 ||
                              std::filesystem::exists(kThreadsFolder + std::to_string(value));
  return call && number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
         limit == 0 && within_process;
}

// How much each of the other threads has run, if all are asleep.
std::optional<std::map<pid_t, std::string>> Sleepers(const std::set<pid_t>& known) {
  std::map<pid_t, std::string> sleepers;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(kThreadsFolder, error)) {
    const pid_t thread = std::stoi(entry.path().filename());
    if (thread == gettid() || known.contains(thread)) continue;
    if (Fact(thread, "comm") == engine::kWorkerThreadName) continue;
    sleepers[thread] = Fact(thread, "schedstat");
    if (!WaitsWithoutLimit(thread)) return std::nullopt;
  }
  return error ? std::nullopt : std::optional(sleepers);
}

}  // namespace

bool IsAsleep(pid_t thread) {
  // The state follows the name, which is in parentheses and may hold any character.
  const std::string facts = Fact(thread, "stat");
  const size_t name_end = facts.rfind(')');
  return name_end == std::string::npos || facts.compare(name_end, 3, ") S") == 0;
}

bool OthersSleepForGood(const std::set<pid_t>& known) {
  // During one look, a thread may wake another that has been looked at, and fall asleep itself.
  const auto first = Sleepers(known);
  return first && first == Sleepers(known);
}

}  // namespace cudacheck::cpu::cudart
