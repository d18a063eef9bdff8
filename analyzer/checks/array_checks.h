// Mistakes in the calls that are given a CUDA array, or make a texture object over memory.
#pragma once

#include <optional>

#include "analyzer/checks/transfer.h"
#include "analyzer/wording.h"

namespace cudacheck {

// "64 x 16 array of 4-byte elements".
NounPhrase Noun(const ArrayShape& shape);

// For a side of the copy that is an array of this shape: out-of-bounds.
std::optional<Finding> CheckArrayExtent(const CallSite& call, const Copy& copy, const Side& side,
                                        const ArrayShape& shape);
// Whether the copy fills all rows, but only as many bytes of each as it has elements.
bool CountsElementsAsBytes(const Region& region, const ArrayShape& shape);
// For a side that takes a pointer: invalid-pointer.
std::optional<Finding> CheckArrayAsPointer(const CallSite& call, const Side& side);

// What is wrong with the memory that a texture or surface object is made over, if the place shows
// it.
std::optional<Finding> CheckResource(const CallSite& call, const TextureResource& resource,
                                     const Place& place);
// For a texture that the runtime refuses: misaligned-access or pitch-mismatch.
std::optional<Finding> CheckTextureLayout(const CallSite& call, const TextureResource& resource);

}  // namespace cudacheck
