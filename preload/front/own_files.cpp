#include "preload/front/own_files.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace cudacheck::front {

// LD_PRELOAD may name a symbolic link, or a path relative to a folder that the program has left.
OwnPath PathBesideFront(const char* name) {
  Dl_info front{};
  void* handle = nullptr;
  char named[PATH_MAX + NAME_MAX + 1] = "";
  dladdr1(reinterpret_cast<void*>(&PathBesideFront), &front, &handle, RTLD_DL_LINKMAP);
  dlinfo(handle, RTLD_DI_ORIGIN, named);
  std::strncat(std::strncat(named, "/", 2), basename(front.dli_fname), NAME_MAX);
  OwnPath path;
  if (realpath(named, path.data()) == nullptr)
    std::snprintf(path.data(), PATH_MAX, "%.*s", PATH_MAX - 1, named);
  std::snprintf(std::strrchr(path.data(), '/') + 1, NAME_MAX, "%s", name);
  return path;
}

}  // namespace cudacheck::front
