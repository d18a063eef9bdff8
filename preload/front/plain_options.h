// A process without CUDA still rejects wrong options and answers help=1. The parser is in the core,
// so the front only tells whether it is needed.
#pragma once

#include <string_view>

namespace cudacheck::front {

// Whether the value of CUDACHECK_OPTIONS has a setting that the parser is likely to speak of. What
// is wrong only in a path, or behind a quote, is reported when CUDA appears.
bool NeedsParser(std::string_view options);

}  // namespace cudacheck::front
