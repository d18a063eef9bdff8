// The HTML page's picture of a stray access, as inline SVG.
#pragma once

#include <string>

#include "analyzer/finding.h"

namespace cudacheck::report {

// The object as a bar, with the access marked in and beside it.
std::string DrawAccess(const AccessPicture& picture);

}  // namespace cudacheck::report
