// Preloaded into every process of a build: a compiler turns into the cudacheck command before it
// has run. Unlike wrappers on the PATH, this reaches compilers named by absolute paths, and leaves
// no temporary path in a CMake cache. It needs nothing but libc.
#include "cli/build_hook.h"

#include <fnmatch.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

namespace cudacheck::cli {
namespace {

// Such as nvcc, g++, clang-14 and x86_64-linux-gnu-g++-12, but not gcc-ar or clang-format.
constexpr char kCompilers[] = "?(*-)@(nvcc|cc|c++|gcc|g++|clang|clang++)?(-+([0-9.]))";

// glibc passes a constructor the arguments of main.
[[gnu::constructor]] void WrapIfCompiler(int argc, char** argv) {
  char* wrapper = std::getenv(kWrapperVariable);
  std::array<char, PATH_MAX> path{};
  if (wrapper == nullptr || readlink("/proc/self/exe", path.data(), path.size() - 1) <= 0) return;
  if (fnmatch(kCompilers, std::strrchr(path.data(), '/') + 1, FNM_EXTMATCH) != 0) return;

  auto** command = static_cast<char**>(std::calloc(argc + 4, sizeof(char*)));
  if (command == nullptr) return;
  command[0] = wrapper;
  command[1] = const_cast<char*>(kWrapCompilerWord);
  command[2] = path.data();
  std::memcpy(command + 3, argv, argc * sizeof(char*));
  execv(wrapper, command);
  std::free(command);
}

}  // namespace
}  // namespace cudacheck::cli
