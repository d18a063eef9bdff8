#include "preload/patched_library.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/address_space.h"
#include "base/mutex.h"
#include "preload/x86_64/patcher.h"

namespace cudacheck {
namespace {

// Records and findings keep the names of calls, also after their library is gone.
std::string_view Intern(std::string_view name) {
  static constinit Mutex mutex;
  static auto* const names = new std::set<std::string, std::less<>>;
  const MutexLock lock(mutex);
  return *names->emplace(name).first;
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
    if (api != Api::kCompiler && !function.name.starts_with("cu") &&
        !function.name.starts_with("__cuda"))
      continue;
    const HookRow* row = FindHook(api, WithoutPerThreadSuffix(function.name));
    const auto original =
        originals_.emplace(Intern(function.name), reinterpret_cast<void*>(function.range.begin))
            .first;
    if (row != nullptr) targets.push_back({&function, row, original});
  }
  if (targets.empty()) return;

  const Address first = targets.front().function->range.begin;
  Patcher patcher({first, targets.back().function->range.end() - first}, targets.size());
  arena_ = patcher.arena();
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
    } else if (api == Api::kLibrary && target.row->trait == Trait::kNoStatus) {
      // It has no decoder, and one that is too short to hold a jump does nothing.
      has_unhooked_work_ |= target.function->range.size >= Patcher::kJumpSize;
    } else if (status_.ok() && target.row->trait != Trait::kCpuProbe) {
      status_ = absl::FailedPreconditionError(
          absl::StrFormat("%s cannot be intercepted: %s", symbol, moved.status().message()));
    }
    binding.entry = {WithoutPerThreadSuffix(symbol), IsPerThread(symbol), original, this,
                     api == Api::kDriver};
    binding.api = api;
    binding.trait = target.row->trait;
  }
}

void PatchedLibrary::OnUnloaded() {
  originals_.clear();
  bindings_.clear();
  if (arena_.size != 0) Unmap(std::exchange(arena_, {}));
}

void* PatchedLibrary::Original(std::string_view symbol) const {
  const auto found = originals_.find(symbol);
  return found == originals_.end() ? nullptr : found->second;
}

int PatchedLibrary::RuntimeVersion() const {
  int version = runtime_version_.load(std::memory_order_relaxed);
  if (version != kNotAsked) return version;
  version = 0;
  if (auto* get_version = CUDACHECK_ORIGINAL(*this, cudaRuntimeGetVersion)) get_version(&version);
  return runtime_version_ = version;
}

}  // namespace cudacheck
