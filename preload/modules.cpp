#include "preload/modules.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <set>

#include "absl/functional/function_ref.h"
#include "absl/hash/hash.h"
#include "absl/strings/str_format.h"
#include "base/mutex.h"
#include "base/text.h"
#include "elf/cuda_libraries.h"
#include "elf/in_memory.h"
#include "elf/loaded_modules.h"

#include "preload/patched_library.h"
#include "preload/python/frames.h"
#include "preload/running_test.h"
#include "preload/session.h"

namespace cudacheck {
namespace {

using SymbolTable = ElfFile::SymbolTable;

// Python frameworks have many extension modules, so they are known by their folder. Triton builds
// two more in its cache.
constexpr std::string_view kFrameworkFiles =
    "*-packages/torch/*, *-packages/triton/*, *-packages/cupy*, *-packages/numba*,"
    "*-packages/cuda/*, *-packages/pycuda/*, */__triton_launcher.*, */cuda_utils.cpython-*";

struct ForeignCode {
  Range range;
  Author author = Author::kUser;
  FrameworkPool pool = FrameworkPool::kNone;

  bool operator==(const ForeignCode&) const = default;
};

bool IsCpython(const LoadedModule& module) { return HasName(module.dynamic_names, "Py_BytesMain"); }

Author AuthorOfModule(const LoadedModule& module, LibraryKind kind) {
  if (kind == LibraryKind::kMath || kind == LibraryKind::kNvidia || kind == LibraryKind::kDriver)
    return Author::kLibrary;
  if (IsFrameworksFile(module.path)) return Author::kFramework;
  if (kind == LibraryKind::kFramework || Matches("*-packages/jax*", module.path))
    return Author::kLibrary;
  const bool calls_for_python = MatchesAny("libffi*, _ctypes.*, _cffi_backend.*", module.soname);
  return calls_for_python || IsCpython(module) ? Author::kInterpreter : Author::kUser;
}

FrameworkPool PoolOfModule(const LoadedModule& module) {
  if (module.soname.starts_with("libc10_cuda")) return FrameworkPool::kPyTorch;
  return Matches("*-packages/cupy*", module.path) ? FrameworkPool::kCuPy : FrameworkPool::kNone;
}

struct HostVariable {
  Range range;
  std::string name;
};

std::vector<HostVariable> ReadVariables(const LoadedModule& module) {
  const ElfFile file(module.path, module.bias);
  std::vector<HostVariable> variables;
  if (!file.Matches(module.segments)) return variables;
  for (const ElfSymbol& symbol : file.Symbols(SymbolTable::kFull, ElfFile::SymbolKind::kVariable)) {
    // Symbols that overlap count as one variable, so that no legal copy looks like an overrun.
    if (!variables.empty() && variables.back().range.Contains(symbol.range.begin)) {
      Range& outer = variables.back().range;
      outer.size = std::max(outer.end(), symbol.range.end()) - outer.begin;
    } else {
      variables.push_back({symbol.range, std::string(symbol.name)});
    }
  }
  return variables;
}

struct SeenModule {
  LoadedModule loaded;
  Author author = Author::kUser;
  bool awaits_init = false;  // InspectOtherModules saw it first, and OnModuleInit may yet come
  std::optional<std::vector<HostVariable>> variables;  // read when first needed
  PatchedLibrary* patched = nullptr;
};

// Nothing tells us of a dlclose, so a module stays here until another is loaded in its place, or
// is patched.
struct SeenModules {
  void Forget(absl::FunctionRef<bool(const LoadedModule&)> is_gone)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::erase_if(modules, [&](const SeenModule& known) {
      if (!is_gone(known.loaded)) return false;
      if (known.patched != nullptr) known.patched->OnUnloaded();
      return true;
    });
  }

  Mutex mutex;  // the loader's lock may be held when it is taken, never the reverse
  std::list<SeenModule> modules ABSL_GUARDED_BY(mutex);
  std::set<std::string> overrun_names ABSL_GUARDED_BY(mutex);  // findings point into it
  // Sorted ranges. Readers take no lock, so every version is kept.
  std::list<std::vector<ForeignCode>> foreign_code_versions ABSL_GUARDED_BY(mutex) = {
      std::vector<ForeignCode>()};
  std::atomic<const std::vector<ForeignCode>*> foreign_code = &foreign_code_versions.back();
  // What was found lately, by a hash of the address. Frameworks make many calls from few places.
  std::array<std::atomic<const ForeignCode*>, 64> recent{};
};

SeenModules& Seen() {
  static auto* const seen = new SeenModules;
  return *seen;
}

// Says whether the module is new.
bool Enlist(const SeenModule& module) {
  SeenModules& seen = Seen();
  const MutexLock lock(seen.mutex);
  const Range range = module.loaded.range;
  for (SeenModule& known : seen.modules) {
    const bool is_same = known.loaded.range == range && known.loaded.path == module.loaded.path;
    // A second OnModuleInit for the same module means that it was unloaded and loaded again.
    if (is_same && (module.awaits_init || std::exchange(known.awaits_init, false))) return false;
  }
  seen.Forget([&](const LoadedModule& known) { return known.range.Overlaps(range); });
  seen.modules.push_back(module);

  std::vector<ForeignCode> code;
  for (const SeenModule& known : seen.modules) {
    if (known.author != Author::kUser)
      code.push_back({known.loaded.range, known.author, PoolOfModule(known.loaded)});
  }
  std::ranges::sort(code, {}, [](const ForeignCode& each) { return each.range.begin; });
  if (code != *seen.foreign_code)
    seen.foreign_code = &seen.foreign_code_versions.emplace_back(code);
  return true;
}

void NotePatched(const LoadedModule& module, PatchedLibrary* patched) {
  const std::vector<LoadedModule> loaded = LoadedModules();
  SeenModules& seen = Seen();
  const MutexLock lock(seen.mutex);
  seen.Forget([&](const LoadedModule& known) {
    return std::ranges::count(loaded, known.range, &LoadedModule::range) == 0;
  });
  for (SeenModule& known : seen.modules) {
    if (known.loaded.range == module.range) known.patched = patched;
  }
}

void Patch(const LoadedModule& module, Api api, std::span<const ElfSymbol> functions,
           Moment moment) {
  Session* session = Session::Prepare();
  if (session == nullptr || functions.empty()) return;
  if (moment == Moment::kExit) {
    if (api != Api::kRuntime) return;
    return session->reporter().ReportGap(
        {.cause = absl::StrFormat("the CUDA runtime in %s was loaded unnoticed", module.Name()),
         .way_out = "link the library with the compiler's usual start files, and the program "
                    "without -pg."});
  }
  auto* patched = new PatchedLibrary(api, functions);
  NotePatched(module, patched);
  if (patched->has_unhooked_work()) Session::NoteUnseenWriter();
  const absl::Status& status = patched->status();
  session->reporter().RememberModules();
  if (status.ok()) return;
  const Gap gap{.cause = absl::StrFormat("in %s, %s", module.Name(), status.message()),
                .way_out =
                    "use an unmodified CUDA 11.8, 12 or 13, and set no breakpoint on CUDA's "
                    "functions before they are loaded.",
                .program_can_go_on = api != Api::kRuntime};
  // A runtime that is half patched would mix the real device with the checker's.
  gap.program_can_go_on ? session->ReportGap(gap) : session->Refuse(gap);
}

void Inspect(SeenModule seen, Moment moment) {
  const LoadedModule& module = seen.loaded;
  const LibraryKind kind = KindOfLibrary(module.soname);
  seen.author = AuthorOfModule(module, kind);
  // It calls CUDA on the user's behalf, and writes memory where nothing sees it.
  const bool is_third_party = kind != LibraryKind::kDriver && (seen.author == Author::kLibrary ||
                                                               seen.author == Author::kFramework);
  if (!Enlist(seen)) return;
  if (IsCpython(module)) python::FindInterpreter();
  if (moment != Moment::kExit) FindGoogleTest(module);
  // All functions of a maths library are hooked, and those without a decoder say so when called.
  if (is_third_party && kind != LibraryKind::kMath) Session::NoteUnseenWriter();

  std::optional<Api> exported;
  if (kind == LibraryKind::kRuntime) exported = Api::kRuntime;
  if (kind == LibraryKind::kDriver) exported = Api::kDriver;
  if (kind == LibraryKind::kMath) exported = Api::kLibrary;
  if (kind == LibraryKind::kCompiler) exported = Api::kCompiler;
  if (!exported && !MayHoldRuntime(module.dynamic_names)) return;
  const ElfFile file(module.path, module.bias);
  if (!file.Matches(module.segments)) return;
  if (exported) {
    return Patch(module, *exported,
                 file.Symbols(SymbolTable::kDynamic, ElfFile::SymbolKind::kFunction), moment);
  }
  const RuntimeLinkage runtime = FindRuntime(file);
  if (runtime.kind == RuntimeLinkage::Kind::kStatic) {
    Patch(module, Api::kRuntime, runtime.functions, moment);
  } else if (runtime.kind == RuntimeLinkage::Kind::kStaticButStripped && !is_third_party) {
    if (Session* session = Session::Prepare()) session->NoteStrippedRuntime(module.Name());
  }
}

// The variable that the range overruns, and the range of the module that had it when it was seen.
std::optional<std::pair<HostObject, Range>> FindOverrunVariable(Range range) {
  SeenModules& seen = Seen();
  const MutexLock lock(seen.mutex);
  const auto module = std::ranges::find_if(
      seen.modules, [&](auto& each) { return each.loaded.range.Contains(range.begin); });
  if (module == seen.modules.end() || module->author != Author::kUser) return std::nullopt;
  if (!module->variables) module->variables = ReadVariables(module->loaded);
  const auto variable = std::ranges::upper_bound(*module->variables, range.begin, {},
                                                 [](auto& each) { return each.range.end(); });
  if (variable == module->variables->end() || !variable->range.Contains(range.begin) ||
      range.size <= variable->range.end() - range.begin) {
    return std::nullopt;
  }
  const std::string& name = *seen.overrun_names.insert(variable->name).first;
  return {{{HostObject::Kind::kGlobal, variable->range, name}, module->loaded.range}};
}

ForeignCode CodeAt(Address address) {
  SeenModules& seen = Seen();
  const std::vector<ForeignCode>& all = *seen.foreign_code;
  std::atomic<const ForeignCode*>& recent =
      seen.recent.at(absl::Hash<Address>()(address) % seen.recent.size());
  const ForeignCode* known = recent.load(std::memory_order_relaxed);
  const Range current{AddressOf(all.data()), all.size() * sizeof(ForeignCode)};
  if (current.Contains(AddressOf(known)) && known->range.Contains(address)) return *known;
  const auto code = std::ranges::upper_bound(
      all, address, {}, [](const ForeignCode& each) { return each.range.end(); });
  if (code == all.end() || !code->range.Contains(address)) return {};
  recent.store(&*code, std::memory_order_relaxed);
  return *code;
}

}  // namespace

void OnModuleInit(Address address) {
  for (const LoadedModule& module : LoadedModules(address)) Inspect({module}, Moment::kStart);
}

void InspectOtherModules(Moment moment) {
  for (const LoadedModule& module : LoadedModules())
    Inspect({.loaded = module, .awaits_init = true}, moment);
}

Author AuthorOf(Address code) { return CodeAt(code).author; }

FrameworkPool PoolOf(Address code) { return CodeAt(code).pool; }

bool IsFrameworksFile(std::string_view path) { return MatchesAny(kFrameworkFiles, path); }

std::string ModulePathOf(Address address) {
  const std::vector<LoadedModule> found = LoadedModules(address);
  return found.empty() ? std::string() : found.front().Name();
}

std::optional<HostObject> FindOverrunGlobal(Range range) {
  const auto found = FindOverrunVariable(range);
  if (!found) return std::nullopt;
  // The module may have been unloaded since, and its addresses given to something else.
  const std::vector<LoadedModule> now = LoadedModules(range.begin);
  if (now.empty() || now.front().range != found->second) return std::nullopt;
  return found->first;
}

}  // namespace cudacheck
