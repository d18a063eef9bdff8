#include "preload/entry_points.h"

#include <initializer_list>

namespace cudacheck {
namespace {

bool Fits(const HookRow& row, std::string_view name) {
  return row.name.ends_with('*') ? name.starts_with(row.name.substr(0, row.name.size() - 1))
                                 : name == row.name;
}

const HookRow* FindIn(std::initializer_list<std::span<const HookRow>> families,
                      std::string_view name) {
  for (const std::span<const HookRow> rows : families) {
    for (const HookRow& row : rows) {
      if (Fits(row, name)) return &row;
    }
  }
  return nullptr;
}

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local const Binding* entered_binding = nullptr;

const HookRow* FindHook(Api api, std::string_view name) {
  if (api == Api::kDriver) return FindIn({DriverHooks()}, name);
  if (api == Api::kLibrary) return FindIn({LibraryHooks()}, name);
  return FindIn(
      {RegistrationHooks(), AllocationHooks(), TransferHooks(), LaunchHooks(), OtherRuntimeHooks()},
      name);
}

}  // namespace cudacheck
