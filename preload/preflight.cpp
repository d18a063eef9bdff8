// Says from a program's file what the CPU device would refuse. It asks the very tables and the very
// decoder of PTX that a run uses. The command calls it, in a process that has no session.
#include "options/preflight.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "device/cpu/cpu_device.h"
#include "device/cpu/unsupported_code.h"
#include "elf/cuda_libraries.h"
#include "libraries/catalog.h"
#include "preload/decoders/forms.h"
#include "preload/front/interface.h"
#include "preload/x86_64/call_sites.h"

namespace cudacheck {
namespace {

// A static runtime has all functions, so only the program's calls show which are used.
std::set<std::string_view> CallsOfStaticRuntime(const ElfFile& file) {
  std::set<std::string_view> called;
  const std::vector<ElfSymbol> runtime = FindRuntime(file).functions;
  if (runtime.empty()) return called;
  const Address begin = runtime.front().range.begin;
  const Range inside{begin, runtime.back().range.end() - begin};
  ForEachCallTarget(file.Section(".text"), file.AddressOfSection(".text"),
                    [&](Address site, Address target) {
                      if (inside.Contains(site) || !inside.Contains(target)) return;
                      const auto found = std::ranges::lower_bound(
                          runtime, target, {}, [](auto& each) { return each.range.begin; });
                      if (found != runtime.end() && found->range.begin == target)
                        called.insert(found->name);
                    });
  return called;
}

bool LacksCall(Api api, std::string_view name) {
  // Their hooks tell the analyzer something, and then ask the device like any query.
  constexpr std::string_view kQueriesWithHooks = "cu*Ipc*,cudaMemPoolExportPointer";
  const HookRow* row = FindHook(api, name);
  if (row == nullptr) return false;
  if (row->hook == RowAs<AnySignature, kUndecoded>("").hook) return true;
  const bool is_query =
      row->hook == RowAs<AnySignature, kQuery>("").hook || MatchesAny(kQueriesWithHooks, name);
  return is_query && !cpu::HasQuery(name);
}

}  // namespace

CUDACHECK_EXPORT ListRefusals cudacheck_list_refusals;

void cudacheck_list_refusals(const std::string& path, std::set<std::string>& refusals) {
  constexpr std::string_view kOfLibraries =
      "cublas*,cufft*,curand*,cusolver*,cusparse*,cudnn*,cutensor*";
  const ElfFile file(path);
  std::set<std::string_view> calls = CallsOfStaticRuntime(file);
  const std::vector<std::string_view> needed = file.NeededLibraries();
  const auto links = [&](LibraryKind kind) {
    return std::ranges::count(needed, kind, KindOfLibrary) != 0;
  };
  for (const ElfSymbol& symbol :
       file.Symbols(ElfFile::SymbolTable::kDynamic, ElfFile::SymbolKind::kImport)) {
    if (links(LibraryKind::kRuntime) && symbol.name.starts_with("cuda")) calls.insert(symbol.name);
    const bool is_drivers = symbol.name.size() > 2 && symbol.name.starts_with("cu") &&
                            absl::ascii_isupper(symbol.name[2]);
    if (const std::string_view name = WithoutPerThreadSuffix(symbol.name);
        links(LibraryKind::kDriver) && is_drivers && LacksCall(Api::kDriver, name))
      refusals.emplace(NameInSource(Api::kDriver, name));
    if (links(LibraryKind::kMath) && MatchesAny(kOfLibraries, symbol.name) &&
        !libraries::RunsOnCpuDevice(symbol.name))
      refusals.emplace(NameInSource(Api::kLibrary, symbol.name));
  }
  for (const std::string_view call : calls) {
    const std::string_view name = WithoutPerThreadSuffix(call);
    if (LacksCall(Api::kRuntime, name)) refusals.emplace(name);
  }
  // With -rdc, the PTX is only in the first of these sections, and is linked by name.
  const std::span<const std::byte> relocatable = file.Section(kRelocatableCodeSection);
  refusals.merge(cpu::UnsupportedCodeIn(
      !relocatable.empty() ? relocatable : file.Section(kDeviceCodeSection), !relocatable.empty()));
}

}  // namespace cudacheck
