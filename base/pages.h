// Rounding to the host's pages.
#pragma once

#include <unistd.h>

#include <algorithm>

#include "base/range.h"

namespace cudacheck {

inline Address PageOf(Address address) { return address / getpagesize() * getpagesize(); }

inline Range PagesAround(Range bytes) {
  return {PageOf(bytes.begin), RoundUp(bytes.end(), getpagesize()) - PageOf(bytes.begin)};
}

inline Range PagesWithin(Range bytes) {
  const Address begin = RoundUp(bytes.begin, getpagesize());
  return {begin, std::max(begin, PageOf(bytes.end())) - begin};
}

}  // namespace cudacheck
