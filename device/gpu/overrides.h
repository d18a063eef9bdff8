// The entry points that the GPU device does not simply pass on.
#pragma once

#include <span>
#include <string_view>

#include "device/call.h"
#include "device/gpu/allocator.h"
#include "device/gpu/driver.h"
#include "device/gpu/launcher.h"
#include "device/gpu/object_table.h"

namespace cudacheck::gpu {

struct Parts {
  Parts(Driver opened, const DeviceContext& context)
      : driver(std::move(opened)),
        allocator(driver, table, context),
        launcher(driver, context, table) {}

  const Driver driver;
  ObjectTable table;
  Allocator allocator;
  Launcher launcher;
};

// Overrides have their entry points' signatures, so they find the one device here.
inline constinit Parts* parts = nullptr;

struct Override {
  template <typename Function>
  Override(std::string_view name, Function* function)
      : name(name), function(reinterpret_cast<void*>(function)) {}

  std::string_view name;
  void* function;
};

std::span<const Override> MemoryOverrides();
std::span<const Override> LaunchOverrides();

template <typename... Arguments>
cudaError_t CallOriginal(Arguments... arguments) {
  return Call::Current()->Original<cudaError_t(Arguments...)>()(arguments...);
}

}  // namespace cudacheck::gpu
