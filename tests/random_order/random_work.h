// Makes up kernels, copies and sets whose bytes often overlap, adjoin or interleave.
#pragma once

#include <vector>

#include "dice.h"
#include "program.h"

namespace random_order {

// It touches some of `buffers`, of which there are at least two, often near one of `recent`.
Step RandomWork(Dice& dice, const std::vector<int>& buffers, const std::vector<Access>& recent);

}  // namespace random_order
