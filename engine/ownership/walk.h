// Proves, before a launch runs, that each thread keeps to its own bytes of an object. The race
// check then needs no shadow for it.
//
// The model. With the arguments and the launch's shape at hand, most addresses are linear in a
// thread's indices. The walk runs the kernel's AddressSlice once for all threads, with such values
// in the registers. A branch divides the set of threads, and paths that meet again are joined.
// Loops are run turn by turn for as long as their accesses move. A turn in which none does makes
// the walk forget what has changed, and so the loop soon ends. overlap.h then compares the
// accesses.
//
// The invariant. Each real thread's registers and accesses are among those that the walk allows. So
// what it does not understand costs the proof, and never hides a race.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/range.h"
#include "engine/ownership/address_slice.h"
#include "engine/ownership/thread_set.h"

namespace cudacheck::engine::ownership {

// A bit for each of a list of objects.
using ObjectSet = uint32_t;
inline constexpr size_t kMostObjects = 32;

// The objects in which no thread reaches a byte that another one writes. An access at an unknown
// distance from an argument is taken to stay in that argument's object.
ObjectSet ObjectsKeptApart(const AddressSlice& slice, ThreadSet::Sizes grid, ThreadSet::Sizes block,
                           std::span<const std::byte> parameters, std::span<const Range> objects);

}  // namespace cudacheck::engine::ownership
