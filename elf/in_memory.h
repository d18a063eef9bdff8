// What a loaded module says of itself in memory. It needs nothing but the C library, so the
// preload's front can use it too.
#pragma once

#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "base/range.h"

namespace cudacheck {

// Opens the executable even after it was deleted.
inline constexpr char kExecutableLink[] = "/proc/self/exe";
// Every runtime has it, and no user gives a function this name.
inline constexpr char kRuntimeAnchor[] = "cudaRuntimeGetVersion";
inline constexpr char kDeviceCodeSection[] = ".nv_fatbin";
inline constexpr char kRelocatableCodeSection[] = "__nv_relfatbin";  // of -rdc

// Whether a name in the string table ends in `name`.
inline bool HasName(std::string_view table, const char* name) {
  return !table.empty() && memmem(table.data(), table.size(), name, std::strlen(name) + 1);
}

// Every runtime loads the driver with dlopen. Asking the module in memory for that import spares
// most modules the opening of their file.
inline bool MayHoldRuntime(std::string_view dynamic_names) {
  return HasName(dynamic_names, "dlopen");
}

// Calls `visit` with each module's dl_phdr_info until it returns true. Takes the loader's lock.
template <typename Visitor>
void WalkModules(Visitor visit) {
  const auto step = [](dl_phdr_info* info, size_t /*size*/, void* visitor) -> int {
    return (*static_cast<Visitor*>(visitor))(*info);
  };
  dl_iterate_phdr(step, &visit);
}

// It points into the module, so it dangles after a dlclose.
struct ModuleImage {
  explicit ModuleImage(const dl_phdr_info& info)
      : path(*info.dlpi_name == '\0' ? kExecutableLink : info.dlpi_name),
        segments(info.dlpi_phdr, info.dlpi_phnum),
        soname(basename(info.dlpi_name)) {
    Address begin = UINT64_MAX, end = 0;
    for (const auto& segment : segments) {
      const Address start = info.dlpi_addr + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) dynamic = static_cast<const ElfW(Dyn)*>(PointerTo(start));
      if (segment.p_type != PT_LOAD) continue;
      begin = std::min(begin, start);
      end = std::max(end, start + segment.p_memsz);
    }
    range = {begin, end - begin};
    Range names;
    ForEach(DT_STRTAB, [&](Address address) { names.begin = address; });
    ForEach(DT_STRSZ, [&](uint64_t size) { names.size = size; });
    // The loader has relocated that address, unless the section is read-only, as the vDSO's is.
    if (!range.Contains(names.begin)) names.begin += info.dlpi_addr;
    dynamic_names = {static_cast<const char*>(PointerTo(names.begin)), names.size};
    ForEach(DT_SONAME, [&](uint64_t offset) { soname = dynamic_names.data() + offset; });
  }

  // Calls `visit` with the value of each entry of the dynamic section that has this tag.
  template <typename Visitor>
  void ForEach(ElfW(Sxword) tag, Visitor visit) const {
    for (const auto* entry = dynamic; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) visit(entry->d_un.d_val);
    }
  }

  const char* path;  // as the loader opened it, so perhaps relative
  std::span<const ElfW(Phdr)> segments;
  Range range;
  const ElfW(Dyn) * dynamic = nullptr;
  std::string_view dynamic_names;  // the string table of its imports and exports
  std::string_view soname;         // the file's name if it declares none
};

}  // namespace cudacheck
