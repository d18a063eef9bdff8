// Finds the kernels that may talk with the host while they run, from their PTX alone.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

enum class HostContact : uint8_t {
  kNone,
  kUnlikely,  // it has the means to wait for a flag, but those serve mostly among its own threads
  kLikely,    // it has volatile or system-wide accesses, or a system-wide fence
};

// By function name, callees included. Functions without contact are left out.
absl::flat_hash_map<std::string, HostContact> FindHostContact(std::span<const Module> modules);

}  // namespace cudacheck::ptx
