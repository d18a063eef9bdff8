// Atomic updates, and the instructions that are made of them.
#pragma once

#include <array>

#include "engine/decode/builder.h"

namespace cudacheck::engine {

// Replaces the value at the location by function(old value, values[1], values[2]), and puts the old
// one into values[0].
Instruction& EmitAtomic(Builder& b, const Location& location, Type type, LaneFunction function,
                        const std::array<Value, 3>& values);

void LowerMbarrier(Builder& b);

}  // namespace cudacheck::engine
