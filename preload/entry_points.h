// The table of intercepted functions. Each file under hooks/ gives the rows of one family.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "device/call.h"

namespace cudacheck {

enum class Api : uint8_t {
  kRuntime,
  kDriver,
  kLibrary,  // cuBLAS and its like
};

// A set of these tells the common code how to treat a function.
enum Trait : uint8_t {
  kPlain = 0,
  kProbe = 1,     // correct programs make it fail
  kNoStatus = 2,  // what it returns is no status
  kWrites = 4,    // it may write device memory where the analyzer does not see it
  kStartUp = 8,   // start-up code calls it; it does not count as using CUDA
  kLaunches = 16,
};

struct HookRow {
  std::string_view name;  // without _ptsz or _ptds; a final * stands for any ending
  void* hook = nullptr;
  uint8_t traits = kPlain;
};

std::span<const HookRow> RegistrationHooks();
std::span<const HookRow> AllocationHooks();
std::span<const HookRow> TransferHooks();
std::span<const HookRow> LaunchHooks();
std::span<const HookRow> OtherRuntimeHooks();
std::span<const HookRow> DriverHooks();
std::span<const HookRow> LibraryHooks();

// The first row that fits; null if the function is left alone.
const HookRow* FindHook(Api api, std::string_view name);

// A patched function, as its hook learns of it.
struct Binding {
  EntryPoint entry;
  Api api = Api::kRuntime;
  uint8_t traits = kPlain;
  mutable std::atomic<void*> implementation = nullptr;  // the device's, once it has been asked

  bool Is(Trait trait) const { return (traits & trait) != 0; }
};

// A patched function sets this on its way to the hook.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local const Binding* entered_binding;

}  // namespace cudacheck
