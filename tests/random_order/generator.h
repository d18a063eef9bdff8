// Makes up a valid program. One of an even seed has no race, and one of an odd seed has a few.
#pragma once

#include <cstdint>

#include "program.h"

namespace random_order {

Program Generate(uint32_t seed);

}  // namespace random_order
