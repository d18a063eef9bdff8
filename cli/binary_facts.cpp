#include "cli/binary_facts.h"

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "ptx/fatbinary.h"
#include "ptx/opcodes.h"

namespace cudacheck::cli {
namespace {

using ptx::FatbinaryEntry;

void ReadPtx(const std::string& text, BinaryFacts& facts) {
  bool has_code = false;
  bool has_lines = false;
  for (std::string_view line : SplitLines(text)) {
    line = Trim(line);
    has_code = has_code || line == "ret;" || line == "exit;";
    has_lines = has_lines || line.starts_with(".loc\t") || line.starts_with(".loc ");
    const ptx::OpcodeClass opcode = ptx::ClassOf(std::string(TakeUntil(line, '.')));
    facts.uses_textures |= opcode == ptx::OpcodeClass::kTexture;
    facts.uses_tensor_cores |= opcode == ptx::OpcodeClass::kTensorCore;
  }
  if (has_code && !has_lines) ++facts.modules_without_lines;
}

// The link step adds a cubin without any, which needs no PTX.
bool HasFunctions(const FatbinaryEntry& cubin) {
  return ptx::Unpack(cubin).value_or("").find(".text.") != std::string::npos;
}

absl::Status ReadDeviceCode(const Elf_Data& section, BinaryFacts& facts) {
  const auto modules =
      ptx::ReadFatbinaries({static_cast<const std::byte*>(section.d_buf), section.d_size});
  if (!modules.ok()) return modules.status();
  for (const std::vector<FatbinaryEntry>& entries : *modules) {
    const FatbinaryEntry* ptx_entry = ptx::BestPtx(entries, UINT32_MAX);
    if (ptx_entry == nullptr && std::ranges::none_of(entries, HasFunctions)) continue;
    const absl::StatusOr<std::string> text =
        ptx_entry != nullptr ? ptx::Unpack(*ptx_entry) : std::string();
    if (!text.ok()) return text.status();
    if (ptx::IsOfDeviceRuntime(*text)) continue;  // it is not the user's to rebuild
    ++facts.device_modules;
    if (ptx_entry == nullptr) ++facts.modules_without_ptx;
    ReadPtx(*text, facts);
    for (const FatbinaryEntry& entry : entries) {
      facts.architectures.insert(
          absl::StrCat(entry.is_ptx ? "compute_" : "sm_", entry.architecture));
    }
  }
  return absl::OkStatus();
}

class ElfReader {
 public:
  explicit ElfReader(Elf* elf) : elf_(elf) {}

  absl::StatusOr<BinaryFacts> Read() {
    size_t names = 0;
    elf_getshdrstrndx(elf_, &names);
    const Elf_Data* device_code = nullptr;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
      GElf_Shdr header;
      Elf_Data* data = elf_getdata(section, nullptr);
      if (gelf_getshdr(section, &header) == nullptr || data == nullptr || data->d_buf == nullptr)
        continue;
      const std::string_view name = Text(names, header.sh_name);
      // With -rdc, the PTX is in the second of these alone.
      if ((name == ".nv_fatbin" && device_code == nullptr) || name == "__nv_relfatbin")
        device_code = data;
      if (header.sh_type == SHT_DYNAMIC) ReadLibraries(data, header.sh_link);
      if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
        ReadSymbols(data, header.sh_link);
      facts_.has_symbols = facts_.has_symbols || header.sh_type == SHT_SYMTAB;
    }
    facts_.is_dynamic = !facts_.libraries.empty();
    facts_.has_host_lines = HasHostLines();
    if (device_code == nullptr) return facts_;
    if (absl::Status status = ReadDeviceCode(*device_code, facts_); !status.ok()) return status;
    return facts_;
  }

 private:
  std::string_view Text(size_t table, size_t offset) const {
    const char* text = elf_strptr(elf_, table, offset);
    return text != nullptr ? text : "";
  }

  void ReadLibraries(Elf_Data* data, size_t names) {
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
      if (entry.d_tag == DT_NEEDED) facts_.libraries.emplace(Text(names, entry.d_un.d_val));
    }
  }

  void ReadSymbols(Elf_Data* data, size_t names) {
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      std::string_view name = Text(names, symbol.st_name);
      name = TakeUntil(name, '@');
      if (symbol.st_shndx == SHN_UNDEF) {
        if (name.size() > 2 && name.starts_with("cu") && absl::ascii_isupper(name[2]))
          facts_.driver_calls.emplace(name);
      } else if (name == "cudaMalloc") {
        facts_.has_static_runtime = true;
      } else if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
                 MatchesAny("main,*__device_stub_*", name) && !ptx::IsOfDeviceRuntime(name)) {
        user_functions_.push_back(symbol.st_value);
      }
    }
  }

  bool HasHostLines() const {
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
        dwarf_begin_elf(elf_, DWARF_C_READ, nullptr), &dwarf_end);
    return dwarf != nullptr && std::ranges::all_of(user_functions_, [&](Dwarf_Addr address) {
             Dwarf_Die unit;
             for (Dwarf_CU* next = nullptr; dwarf_get_units(dwarf.get(), next, &next, nullptr,
                                                            nullptr, &unit, nullptr) == 0;) {
               if (dwarf_haspc(&unit, address) > 0) return true;
             }
             return false;
           });
  }

  Elf* elf_;
  BinaryFacts facts_;
  std::vector<Dwarf_Addr> user_functions_;  // a sample: some from each file that matters
};

}  // namespace

absl::StatusOr<BinaryFacts> ReadBinaryFacts(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return absl::NotFoundError("cannot read " + Printable(path) + ": " + std::strerror(errno));
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file, ELF_C_READ_MMAP, nullptr);
  const absl::Cleanup release = [&] {
    elf_end(elf);
    close(file);
  };
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) == nullptr ||
      (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
    return absl::InvalidArgumentError(Printable(path) + " is not a compiled program or library");
  }
  return ElfReader(elf).Read();
}

}  // namespace cudacheck::cli
