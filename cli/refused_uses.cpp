#include "cli/refused_uses.h"

#include <dlfcn.h>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

#include "cli/installation.h"
#include "cli/refusal.h"
#include "options/preflight.h"

namespace cudacheck::cli {

std::vector<std::string> RefusedUses(const std::string& path, const BinaryFacts& facts) {
  void* core = dlopen((LibraryFolder() / "cudacheck/libcudacheck_core.so").c_str(), RTLD_LAZY);
  void* list = core != nullptr ? dlsym(core, kListRefusals) : nullptr;
  if (list == nullptr) throw Refusal(std::string("the checker cannot be loaded: ") + dlerror());
  std::set<std::string> uses;
  reinterpret_cast<ListRefusals*>(list)(path, uses);
  for (const std::string& library : facts.libraries) {
    if (KindOfLibrary(library) == LibraryKind::kNvidia) uses.insert(library);
  }
  return {uses.begin(), uses.end()};
}

std::string Abridged(const std::vector<std::string>& uses) {
  constexpr size_t kMostNamed = 3;
  if (uses.size() <= kMostNamed) return absl::StrJoin(uses, ", ");
  return absl::StrFormat("%s and %d more",
                         absl::StrJoin(uses.begin(), uses.begin() + kMostNamed, ", "),
                         uses.size() - kMostNamed);
}

}  // namespace cudacheck::cli
