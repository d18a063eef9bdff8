// The process's executable and libraries: finds CUDA in each, and says whose code and data lie
// where.
#pragma once

#include <optional>
#include <string>
#include <string_view>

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

enum class Author : uint8_t {
  kUser,
  kLibrary,      // NVIDIA's, or one such as MPI. What it asks of the driver is its own affair.
  kFramework,    // a Python package that loads and launches the user's kernels
  kInterpreter,  // CPython, and what it calls foreign functions with
};

// The frameworks that cut many arrays out of one allocation.
enum class FrameworkPool : uint8_t { kNone, kPyTorch, kCuPy };

// These are lock-free.
Author AuthorOf(Address code);
FrameworkPool PoolOf(Address code);
// Whether the code is NVIDIA's or a framework's, whose pools and probes are not the user's
// mistakes.
inline bool IsLibraryCode(Address code) {
  const Author author = AuthorOf(code);
  return author == Author::kLibrary || author == Author::kFramework;
}
bool IsFrameworksFile(std::string_view path);

std::string ModulePathOf(Address address);

// The global variable that holds the range's first byte but not its last.
std::optional<HostObject> FindOverrunGlobal(Range range);

}  // namespace cudacheck
