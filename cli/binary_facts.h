// What a program's file says about how well it can be checked.
#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "elf/cuda_libraries.h"

namespace cudacheck::cli {

struct BinaryFacts {
  RuntimeLinkage::Kind runtime = RuntimeLinkage::Kind::kNone;
  bool has_symbols = false;
  bool has_host_lines = false;      // for main and for every .cu file
  std::set<std::string> libraries;  // those that it names itself; none if it is static

  size_t device_modules = 0;
  size_t modules_without_ptx = 0;
  size_t modules_without_lines = 0;
  std::set<std::string> architectures;  // "sm_75", "compute_75"
};

// Fails unless the file is an executable or a shared library.
absl::StatusOr<BinaryFacts> ReadBinaryFacts(const std::string& path);

}  // namespace cudacheck::cli
