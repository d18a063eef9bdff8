// How many cores the process may keep busy.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace cudacheck {

// The tightest CPU quota of the process's cgroup and its parents, rounded up to whole cores.
// `root` stands for "/".
std::optional<uint32_t> CgroupCores(const std::filesystem::path& root);

// The affinity mask, limited by the quota.
uint32_t UsableCores();

}  // namespace cudacheck
