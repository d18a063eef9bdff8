#include "preload/patched_library.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "preload/x86_64/patcher.h"

namespace cudacheck {
namespace {

bool IsPerThread(std::string_view symbol) {
  return symbol.ends_with("_ptsz") || symbol.ends_with("_ptds");
}

std::string_view BaseName(std::string_view symbol) {
  return IsPerThread(symbol) ? symbol.substr(0, symbol.rfind('_')) : symbol;
}

bool BelongsToRuntime(const ElfSymbol& function) {
  return function.name.starts_with("cuda") || function.name.starts_with("__cuda") ||
         function.name.starts_with("libcudart_static");
}

}  // namespace

PatchedLibrary::PatchedLibrary(Api api, std::span<const ElfSymbol> functions) {
  struct Target {
    const ElfSymbol* function;
    const HookRow* row;
    decltype(originals_)::iterator original;
  };
  std::vector<Target> targets;
  for (const ElfSymbol& function : functions) {
    if (!function.name.starts_with("cu") && !function.name.starts_with("__cuda")) continue;
    const HookRow* row = FindHook(api, BaseName(function.name));
    if (row == nullptr && api == Api::kLibrary) continue;
    const auto original =
        originals_.emplace(function.name, reinterpret_cast<void*>(function.range.begin)).first;
    if (row != nullptr) targets.push_back({&function, row, original});
  }
  if (targets.empty()) return;

  const Address first = targets.front().function->range.begin;
  Patcher patcher({first, targets.back().function->range.end() - first}, targets.size());
  const Target* previous = nullptr;
  for (const Target& target : targets) {
    auto& [symbol, original] = *target.original;
    // Two names for one function share its patch.
    if (previous != nullptr && previous->function->range.begin == target.function->range.begin) {
      original = previous->original->second;
      continue;
    }
    previous = &target;
    Binding& binding = bindings_.emplace_back();
    const absl::StatusOr<void*> moved =
        patcher.Redirect(target.function->range, target.row->hook, &binding, &entered_binding);
    if (moved.ok()) {
      original = *moved;
    } else if (status_.ok()) {
      status_ = absl::FailedPreconditionError(
          absl::StrFormat("%s cannot be intercepted: %s", symbol, moved.status().message()));
    }
    binding.entry = {BaseName(symbol), IsPerThread(symbol), original, this};
    binding.api = api;
    binding.traits = target.row->traits;
  }
}

void* PatchedLibrary::Original(std::string_view symbol) const {
  const auto found = originals_.find(symbol);
  return found == originals_.end() ? nullptr : found->second;
}

int PatchedLibrary::RuntimeVersion() const {
  int version = runtime_version_.load(std::memory_order_relaxed);
  if (version != 0) return version;
  if (auto* get_version = Original<int(int*)>("cudaRuntimeGetVersion")) get_version(&version);
  return runtime_version_ = version;
}

// The runtime is one object file, so its functions lie together, with private ones at both ends.
// That tells them from a user's own function with a name such as cudaScan.
std::span<const ElfSymbol> StaticRuntimeIn(std::span<const ElfSymbol> functions) {
  const auto anchor = std::ranges::find(functions, "cudaRuntimeGetVersion", &ElfSymbol::name);
  if (anchor == functions.end()) return {};
  auto first =
      std::find_if_not(std::make_reverse_iterator(anchor), functions.rend(), BelongsToRuntime)
          .base();
  auto last = std::find_if_not(anchor, functions.end(), BelongsToRuntime);
  while (first != anchor && first->name.starts_with("cuda")) ++first;
  while (last - 1 != anchor && last[-1].name.starts_with("cuda")) --last;
  return {first, last};
}

}  // namespace cudacheck
