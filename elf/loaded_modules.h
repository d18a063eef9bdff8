// The executable and the shared libraries of this process, as the loader has mapped them.
#pragma once

#include <link.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/range.h"
#include "elf/in_memory.h"

namespace cudacheck {

// Where this process's executable is, or was before it was deleted.
std::string ExecutablePath();

// A copy of what the loader knows. `dynamic_names` points into the module itself, so it dangles
// after a dlclose.
struct LoadedModule {
  std::string path;  // as the loader opened it, so perhaps relative
  Address bias = 0;  // what the loader added to the file's addresses
  Range range;
  std::vector<ElfW(Phdr)> segments;
  std::string soname;              // the file's name if it declares none
  std::string_view dynamic_names;  // the string table of its imports and exports

  // The path to show to people.
  std::string Name() const { return path == kExecutableLink ? ExecutablePath() : path; }
};

// All of them, or only the one that holds `address`. Takes the loader's lock.
std::vector<LoadedModule> LoadedModules(std::optional<Address> address = std::nullopt);

// Rises whenever a module is loaded.
uint64_t CountModuleLoads();

}  // namespace cudacheck
