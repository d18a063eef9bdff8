#include "preload/front/cuda_probe.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <string_view>

#include "elf/in_memory.h"

namespace cudacheck::front {
namespace {

bool HasCudaSoname(std::string_view soname) {
  return soname.starts_with("libcudart") || soname.starts_with("libcuda.") ||
         soname.starts_with("libcuda-") || soname.starts_with("libnvrtc") ||
         soname.starts_with("libnvJitLink");
}

// The part of the file, or nothing if it does not lie inside.
std::string_view Part(std::string_view file, uint64_t offset, uint64_t size) {
  return Range{0, file.size()}.Contains(Range{offset, size})
             ? std::string_view(file.data() + offset, size)
             : std::string_view();
}

// A static runtime shows in the names of the symbols or, if those are stripped, of the sections.
bool NamesCuda(std::string_view file) {
  if (file.size() < sizeof(ElfW(Ehdr)) || !file.starts_with(ELFMAG)) return false;
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(file.data());
  const std::string_view table = Part(file, header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)));
  const std::span sections(reinterpret_cast<const ElfW(Shdr)*>(table.data()),
                           table.size() / sizeof(ElfW(Shdr)));
  const auto mentions = [&](size_t index, const char* name) {
    return index < sections.size() &&
           HasName(Part(file, sections[index].sh_offset, sections[index].sh_size), name);
  };
  return mentions(header.e_shstrndx, kDeviceCodeSection) ||
         std::ranges::any_of(sections, [&](const ElfW(Shdr) & section) {
           return section.sh_type == SHT_SYMTAB && mentions(section.sh_link, kRuntimeAnchor);
         });
}

bool FileNamesCuda(const char* path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  struct stat status {};
  fstat(descriptor, &status);
  void* bytes = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  // Short of memory it cannot be told, and the attempt to load the core will say so.
  if (bytes == MAP_FAILED) return errno == ENOMEM;
  const bool found = NamesCuda({static_cast<const char*>(bytes), size_t(status.st_size)});
  munmap(bytes, status.st_size);
  return found;
}

}  // namespace

bool MayHoldCuda(std::optional<Address> address) {
  bool found = false;
  WalkModules([&](const dl_phdr_info& info) {
    const ModuleImage image(info);
    if (address && !image.range.Contains(*address)) return false;
    found = HasCudaSoname(image.soname) ||
            (MayHoldRuntime(image.dynamic_names) && FileNamesCuda(image.path));
    return found || address.has_value();
  });
  return found;
}

}  // namespace cudacheck::front
