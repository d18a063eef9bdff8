// Watches the process's modules arrive, and loads the core before the first one with CUDA starts.
// All of it runs in constructors or at exit, so the loader's lock keeps other threads out.
#include <dlfcn.h>

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include <cstdio>
#include <cstdlib>

#include <utility>

#include "base/assertion.h"
#include "preload/front/cuda_probe.h"
#include "preload/front/forwarding.h"
#include "preload/front/heap_routing.h"
#include "preload/front/interface.h"
#include "preload/front/own_files.h"
#include "preload/front/plain_options.h"

namespace cudacheck::front {
namespace {

constexpr Front kFront{NextFunctionNamed, ExchangeInside, ExchangeApart, HeapIsBypassed};

constinit std::atomic<const Core*> core = nullptr;
constinit bool is_loading = false, has_started = false, is_watching_exit = false;

[[noreturn]] void Refuse(const char* cause) {
  dprintf(STDERR_FILENO,
          "cudacheck: the checker cannot be loaded: %s\n"
          "  Keep libcudacheck.so beside its folder cudacheck/, and raise any limit on address "
          "space (ulimit -v).\n"
          "  If the program brings an older libstdc++, add the system's to LD_PRELOAD.\n",
          cause);
  for (;;) syscall(SYS_exit_group, kIncompleteStatus);
}

void LoadCore() {
  const OwnPath path = PathBesideFront("cudacheck/libcudacheck_core.so");
  OpenOwnHeap();
  const bool was_inside = ExchangeInside(true);
  is_loading = true;
  void* library = dlopen(path.data(), RTLD_LAZY | RTLD_LOCAL);
  is_loading = false;
  void* connect = library != nullptr ? dlsym(library, kConnectCore) : nullptr;
  if (connect == nullptr) Refuse(dlerror());
  core = reinterpret_cast<ConnectCore*>(connect)(kFront);
  SetExhaustionHandler(core.load()->on_exhaustion);
  ForwardToCore(library);
  ExchangeInside(was_inside);
}

void OnExit(int status, void*) {
  // A runtime without the usual start files has gone unnoticed, and the core says so.
  if (core == nullptr && MayHoldCuda()) LoadCore();
  if (core != nullptr) core.load()->on_exit(status);
}

// Registered before the loader's own handler, which runs the libraries' destructors.
void WatchExit() {
  if (!std::exchange(is_watching_exit, true)) on_exit(&OnExit, nullptr);
}

[[gnu::constructor]] void OnLoad() {
  const int programs_errno = errno;
  WatchExit();
  const char* options = std::getenv("CUDACHECK_OPTIONS");
  if (core == nullptr && ((options != nullptr && NeedsParser(options)) || MayHoldCuda()))
    LoadCore();
  if (core != nullptr) core.load()->on_start();
  has_started = true;
  errno = programs_errno;
}

void OnModuleInit(Address address) {
  if (is_loading) return;
  if (core != nullptr) return core.load()->on_module_init(address);
  if (!MayHoldCuda(address)) return;
  WatchExit();
  LoadCore();
  core.load()->on_module_init(address);
  if (has_started) core.load()->on_start();
}

}  // namespace

// The start files of every executable and library call this, if anyone defines it, just before
// that module's constructors. It is the one moment at which a runtime that arrives by dlopen is
// loaded but has not yet registered its kernels.
CUDACHECK_EXPORT void __gmon_start__() {
  const int programs_errno = errno;
  OnModuleInit(AddressOf(__builtin_return_address(0)));
  errno = programs_errno;
}

// AddressSanitizer refuses to start behind a preload, and its shadow gap is where CUDA maps memory.
CUDACHECK_EXPORT const char* __asan_default_options() {
  return "verify_asan_link_order=0:protect_shadow_gap=0";
}

// The report of a fault is written in the SIGSEGV handler, and ThreadSanitizer would object to each
// of its allocations.
// It also guesses the extent of a loaded library's thread-local block from its address, and dies if
// that happens to lie 16 bytes into a page.
CUDACHECK_EXPORT const char* __tsan_default_options() {
  return "report_signal_unsafe=0:intercept_tls_get_addr=0";
}

}  // namespace cudacheck::front
