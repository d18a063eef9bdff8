#include "elf/loaded_modules.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/strip.h"
#include "base/text.h"

namespace cudacheck {
namespace {

// Calls `visit` for each module until it returns true.
template <typename Visitor>
void WalkModules(Visitor visit) {
  const auto step = [](dl_phdr_info* info, size_t /*size*/, void* visitor) -> int {
    return (*static_cast<Visitor*>(visitor))(*info);
  };
  dl_iterate_phdr(step, &visit);
}

void ReadDynamicSection(const ElfW(Dyn) * entries, LoadedModule& module) {
  Range names;
  for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) names.begin = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) names.size = entry->d_un.d_val;
  }
  // The loader has relocated that address, unless the section is read-only, as the vDSO's is.
  if (!module.range.Contains(names.begin)) names.begin += module.bias;
  const auto* text = reinterpret_cast<const char*>(names.begin);
  module.dynamic_names = {text, names.size};
  for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_SONAME) module.soname = text + entry->d_un.d_val;
    if (entry->d_tag == DT_NEEDED) module.needed.emplace_back(text + entry->d_un.d_val);
  }
}

}  // namespace

std::string ExecutablePath() {
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink(kExecutableLink, ignored);
  return std::string(absl::StripSuffix(path, " (deleted)"));
}

std::vector<LoadedModule> LoadedModules(std::optional<Address> address) {
  std::vector<LoadedModule> modules;
  WalkModules([&](const dl_phdr_info& info) {
    const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
    Address begin = UINT64_MAX, end = 0, dynamic = 0;
    for (const auto& segment : segments) {
      const Address start = info.dlpi_addr + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) dynamic = start;
      if (segment.p_type != PT_LOAD) continue;
      begin = std::min(begin, start);
      end = std::max(end, start + segment.p_memsz);
    }
    const Range range{begin, end - begin};
    if (address && !range.Contains(*address)) return false;
    modules.push_back({.path = *info.dlpi_name == '\0' ? kExecutableLink : info.dlpi_name,
                       .bias = info.dlpi_addr,
                       .range = range,
                       .segments = {segments.begin(), segments.end()},
                       .soname = std::string(BaseName(info.dlpi_name))});
    if (dynamic != 0) ReadDynamicSection(reinterpret_cast<ElfW(Dyn)*>(dynamic), modules.back());
    return address.has_value();
  });
  return modules;
}

uint64_t CountModuleLoads() {
  uint64_t loads = 0;
  WalkModules([&](const dl_phdr_info& info) {
    loads = info.dlpi_adds;
    return true;
  });
  return loads;
}

}  // namespace cudacheck
