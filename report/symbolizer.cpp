#include "report/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "absl/container/flat_hash_map.h"
#include "base/function_names.h"
#include "base/text.h"
#include "elf/loaded_modules.h"

namespace cudacheck::report {
namespace {

// libdw's own search for a separate debug file would go on to debuginfod servers on the network.
int FindNoDebugFile(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                    GElf_Word, char**) {
  return -1;
}
constexpr Dwfl_Callbacks kCallbacks = {.find_debuginfo = FindNoDebugFile};

std::string TextOf(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
  return text != nullptr ? text : "";
}

Dwarf_Word NumberOf(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
  return number;
}

std::string FunctionOf(Dwarf_Die* die) {
  const std::string symbol = TextOf(die, DW_AT_linkage_name);
  return symbol.empty() ? TextOf(die, DW_AT_name) : Demangle(symbol);
}

std::string FullPath(Dwarf_Die* unit, const char* file) {
  return file != nullptr ? (std::filesystem::path(TextOf(unit, DW_AT_comp_dir)) / file).string()
                         : "";
}

// Appends the inlined calls under `parent` that hold `pc`, innermost first. Unlike
// dwarf_getscopes, it looks inside other functions too: a lambda's code is described there.
bool FindInlinedCalls(Dwarf_Die* parent, Dwarf_Addr pc, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die die;
  if (dwarf_child(parent, &die) != 0) return false;
  do {
    const int tag = dwarf_tag(&die);
    const bool is_inlined = tag == DW_TAG_inlined_subroutine;
    const bool holds_pc = (is_inlined || tag == DW_TAG_subprogram) && dwarf_haspc(&die, pc) > 0;
    if (is_inlined && !holds_pc) continue;
    if (FindInlinedCalls(&die, pc, calls) || holds_pc) {
      if (is_inlined) calls.push_back(die);
      return true;
    }
  } while (dwarf_siblingof(&die, &die) == 0);
  return false;
}

ino_t InodeOf(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

class Symbolizer::ModuleSymbols {
 public:
  explicit ModuleSymbols(const LoadedModule& module)
      : loaded(module), name_(BaseName(module.Name())) {
    // The program may change its working directory before the file is needed.
    std::error_code ignored;
    path_ = std::filesystem::absolute(module.path, ignored);
    inode_ = InodeOf(path_);
  }

  const LoadedModule loaded;

  const std::vector<FrameRecord>& FramesAt(Address pc) {
    const auto [entry, is_new] = frames_.try_emplace(pc);
    if (is_new) entry->second = LookUp(pc);
    return entry->second;
  }

 private:
  void Open() {
    session_.reset(dwfl_begin(&kCallbacks));
    // A library that was rebuilt meanwhile would give wrong names.
    if (session_ == nullptr || InodeOf(path_) != inode_) return;
    const int file = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    elf_ = dwfl_report_elf(session_.get(), name_.c_str(), path_.c_str(), file, loaded.bias,
                           /*add_p_vaddr=*/true);
    if (elf_ == nullptr) close(file);
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  Dwarf_Die* UnitAt(Address pc, Dwarf_Addr& bias) {
    Dwarf_Die* unit = dwfl_module_addrdie(elf_, pc, &bias);
    if (unit != nullptr && dwarf_haspc(unit, pc - bias) > 0) return unit;
    // Clang writes no .debug_aranges, which the quick look-up needs.
    for (unit = nullptr; (unit = dwfl_module_nextcu(elf_, unit, &bias)) != nullptr;) {
      if (dwarf_haspc(unit, pc - bias) > 0) break;
    }
    return unit;
  }

  std::vector<FrameRecord> LookUp(Address pc) {
    if (session_ == nullptr) Open();
    FrameRecord frame{.module = name_, .offset = pc - loaded.bias, .return_address = pc + 1};
    if (elf_ == nullptr) return {frame};

    std::vector<FrameRecord> frames;
    Dwarf_Addr bias = 0;
    if (Dwarf_Die* unit = UnitAt(pc, bias)) {
      int line = 0;
      if (Dwarf_Line* row = dwarf_getsrc_die(unit, pc - bias); dwarf_lineno(row, &line) == 0) {
        frame.file = FullPath(unit, dwarf_linesrc(row, nullptr, nullptr));
        frame.line = line;
      }
      Dwarf_Files* files = nullptr;
      dwarf_getsrcfiles(unit, &files, nullptr);
      std::vector<Dwarf_Die> calls;
      FindInlinedCalls(unit, pc - bias, calls);
      for (Dwarf_Die& call : calls) {
        frame.function = FunctionOf(&call);
        frames.push_back(frame);
        const Dwarf_Word file = NumberOf(&call, DW_AT_call_file);
        frame.file = FullPath(unit, dwarf_filesrc(files, file, nullptr, nullptr));
        frame.line = NumberOf(&call, DW_AT_call_line);
      }
    }
    GElf_Off distance = 0;
    GElf_Sym symbol{};
    const char* name =
        dwfl_module_addrinfo(elf_, pc, &distance, &symbol, nullptr, nullptr, nullptr);
    frame.function = name != nullptr && distance < symbol.st_size ? Demangle(name) : "";
    frames.push_back(frame);
    return frames;
  }

  std::string name_;
  std::string path_;
  ino_t inode_ = 0;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, &dwfl_end};
  Dwfl_Module* elf_ = nullptr;
  absl::flat_hash_map<Address, std::vector<FrameRecord>> frames_;
};

Symbolizer::Symbolizer() = default;
Symbolizer::~Symbolizer() = default;

void Symbolizer::RememberModules() {
  const uint64_t loads = CountModuleLoads();
  if (std::exchange(loads_seen_, loads) == loads) return;
  for (const LoadedModule& module : LoadedModules()) {
    const auto is_same = [&](const ModuleSymbols& known) {
      return known.loaded.bias == module.bias && known.loaded.path == module.path;
    };
    if (std::ranges::any_of(modules_, is_same)) continue;
    std::erase_if(modules_, [&](auto& known) { return known.loaded.range.Overlaps(module.range); });
    modules_.emplace_back(module);
  }
}

std::vector<FrameRecord> Symbolizer::FramesAt(Address return_address) {
  const Address pc = return_address - 1;  // inside the call instruction
  RememberModules();
  for (ModuleSymbols& module : modules_) {
    if (module.loaded.range.Contains(pc)) return module.FramesAt(pc);
  }
  return {{.offset = pc}};
}

}  // namespace cudacheck::report
