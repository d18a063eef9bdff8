// The process's executable and libraries: finds CUDA in each, and says whose code and data lie
// where.
#pragma once

#include <optional>
#include <string>

#include "analyzer/surroundings.h"

namespace cudacheck {

// The module that holds `address` is loaded, and its constructors are about to run.
void OnModuleInit(Address address);

enum class Moment : uint8_t {
  kStart,  // the program has not run yet
  kExit,   // too late: a runtime that is found now has run unchecked
};
// Covers the modules that OnModuleInit has not been called for.
void InspectOtherModules(Moment moment);

// Whether the code is NVIDIA's or a framework's, whose pools and probes are not the user's
// mistakes. Lock-free.
bool IsLibraryCode(Address address);

std::string ModulePathOf(Address address);

// The global variable that holds the range's first byte but not its last.
std::optional<HostObject> FindOverrunGlobal(Range range);

}  // namespace cudacheck
