// Images: the forms in which device code reaches the driver. One is a text of PTX, a cubin, a
// fatbinary, or an object file with fatbinaries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "elf/elf_file.h"
#include "ptx/fatbinary.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

// The driver is given no size, so it is read from the image. A wrapper may stand for several.
std::vector<std::string_view> ImagesAt(const void* start);
bool IsImage(std::string_view bytes);

// The section that has a program's PTX, which under -rdc is not the usual one.
std::span<const std::byte> FatbinariesOf(const ElfFile& program);

struct DeviceCode {
  std::vector<Module> modules;                // one, or one for each source file under -rdc
  std::span<const std::byte> device_runtime;  // libcudadevrt's fatbinary, if it is not among them
};

// Parses the PTX in the images. NotFound if there is none to choose.
absl::StatusOr<DeviceCode> ReadDeviceCode(std::span<const std::string_view> images,
                                          uint32_t architecture, PtxChoice choice);

// One image with the PTX of all, which only ReadDeviceCode understands if there are several.
absl::StatusOr<std::string> JoinImages(std::span<const std::string_view> images,
                                       uint32_t architecture);

}  // namespace cudacheck::ptx
