#include "cli/installation.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "cli/refusal.h"
#include "elf/loaded_modules.h"
#include "options/options.h"
#include "options/stand_in_driver.h"

namespace cudacheck::cli {
namespace {

namespace fs = std::filesystem;

// The loader splits its variables at some of these characters and expands $, and has no quoting.
bool SuitsLoader(const fs::path& path) {
  return path.native().find_first_of(" :;$") == std::string::npos;
}

bool IsExecutable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

fs::path LibraryFolder() { return fs::path(ExecutablePath()).parent_path().parent_path() / "lib"; }

Scratch::Scratch() {
  const fs::path chosen = EnvironmentVariable("TMPDIR");
  const fs::path parent = chosen.is_absolute() && SuitsLoader(chosen) ? chosen : "/tmp";
  std::string name = parent / "cudacheck-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Refusal("cannot make a folder in " + Printable(parent.native()) + ": " +
                  std::strerror(errno) + "; set TMPDIR to another");
  }
  folder_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

fs::path Scratch::Library(const std::string& name) const {
  fs::path path = LibraryFolder() / name;
  if (!fs::exists(path))
    throw Refusal(Printable(path.native()) + " is missing; keep bin/ and lib/ together");
  if (SuitsLoader(path)) return path;
  // A link to the folder, so that the library still finds its neighbours.
  if (!fs::exists(folder_ / "lib")) fs::create_directory_symlink(LibraryFolder(), folder_ / "lib");
  return folder_ / "lib" / name;
}

std::string Appended(const char* name, const std::string& entry) {
  if (EnvironmentVariable(name).empty()) return entry;
  std::vector<std::string> list = absl::StrSplit(EnvironmentVariable(name), ':');
  // Another installation's copy of a library would be loaded beside ours.
  std::erase_if(list, [&](const std::string& other) {
    return other == entry || (entry.ends_with(".so") && BaseName(other) == BaseName(entry) &&
                              other.find(' ') == other.npos);
  });
  list.push_back(entry);
  return absl::StrJoin(list, ":");
}

fs::path FindProgram(const std::string& name) {
  if (name.find('/') != name.npos) return IsExecutable(name) ? name : "";
  const std::string folders =
      std::getenv("PATH") != nullptr ? EnvironmentVariable("PATH") : "/bin:/usr/bin";
  for (std::string_view rest = folders; !rest.empty();) {
    fs::path path = fs::path(TakeUntil(rest, ':')) / name;
    if (IsExecutable(path)) return path;
  }
  return {};
}

fs::path FindNvcc() {
  if (const std::string named = EnvironmentVariable("NVCC"); !named.empty())
    return FindProgram(named);
  for (const std::string& name :
       {std::string("nvcc"), EnvironmentVariable("CUDA_HOME") + "/bin/nvcc",
        std::string("/usr/local/cuda/bin/nvcc")}) {
    if (fs::path path = FindProgram(name); !path.empty()) return path;
  }
  return {};
}

bool HasDriver() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return driver != nullptr && dlsym(driver, CUDACHECK_STAND_IN_SYMBOL) == nullptr;
}

}  // namespace cudacheck::cli
