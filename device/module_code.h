// The PTX of a module, however the program came by it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "operations/module_registry.h"
#include "ptx/embedded_source.h"
#include "ptx/images.h"

namespace cudacheck {

inline absl::StatusOr<ptx::DeviceCode> ReadCodeOf(const Registration& module, uint32_t architecture,
                                                  ptx::PtxChoice choice) {
  const LoadedCode& loaded = module.code;
  const std::vector<std::string_view> images =
      module.wrapper != nullptr
          ? ptx::ImagesAt(module.wrapper)
          : std::vector<std::string_view>(loaded.images.begin(), loaded.images.end());
  absl::StatusOr<ptx::DeviceCode> code = ptx::ReadDeviceCode(images, architecture, choice);
  if (!code.ok()) return code;
  for (ptx::Module& each : code->modules) {
    for (const auto& [path, text] : loaded.sources) ptx::MovePositionsToSource(each, path, text);
  }
  return code;
}

}  // namespace cudacheck
