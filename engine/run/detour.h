// The code between a branch and the op at which its two sides join, if all it does is compute.
//
// Such a branch is no more than a choice between values, and the compiler turns many of them into
// selects. So a branch on an undefined value is not reported if it leads into a detour. What the
// detour may have assigned is undefined instead, from the join on. Math functions are the usual
// case: they branch on their argument, also in lanes that then discard the result.
#pragma once

#include <optional>
#include <vector>

#include "engine/code/op.h"

namespace cudacheck::engine {

struct Detour {
  const Op* join = nullptr;
  std::vector<const Op*> assignments;  // on either side
};

std::optional<Detour> DetourFrom(const Op& branch);

}  // namespace cudacheck::engine
