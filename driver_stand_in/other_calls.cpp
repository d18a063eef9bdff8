// Every other call of the driver API is a gap: going on would give a wrong result.
#include <execinfo.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "driver_stand_in/queries.h"
#include "report/reporter.h"

namespace cudacheck::stand_in {
namespace {

constexpr int kNotInitialized = 3;  // CUDA_ERROR_NOT_INITIALIZED

// What the runtime asks of any driver that it finds.
constexpr std::string_view kProbes = "cuGetProcAddress*,cuGetExportTable";

bool NeedsDriver(const dl_phdr_info& module) {
  for (const auto& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entries = reinterpret_cast<const ElfW(Dyn)*>(module.dlpi_addr + segment.p_vaddr);
    const char* names = nullptr;  // the loader has made this address absolute
    for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) names = reinterpret_cast<const char*>(entry->d_un.d_ptr);
    }
    for (const auto* entry = entries; names != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED &&
          std::string_view(names + entry->d_un.d_val) == "libcuda.so.1")
        return true;
    }
  }
  return false;
}

[[gnu::noinline]] int Unsupported(const char* name) {
  if (!IsLinked() || MatchesAny(kProbes, name)) return kNotInitialized;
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

}  // namespace

bool IsLinked() {
  return dl_iterate_phdr(
             [](dl_phdr_info* module, size_t, void*) { return NeedsDriver(*module) ? 1 : 0; },
             nullptr) != 0;
}

}  // namespace cudacheck::stand_in

// Weak, so that queries.cpp's definitions win.
#define DRIVER_CALL(name)                                           \
  extern "C" [[gnu::weak, gnu::visibility("default")]] int name() { \
    return cudacheck::stand_in::Unsupported(#name);                 \
  }
#include "driver_calls.inc"
