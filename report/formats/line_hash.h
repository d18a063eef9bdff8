// The fingerprint by which GitHub code scanning follows an alert while its line moves.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cudacheck::report {

// SARIF's primaryLocationLineHash for each line of a UTF-8 text. GitHub's upload action computes
// the same from the file, and warns of any other value.
std::vector<std::string> LineHashes(std::string_view text);

}  // namespace cudacheck::report
