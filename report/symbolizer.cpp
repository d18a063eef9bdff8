#include "report/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/container/flat_hash_map.h"
#include "base/function_names.h"
#include "base/text.h"
#include "report/files.h"

namespace cudacheck::report {
namespace {

// libdw's own searches for debug files end at debuginfod servers.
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

class Symbolizer::Module {
 public:
  explicit Module(const dl_phdr_info& info) : loaded_as_(info.dlpi_name), bias_(info.dlpi_addr) {
    for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      begin_ = std::min(begin_, bias_ + segment.p_vaddr);
      end_ = std::max(end_, bias_ + segment.p_vaddr + segment.p_memsz);
    }
    std::error_code ignored;
    // That link opens even a deleted executable.
    path_ = loaded_as_.empty() ? "/proc/self/exe" : std::filesystem::absolute(loaded_as_, ignored);
    name_ = BaseName(loaded_as_.empty() ? ExecutablePath() : loaded_as_);
    inode_ = InodeOf(path_);
  }

  bool Is(const dl_phdr_info& info) const {
    return bias_ == info.dlpi_addr && loaded_as_ == info.dlpi_name;
  }
  bool Holds(Address address) const { return address >= begin_ && address < end_; }
  bool Overlaps(const Module& other) const { return begin_ < other.end_ && other.begin_ < end_; }

  const std::vector<SourceFrame>& FramesAt(Address pc) {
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
    elf_ = dwfl_report_elf(session_.get(), name_.c_str(), path_.c_str(), file, bias_, true);
    if (elf_ == nullptr) close(file);
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  Dwarf_Die* UnitAt(Address pc, Dwarf_Addr& bias) {
    Dwarf_Die* unit = dwfl_module_addrdie(elf_, pc, &bias);
    if (unit != nullptr && dwarf_haspc(unit, pc - bias) > 0) return unit;
    // Clang writes no index of addresses.
    for (unit = nullptr; (unit = dwfl_module_nextcu(elf_, unit, &bias)) != nullptr;) {
      if (dwarf_haspc(unit, pc - bias) > 0) break;
    }
    return unit;
  }

  std::vector<SourceFrame> LookUp(Address pc) {
    if (session_ == nullptr) Open();
    SourceFrame frame{.module = name_, .offset = pc - bias_, .return_address = pc + 1};
    if (elf_ == nullptr) return {frame};

    std::vector<SourceFrame> frames;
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

  std::string loaded_as_;
  std::string path_;
  std::string name_;
  ino_t inode_ = 0;
  Address bias_;
  Address begin_ = UINT64_MAX;
  Address end_ = 0;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, &dwfl_end};
  Dwfl_Module* elf_ = nullptr;
  absl::flat_hash_map<Address, std::vector<SourceFrame>> frames_;
};

Symbolizer::Symbolizer() = default;
Symbolizer::~Symbolizer() = default;

void Symbolizer::RememberModules() {
  struct Walk {
    Symbolizer& self;
    uint64_t loads_before;
  } walk{*this, loads_seen_};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        auto& [self, loads_before] = *static_cast<Walk*>(data);
        if (info->dlpi_adds == loads_before) return 1;
        self.loads_seen_ = info->dlpi_adds;
        if (std::ranges::any_of(self.modules_, [&](auto& known) { return known->Is(*info); })) {
          return 0;
        }
        auto module = std::make_unique<Module>(*info);
        std::erase_if(self.modules_, [&](auto& known) { return known->Overlaps(*module); });
        self.modules_.push_back(std::move(module));
        return 0;
      },
      &walk);
}

Symbolizer::Module* Symbolizer::Find(Address address) {
  const auto found = std::ranges::find_if(modules_, [&](auto& m) { return m->Holds(address); });
  return found != modules_.end() ? found->get() : nullptr;
}

std::vector<SourceFrame> Symbolizer::FramesAt(Address return_address) {
  const Address pc = return_address - 1;  // inside the call
  RememberModules();
  Module* module = Find(pc);
  return module != nullptr ? module->FramesAt(pc) : std::vector{SourceFrame{.offset = pc}};
}

}  // namespace cudacheck::report
