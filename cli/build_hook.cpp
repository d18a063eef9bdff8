// Preloaded into every process of a build: a compiler, linker or strip turns into the cudacheck
// command before it has run. Unlike wrappers on the PATH, this reaches compilers named by absolute
// paths, and leaves no temporary path in a CMake cache. It needs nothing but libc.
#include "cli/build_hook.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

namespace cudacheck::cli {
namespace {

// glibc passes a constructor the arguments of main.
[[gnu::constructor]] void WrapIfTool(int argc, char** argv) {
  char* wrapper = std::getenv(kWrapperVariable);
  std::array<char, PATH_MAX> path{};
  if (wrapper == nullptr || readlink("/proc/self/exe", path.data(), path.size() - 1) <= 0) return;
  const Tool tool = ToolNamed(std::strrchr(path.data(), '/') + 1);
  if (tool == Tool::kNone || (tool != Tool::kLinker && std::getenv(kInCompilerVariable) != nullptr))
    return;

  auto** command = static_cast<char**>(std::calloc(argc + 4, sizeof(char*)));
  if (command == nullptr) return;
  command[0] = wrapper;
  command[1] = const_cast<char*>(kWrapToolWord);
  command[2] = path.data();
  std::memcpy(command + 3, argv, argc * sizeof(char*));
  execv(wrapper, command);
  std::free(command);
}

}  // namespace
}  // namespace cudacheck::cli
