// cuGetProcAddress: a function by its name and the version of CUDA that the caller was made for.
#include <cstdint>
#include <string_view>

// Each under a name of its own, since two of them are defined below with their true types.
#define DRIVER_CALL(name, version, symbol) int Entry_##symbol() __asm__(#symbol);
#include "driver_calls.inc"
#undef DRIVER_CALL

namespace {

struct EntryPoint {
  std::string_view name;
  int version;
  std::string_view symbol;
  int (*function)();

  bool IsPerThread() const { return symbol.ends_with("_ptsz") || symbol.ends_with("_ptds"); }
};

// Those of one name are in the order of their versions.
constexpr EntryPoint kEntryPoints[] = {
#define DRIVER_CALL(name, version, symbol) {#name, version, #symbol, Entry_##symbol},
#include "driver_calls.inc"
};

constexpr int kInvalidValue = 1, kNotFound = 500;
constexpr uint64_t kPerThreadStream = 2;
enum class Search : int { kFound, kNoSuchName, kNeedsNewerVersion };

}  // namespace

extern "C" [[gnu::visibility("default")]] int cuGetProcAddress_v2(const char* name, void** result,
                                                                  int version, uint64_t flags,
                                                                  Search* outcome) {
  if (name == nullptr || result == nullptr || flags > kPerThreadStream) return kInvalidValue;
  const EntryPoint* best = nullptr;
  Search search = Search::kNoSuchName;
  for (const EntryPoint& entry : kEntryPoints) {
    if (entry.name != name) continue;
    search = Search::kNeedsNewerVersion;
    if (entry.version <= version && (flags == kPerThreadStream || !entry.IsPerThread()))
      best = &entry;
  }
  *result = best != nullptr ? reinterpret_cast<void*>(best->function) : nullptr;
  if (outcome != nullptr) *outcome = best != nullptr ? Search::kFound : search;
  return 0;
}

extern "C" [[gnu::visibility("default")]] int cuGetProcAddress(const char* name, void** result,
                                                               int version, uint64_t flags) {
  const int status = cuGetProcAddress_v2(name, result, version, flags, nullptr);
  return status == 0 && *result == nullptr ? kNotFound : status;
}
