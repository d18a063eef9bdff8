// Every other call of the driver API is a gap: going on would give a wrong result.
#include <execinfo.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "driver_stand_in/queries.h"
#include "elf/loaded_modules.h"
#include "report/reporter.h"

namespace cudacheck::stand_in {
namespace {

constexpr int kNotInitialized = 3;  // CUDA_ERROR_NOT_INITIALIZED

// What the runtime asks of any driver that it finds.
constexpr std::string_view kProbes = "cuGetProcAddress*,cuGetExportTable";

[[gnu::noinline]] int EndAsIncomplete(const char* name) {
  std::array<void*, 32> callers{};
  std::vector<Address> addresses;
  for (void* caller : std::span(callers.data(), backtrace(callers.data(), callers.size()))) {
    addresses.push_back(reinterpret_cast<Address>(caller));
  }
  StackDepot stacks;
  const char* text = std::getenv("CUDACHECK_OPTIONS");
  const Options options = ParseOptions(text != nullptr ? text : "").value_or(Options());
  if (const auto reporter = Reporter::Create(options, stacks, nullptr); reporter.ok()) {
    (*reporter)->ReportGap({.cause = std::string("the program calls ") + name +
                                     " of the driver API, which needs a GPU",
                            .way_out = "run it on a GPU, or use the runtime API here.",
                            .traces = {{Role::kHere, stacks.InternHost(addresses)}}});
  }
  std::fflush(nullptr);
  // Not through exit or _exit, where the checker would sum the run up as clean.
  return syscall(SYS_exit_group, kIncompleteStatus);
}

[[gnu::noinline]] int Unsupported(const char* name) {
  return !IsLinked() || MatchesAny(kProbes, name) ? kNotInitialized : EndAsIncomplete(name);
}

}  // namespace

bool IsLinked() {
  return std::ranges::any_of(LoadedModules(), [](const LoadedModule& module) {
    return std::ranges::count(module.needed, "libcuda.so.1") > 0;
  });
}

}  // namespace cudacheck::stand_in

// A runtime that looks for a driver asks for cuInit as of its first version, and copes with a
// refusal. libcu++'s streams and events ask as of CUDA 12, and would only abort.
extern "C" [[gnu::visibility("default")]] int cuGetProcAddress_v2(const char* name, void**,
                                                                  int version) {
  using namespace cudacheck::stand_in;
  const bool is_needed = name != nullptr && std::string_view(name) == "cuInit" && version == 12000;
  return is_needed ? EndAsIncomplete("cuGetProcAddress") : kNotInitialized;
}

// Weak, so that queries.cpp's definitions win.
#define DRIVER_CALL(name)                                           \
  extern "C" [[gnu::weak, gnu::visibility("default")]] int name() { \
    return cudacheck::stand_in::Unsupported(#name);                 \
  }
#include "driver_calls.inc"
