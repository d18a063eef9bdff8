#include "ptx/images.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "elf/elf_file.h"
#include "elf/in_memory.h"
#include "ptx/cubin.h"
#include "ptx/parser.h"

namespace cudacheck::ptx {
namespace {

constexpr char kBetweenModules[] = "\n// cudacheck: the next module\n";

bool IsElf(std::string_view bytes) {
  return bytes.size() >= sizeof(Elf64_Ehdr) && bytes.starts_with(ELFMAG);
}

Elf64_Ehdr ElfHeaderAt(const char* start) {
  Elf64_Ehdr header;
  std::memcpy(&header, start, sizeof header);
  return header;
}

// The two tables come behind the sections.
size_t SizeOfCubin(const char* start) {
  const Elf64_Ehdr header = ElfHeaderAt(start);
  return std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                  header.e_phoff + size_t{header.e_phnum} * header.e_phentsize);
}

class PtxFinder {
 public:
  PtxFinder(uint32_t architecture, PtxChoice choice)
      : architecture_(architecture), choice_(choice) {}

  absl::Status Search(std::span<const std::string_view> images) {
    absl::Status status;
    for (const std::string_view image : images) status.Update(Search(image, images.size() > 1));
    std::erase(texts, "");
    return status;
  }

  std::vector<std::string> texts;
  std::span<const std::byte> device_runtime;

 private:
  absl::Status Search(std::string_view image, bool has_company) {
    if (IsFatbinary(image)) return SearchFatbinaries(std::as_bytes(std::span(image)), has_company);
    if (!IsElf(image)) {
      if (!IsImage(image)) return absl::OkStatus();
      const absl::string_view text(image.data(), strnlen(image.data(), image.size()));
      for (const absl::string_view part : absl::StrSplit(text, kBetweenModules))
        texts.emplace_back(part);
    } else if (ElfHeaderAt(image.data()).e_machine == EM_CUDA) {
      texts.push_back(PtxInCubin(std::string(image)));
    } else {
      std::string copy(image);
      return SearchFatbinaries(ElfFile(std::span(copy)).Section(kRelocatableCodeSection), false);
    }
    return absl::OkStatus();
  }

  // libcudadevrt never comes alone.
  absl::Status SearchFatbinaries(std::span<const std::byte> bytes, bool may_be_device_runtime) {
    const auto fatbinaries = ReadFatbinaries(bytes);
    if (!fatbinaries.ok()) return fatbinaries.status();
    for (const std::vector<FatbinaryEntry>& entries : *fatbinaries) {
      const FatbinaryEntry* any = BestPtx(entries, architecture_);
      if (may_be_device_runtime && choice_ == PtxChoice::kAsTheGpuRuns && any != nullptr &&
          IsOfDeviceRuntime(Unpack(*any).value_or(""))) {
        device_runtime = bytes;
        continue;
      }
      absl::StatusOr<std::string> text = ChoosePtx(entries, architecture_, choice_);
      if (!text.ok()) return text.status();
      texts.push_back(*std::move(text));
    }
    return absl::OkStatus();
  }

  const uint32_t architecture_;
  const PtxChoice choice_;
};

absl::Status LacksPtx(uint32_t architecture) {
  return absl::NotFoundError(absl::StrCat(
      "it was built without PTX for this GPU (add -lineinfo, or -arch=sm_", architecture, ")"));
}

}  // namespace

std::vector<std::string_view> ImagesAt(const void* start) {
  const auto* bytes = static_cast<const char*>(start);
  // No magic number has a zero byte, and a text may be shorter than one.
  if (bytes == nullptr || strnlen(bytes, SELFMAG) < SELFMAG) return {};
  if (std::memcmp(bytes, ELFMAG, SELFMAG) == 0) return {{bytes, SizeOfCubin(bytes)}};
  std::vector<std::string_view> images = FatbinariesAt(start);
  if (images.empty()) images.emplace_back(bytes);
  return images;
}

std::span<const std::byte> FatbinariesOf(const ElfFile& program) {
  const std::span<const std::byte> relocatable = program.Section(kRelocatableCodeSection);
  return relocatable.empty() ? program.Section(kDeviceCodeSection) : relocatable;
}

bool IsImage(std::string_view bytes) {
  return IsFatbinary(bytes) || IsElf(bytes) ||
         bytes.substr(0, bytes.find('\0')).find(".version") != bytes.npos;
}

absl::StatusOr<DeviceCode> ReadDeviceCode(std::span<const std::string_view> images,
                                          uint32_t architecture, PtxChoice choice) {
  PtxFinder finder(architecture, choice);
  if (absl::Status status = finder.Search(images); !status.ok()) return status;
  if (finder.texts.empty()) return LacksPtx(architecture);
  DeviceCode code{.device_runtime = finder.device_runtime};
  for (const std::string& text : finder.texts) {
    absl::StatusOr<Module> module = Parse(text);
    if (!module.ok()) return module.status();
    code.modules.push_back(*std::move(module));
  }
  return code;
}

absl::StatusOr<std::string> JoinImages(std::span<const std::string_view> images,
                                       uint32_t architecture) {
  PtxFinder finder(architecture, PtxChoice::kNearest);
  if (absl::Status status = finder.Search(images); !status.ok()) return status;
  if (finder.texts.empty()) return LacksPtx(architecture);
  return absl::StrJoin(finder.texts, kBetweenModules);
}

}  // namespace cudacheck::ptx
