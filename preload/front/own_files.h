// The files that are installed with libcudacheck.so.
#pragma once

#include <array>
#include <climits>

namespace cudacheck::front {

using OwnPath = std::array<char, PATH_MAX + NAME_MAX>;

// `name` is relative to the library's folder.
OwnPath PathBesideFront(const char* name);

}  // namespace cudacheck::front
