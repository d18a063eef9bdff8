#include "elf/loaded_modules.h"

#include <filesystem>

#include "absl/strings/strip.h"

namespace cudacheck {

std::string ExecutablePath() {
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink(kExecutableLink, ignored);
  return std::string(absl::StripSuffix(path, " (deleted)"));
}

std::vector<LoadedModule> LoadedModules(std::optional<Address> address) {
  std::vector<LoadedModule> modules;
  WalkModules([&](const dl_phdr_info& info) {
    const ModuleImage image(info);
    if (address && !image.range.Contains(*address)) return false;
    modules.push_back({.path = image.path,
                       .bias = info.dlpi_addr,
                       .range = image.range,
                       .segments = {image.segments.begin(), image.segments.end()},
                       .soname = std::string(image.soname),
                       .dynamic_names = image.dynamic_names});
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
