#include "preload/modules.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <vector>

#include "absl/strings/str_format.h"
#include "options/stand_in_driver.h"
#include "preload/elf_file.h"
#include "preload/patched_library.h"
#include "preload/session.h"
#include "report/files.h"

namespace cudacheck {
namespace {

using Table = ElfFile::Table;

// Libraries that are known by the start of their file's name, and frameworks by their folder.
constexpr auto kMathLibraries =
    std::to_array<std::string_view>({"libcublas", "libcufft", "libcurand", "libcusolver",
                                     "libcusparse", "libcudnn", "libcutensor"});
constexpr auto kOtherLibraries = std::to_array<std::string_view>(
    {"libnpp", "libnvjpeg", "libnccl", "libnvinfer", "libcufile", "libnvshmem", "libcupti",
     "libmpi.", "libmpi_mpifh", "libmpich", "libopen-pal", "mca_", "libuct", "libucm", "libtorch",
     "libc10", "libtensorflow", "libonnxruntime"});
constexpr auto kFrameworkFolders =
    std::to_array<std::string_view>({"-packages/torch/", "-packages/triton/", "-packages/cupy",
                                     "-packages/jax", "-packages/numba", "-packages/cuda/"});

bool StartsWithAny(std::string_view name, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return name.starts_with(start); });
}

bool IsInFramework(std::string_view path) {
  return std::ranges::any_of(kFrameworkFolders,
                             [&](std::string_view part) { return path.find(part) != path.npos; });
}

struct Global {
  Range range;
  std::string name;
};

struct Module {
  std::string path;  // as it can be opened
  Address bias = 0;
  Range range;
  std::span<const ElfW(Phdr)> segments;
  bool is_executable = false;
  bool awaits_init = false;
  std::optional<std::vector<Global>> globals;  // read when first needed

  std::string Name() const { return is_executable ? report::ExecutablePath() : path; }
};

struct Registry {
  std::mutex mutex;  // the loader's lock may be held when it is taken, never the reverse
  std::list<Module> modules, unloaded;
  std::atomic<const std::vector<Range>*> library_code = nullptr;  // old lists are kept for readers
};

Registry& TheRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

// All loaded modules, or only the one that holds `address`.
std::vector<Module> LoadedModules(std::optional<Address> address) {
  struct Search {
    std::optional<Address> address;
    std::vector<Module> found;
  } search{address};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        auto& [wanted, found] = *static_cast<Search*>(data);
        const std::span segments(info->dlpi_phdr, info->dlpi_phnum);
        Address begin = ~Address{0}, end = 0;
        for (const auto& segment : segments) {
          if (segment.p_type != PT_LOAD) continue;
          begin = std::min<Address>(begin, info->dlpi_addr + segment.p_vaddr);
          end = std::max<Address>(end, info->dlpi_addr + segment.p_vaddr + segment.p_memsz);
        }
        const Range range{begin, end - begin};
        const bool is_executable = *info->dlpi_name == '\0';
        if (wanted && !range.Contains(*wanted)) return 0;
        found.push_back({is_executable ? "/proc/self/exe" : info->dlpi_name, info->dlpi_addr, range,
                         segments, is_executable});
        return wanted ? 1 : 0;
      },
      &search);
  return std::move(search.found);
}

// Says whether the module is new.
bool Enlist(const Module& module) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  for (auto known = registry.modules.begin(); known != registry.modules.end();) {
    const auto current = known++;
    if (!current->range.Overlaps(module.range)) continue;
    const bool same = current->range == module.range && current->path == module.path;
    if (same && module.awaits_init) return false;
    if (same && std::exchange(current->awaits_init, false)) return false;
    // Findings may still refer to the names of its globals.
    registry.unloaded.splice(registry.unloaded.end(), registry.modules, current);
  }
  registry.modules.push_back(module);
  return true;
}

void NoteLibraryCode(Range range) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const std::vector<Range>* old = registry.library_code;
  auto* ranges = old == nullptr ? new std::vector<Range> : new std::vector<Range>(*old);
  ranges->insert(std::ranges::upper_bound(*ranges, range.begin, {}, &Range::begin), range);
  registry.library_code = ranges;
}

// Every runtime loads the driver itself. Asked of the module in memory, this spares most modules
// the opening of their file.
bool ImportsDlopen(const Module& module) {
  const auto dynamic =
      std::ranges::find(module.segments, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
  if (dynamic == module.segments.end()) return false;
  Range names;
  for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(module.bias + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) names.begin = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) names.size = entry->d_un.d_val;
  }
  // The loader relocates the entry, unless the section is read-only.
  if (!module.range.Contains(names.begin)) names.begin += module.bias;
  constexpr char kName[] = "dlopen";
  return memmem(reinterpret_cast<const void*>(names.begin), names.size, kName, sizeof kName) !=
         nullptr;
}

void Patch(const Module& module, Api api, std::span<const ElfSymbol> functions, Moment moment) {
  Session* session = Session::Prepare();
  if (session == nullptr || functions.empty()) return;
  if (moment == Moment::kExit) {
    if (api != Api::kRuntime) return;
    return session->reporter().ReportGap(
        {.cause = absl::StrFormat("the CUDA runtime in %s was loaded unnoticed", module.Name()),
         .way_out = "link the library with the compiler's usual start files, and the program "
                    "without -pg."});
  }
  const auto* library = new PatchedLibrary(api, functions);
  session->reporter().RememberModules();
  if (api != Api::kRuntime) return;
  if (!library->status().ok()) {
    session->Refuse(
        {.cause = absl::StrFormat("in %s, %s", module.Name(), library->status().message()),
         .way_out = "build with an unmodified CUDA 11.8, 12 or 13, and set no breakpoint on CUDA's "
                    "functions before main."});
  }
}

void Inspect(const Module& module, Moment moment) {
  const std::string_view path = module.path;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const bool is_math_library = StartsWithAny(name, kMathLibraries);
  const bool is_library =
      is_math_library || StartsWithAny(name, kOtherLibraries) || IsInFramework(path);
  if (is_library) {
    NoteLibraryCode(module.range);
    Session::NoteUnseenWriter();
  }
  const bool is_driver = name.starts_with("libcuda.so");
  if (!is_math_library && !is_driver && !ImportsDlopen(module)) return;
  const ElfFile file(module.path, module.bias);
  if (!file.Matches(module.segments)) return;
  if (is_math_library)
    return Patch(module, Api::kLibrary, file.Symbols(Table::kDynamic, STT_FUNC), moment);
  if (is_driver) {
    if (file.Mentions(Table::kDynamic, CUDACHECK_STAND_IN_SYMBOL)) return;
    NoteLibraryCode(module.range);
    return Patch(module, Api::kDriver, file.Symbols(Table::kDynamic, STT_FUNC), moment);
  }
  const bool is_shared_runtime = name.starts_with("libcudart");
  const Table table = is_shared_runtime ? Table::kDynamic : Table::kFull;
  if (file.Mentions(table, "cudaRuntimeGetVersion")) {
    const std::vector<ElfSymbol> functions = file.Symbols(table, STT_FUNC);
    const std::span<const ElfSymbol> runtime =
        is_shared_runtime ? functions : StaticRuntimeIn(functions);
    if (!runtime.empty()) return Patch(module, Api::kRuntime, runtime, moment);
  }
  if (!is_library && file.HasSection(".nv_fatbin") &&
      !file.Mentions(Table::kDynamic, "__cudaRegisterFatBinary")) {
    if (Session* session = Session::Prepare()) session->NoteStrippedRuntime(module.Name());
  }
}

std::vector<Global> ReadGlobals(const Module& module) {
  const ElfFile file(module.path, module.bias);
  std::vector<Global> globals;
  if (!file.Matches(module.segments)) return globals;
  for (const ElfSymbol& symbol : file.Symbols(Table::kFull, STT_OBJECT)) {
    // Of symbols that overlap, the one that reaches farthest is the safe one to judge by.
    if (!globals.empty() && globals.back().range.Contains(symbol.range.begin)) {
      Range& outer = globals.back().range;
      outer.size = std::max(outer.end(), symbol.range.end()) - outer.begin;
    } else {
      globals.push_back({symbol.range, std::string(symbol.name)});
    }
  }
  return globals;
}

}  // namespace

void OnModuleInit(Address address) {
  for (const Module& module : LoadedModules(address)) {
    if (Enlist(module)) Inspect(module, Moment::kStart);
  }
}

void InspectOtherModules(Moment moment) {
  for (Module& module : LoadedModules(std::nullopt)) {
    module.awaits_init = true;
    if (Enlist(module)) Inspect(module, moment);
  }
}

bool IsLibraryCode(Address address) {
  const std::vector<Range>* ranges = TheRegistry().library_code;
  if (ranges == nullptr) return false;
  const auto above = std::ranges::upper_bound(*ranges, address, {}, &Range::begin);
  return above != ranges->begin() && std::prev(above)->Contains(address);
}

std::string ModulePathOf(Address address) {
  const std::vector<Module> found = LoadedModules(address);
  return found.empty() ? std::string() : found.front().Name();
}

std::optional<HostObject> FindOverrunGlobal(Range range) {
  if (IsLibraryCode(range.begin)) return std::nullopt;
  Registry& registry = TheRegistry();
  std::unique_lock lock(registry.mutex);
  const auto module = std::ranges::find_if(
      registry.modules, [&](const Module& each) { return each.range.Contains(range.begin); });
  if (module == registry.modules.end()) return std::nullopt;
  // The module may have been unloaded, and its addresses given to something else.
  const auto still_loaded = [&, its_range = module->range] {
    lock.unlock();
    const std::vector<Module> now = LoadedModules(range.begin);
    lock.lock();
    return !now.empty() && now.front().range == its_range;
  };
  if (!module->globals)
    module->globals = still_loaded() ? ReadGlobals(*module) : std::vector<Global>();
  const auto above = std::ranges::upper_bound(*module->globals, range.begin, {},
                                              [](const Global& each) { return each.range.begin; });
  if (above == module->globals->begin()) return std::nullopt;
  const Global& global = *std::prev(above);
  const bool overrun =
      global.range.Contains(range.begin) && range.size > global.range.end() - range.begin;
  if (!overrun || !still_loaded()) return std::nullopt;
  return HostObject{HostObject::Kind::kGlobal, global.range, global.name};
}

}  // namespace cudacheck
