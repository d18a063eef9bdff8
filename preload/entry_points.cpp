#include "preload/entry_points.h"

#include <array>
#include <initializer_list>

#include "absl/container/flat_hash_map.h"
#include "base/assertion.h"
#include "base/text.h"

namespace cudacheck {
namespace {

class HookTable {
 public:
  explicit HookTable(std::initializer_list<HookRows> families) {
    for (const HookRows& rows : families) {
      for (const HookRow& row : rows) {
        if (row.names.find_first_of(",*") != std::string_view::npos) {
          lists_.push_back(row);
        } else {
          CHECK(by_name_.emplace(row.names, row).second);
        }
      }
    }
  }

  const HookRow* Find(std::string_view name) const {
    if (const auto exact = by_name_.find(name); exact != by_name_.end()) return &exact->second;
    for (const HookRow& row : lists_) {
      if (MatchesAny(row.names, name)) return row.hook != nullptr ? &row : nullptr;
    }
    return nullptr;
  }

 private:
  absl::flat_hash_map<std::string_view, HookRow> by_name_;
  HookRows lists_;
};

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local const Binding* entered_binding = nullptr;

bool IsPerThread(std::string_view symbol) {
  return symbol.ends_with("_ptsz") || symbol.ends_with("_ptds");
}

std::string_view WithoutPerThreadSuffix(std::string_view symbol) {
  return IsPerThread(symbol) ? symbol.substr(0, symbol.rfind('_')) : symbol;
}

std::string_view NameInSource(Api api, std::string_view name) {
  return api != Api::kRuntime && name.ends_with("_v2") ? name.substr(0, name.rfind('_')) : name;
}

const HookRow* FindHook(Api api, std::string_view name) {
  // In the order of Api.
  static const auto* const tables = new std::array{
      HookTable{RegistrationHooks(), AllocationHooks(), TransferHooks(), TextureHooks(),
                LaunchHooks(), StreamHooks(), GraphHooks(), ModuleHooks(), QueryHooks()},
      HookTable{DriverMemoryHooks(), DriverPlacementHooks(), DriverLaunchHooks(),
                DriverStreamHooks(), DriverGraphHooks(), DriverModuleHooks(), DriverTextureHooks(),
                DriverQueryHooks()},
      HookTable{LibraryHooks()}, HookTable{CompilerHooks()}};
  return (*tables)[static_cast<size_t>(api)].Find(name);
}

}  // namespace cudacheck
