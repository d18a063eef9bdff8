// Ops on the stack at offsets known when decoding, and the tags of pointers that pass through
// memory.
#pragma once

#include "engine/decode/builder.h"

namespace cudacheck::engine {

void EmitFrameLoad(Builder& b, Value result, uint32_t offset, Type type);
void EmitFrameStore(Builder& b, Value value, uint32_t offset, Type type);
void EmitLocalAddress(Builder& b, Value result, FrameRange array, int64_t offset);

void EmitArrayTag(Builder& b, FrameRange array, Value tag);
void EmitAllocaTag(Builder& b, const VirtualOp& allocation, Value tag);
// These follow the load or the store of a pointer.
void EmitTagLoad(Builder& b, const VirtualOp& load, int element, Value tag);
void EmitTagStore(Builder& b, const VirtualOp& store, int element, Value tag);

// alloca, stacksave and stackrestore.
void LowerStack(Builder& b);

// Moves the active lanes' arguments or results between two frames, with their tags and definedness.
void CopyFrameRanges(Warp& warp, std::span<const FrameRange> to, uint32_t to_base,
                     std::span<const FrameRange> from, uint32_t from_base);

}  // namespace cudacheck::engine
