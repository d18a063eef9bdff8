#include "preload/elf_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace cudacheck {

ElfFile::ElfFile(const std::string& path, Address bias)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)), bias_(bias) {
  elf_version(EV_CURRENT);
  if (descriptor_ >= 0) elf_ = elf_begin(descriptor_, ELF_C_READ_MMAP, nullptr);
}

ElfFile::~ElfFile() {
  elf_end(elf_);
  if (descriptor_ >= 0) close(descriptor_);
}

bool ElfFile::Matches(std::span<const ElfW(Phdr)> segments) const {
  size_t count = 0;
  if (elf_getphdrnum(elf_, &count) != 0 || count != segments.size()) return false;
  const Elf64_Phdr* in_file = elf64_getphdr(elf_);
  return in_file != nullptr && std::memcmp(in_file, segments.data(), segments.size_bytes()) == 0;
}

bool ElfFile::HasSection(std::string_view name) const {
  size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return false;
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    const char* its_name =
        gelf_getshdr(section, &header) ? elf_strptr(elf_, names, header.sh_name) : nullptr;
    if (its_name != nullptr && its_name == name) return true;
  }
  return false;
}

Elf_Scn* ElfFile::FindTable(Table table, GElf_Shdr& header) const {
  const GElf_Word type = table == Table::kFull ? SHT_SYMTAB : SHT_DYNSYM;
  Elf_Scn* section = nullptr;
  while ((section = elf_nextscn(elf_, section)) != nullptr) {
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) break;
  }
  return section;
}

bool ElfFile::Mentions(Table table, std::string_view text) const {
  GElf_Shdr header;
  if (FindTable(table, header) == nullptr) return false;
  const Elf_Data* names = elf_getdata(elf_getscn(elf_, header.sh_link), nullptr);
  const std::string needle(text);
  return names != nullptr &&
         memmem(names->d_buf, names->d_size, needle.c_str(), needle.size() + 1) != nullptr;
}

std::vector<ElfSymbol> ElfFile::Symbols(Table table, int type) const {
  GElf_Shdr header;
  Elf_Data* data = elf_getdata(FindTable(table, header), nullptr);
  std::vector<ElfSymbol> symbols;
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    if (GELF_ST_TYPE(symbol.st_info) != type || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0)
      continue;
    if (const char* name = elf_strptr(elf_, header.sh_link, symbol.st_name)) {
      symbols.push_back({name, {bias_ + symbol.st_value, symbol.st_size}});
    }
  }
  std::ranges::sort(symbols, {}, [](const ElfSymbol& each) { return each.range.begin; });
  return symbols;
}

}  // namespace cudacheck
