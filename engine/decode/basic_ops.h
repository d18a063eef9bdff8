// The ops that the decoder emits by itself: for control flow, and to bring an operand into the form
// that its instruction takes. The instructions use them too.
#pragma once

#include <string>

#include "engine/decode/builder.h"

namespace cudacheck::engine {

// The handler that calls op->function for each active lane.
const Op* RunPerLane(Warp& warp, const Op* op);
const Op* CopyPredicate(Warp& warp, const Op* op);

// Reads `from` as an integer of the type, and extends or cuts it to fill `to`.
void EmitResize(Builder& b, Value to, Value from, Type type);
// For an operand that is written `!p`.
Value EmitNegation(Builder& b, Value predicate);
// What a SharedAddress is in the block that runs.
Value InOwnSharedMemory(Builder& b, uint64_t address, Width width);
Value SpecialRegister(Builder& b, const std::string& name);

void LowerReturn(Builder& b);
void LowerExit(Builder& b);

}  // namespace cudacheck::engine
