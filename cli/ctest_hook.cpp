// Preloaded into ctest, which tells a test nothing of its name. Each test is started through the
// cudacheck command, which looks the name up. It needs nothing but libc.
#include "cli/ctest_hook.h"

#include <alloca.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

// ctest calls this between fork and exec, so it must not allocate.
extern "C" [[gnu::visibility("default")]] int execvp(const char* file, char* const* argv) noexcept {
  char* starter = std::getenv(cudacheck::cli::kTestStarterVariable);
  if (starter == nullptr || std::strcmp(program_invocation_short_name, "ctest") != 0)
    return execvpe(file, argv, environ);
  size_t count = 0;
  while (argv[count] != nullptr) ++count;
  auto** command = static_cast<char**>(alloca((count + 4) * sizeof(char*)));
  command[0] = starter;
  command[1] = const_cast<char*>(cudacheck::cli::kStartTestWord);
  command[2] = const_cast<char*>(file);
  std::memcpy(command + 3, argv, (count + 1) * sizeof(char*));
  return execv(starter, command);
}
