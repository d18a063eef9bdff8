// The table of intercepted functions. Each file under decoders/ gives the rows of one family.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "device/call.h"

namespace cudacheck {

enum class Api : uint8_t {
  kRuntime,
  kDriver,
  kLibrary,   // cuBLAS and its like
  kCompiler,  // NVRTC and nvJitLink
};

// Tells the common code how to treat a function.
enum class Trait : uint8_t {
  kNone,
  kProbe,     // correct programs make it fail
  kNoStatus,  // its result is not judged, and the call is not counted
  kStartUp,   // start-up code calls it, which is not yet a use of CUDA
  kCleanUp,   // destructors call it, also those that a forked child inherits
  kLaunch,
  // A probe of the driver API that only the CPU device has to hear of. It starts no device, since
  // before cuInit the driver and the stand-in answer alike.
  kCpuProbe,
};

struct HookRow {
  // Without _ptsz or _ptds. It may be a list with commas, in which * stands for any text.
  std::string_view names;
  void* hook = nullptr;  // null if the function is left alone
  Trait trait = Trait::kNone;

  HookRow With(Trait other) const { return {names, hook, other}; }
};

using HookRows = std::vector<HookRow>;

HookRows RegistrationHooks();
HookRows AllocationHooks();
HookRows TransferHooks();
HookRows TextureHooks();
HookRows LaunchHooks();
HookRows StreamHooks();
HookRows GraphHooks();
HookRows ModuleHooks();
HookRows QueryHooks();  // ends with the row for every call that has none
HookRows DriverMemoryHooks();
HookRows DriverPlacementHooks();
HookRows DriverLaunchHooks();
HookRows DriverGraphHooks();
HookRows DriverModuleHooks();
HookRows DriverStreamHooks();
HookRows DriverTextureHooks();
HookRows DriverQueryHooks();  // ends with the row for every call that has none
HookRows LibraryHooks();
HookRows CompilerHooks();

// The row of that very name, else the first whose list fits. Null if the function is left alone.
const HookRow* FindHook(Api api, std::string_view name);

bool IsPerThread(std::string_view symbol);
std::string_view WithoutPerThreadSuffix(std::string_view symbol);
// The headers of cuBLAS and the driver add _v2 to what the program wrote.
std::string_view NameInSource(Api api, std::string_view name);

// A patched function, as its hook learns of it.
struct Binding {
  EntryPoint entry;
  Api api = Api::kRuntime;
  Trait trait = Trait::kNone;
};

// A patched function sets this on its way to the hook.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local const Binding* entered_binding;

}  // namespace cudacheck
