// The sections and symbols of a loaded module's file.
#pragma once

#include <gelf.h>
#include <link.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/range.h"

namespace cudacheck {

struct ElfSymbol {
  std::string_view name;  // lives as long as its ElfFile
  Range range;            // in memory
};

class ElfFile {
 public:
  enum class Table : uint8_t { kFull, kDynamic };

  // Acts as an empty file if `path` cannot be read.
  ElfFile(const std::string& path, Address bias);
  ~ElfFile();
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  // False if the file has been replaced since it was loaded.
  bool Matches(std::span<const ElfW(Phdr)> segments) const;
  bool HasSection(std::string_view name) const;
  // Whether a name in the table ends in `text`. Much quicker than reading the symbols.
  bool Mentions(Table table, std::string_view text) const;
  // The defined symbols of a type such as STT_FUNC that have a size, by address.
  std::vector<ElfSymbol> Symbols(Table table, int type) const;

 private:
  Elf_Scn* FindTable(Table table, GElf_Shdr& header) const;

  int descriptor_;
  Elf* elf_ = nullptr;
  Address bias_;
};

}  // namespace cudacheck
