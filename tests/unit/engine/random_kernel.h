// Seeded random kernels for the race check. Each is a list of steps, which all threads go through,
// once or in a loop.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace cudacheck::engine::random_kernel {

inline constexpr uint32_t kBlocks = 3, kThreads = 96, kAll = kBlocks * kThreads, kWarp = 32;
inline constexpr uint32_t kArrayBytes = 8192, kStructArrayBytes = 1 << 16;
inline constexpr std::array kArrays{"g0", "g1", "s0", "s1"};

inline bool IsShared(uint32_t array) { return array >= 2; }

// Threads whose number in the grid, or in the block, lies in a range and has the wanted low bits.
struct Threads {
  bool Has(uint32_t thread) const {
    return (in_block ? thread % kThreads : thread) - first < count && (thread & bits) == wanted;
  }

  bool in_block = false;
  uint32_t first = 0, count = kAll, bits = 0, wanted = 0;
};

enum class Way { kWeak, kVolatile, kAtomicInBlock, kAtomic };

struct Access {
  uint32_t OffsetOf(uint32_t thread) const {
    const uint32_t index = ((by_block ? thread % kThreads : thread) ^ flip) >> shift;
    const uint32_t field = thread * turn / 2 % fields;
    return (index * stride + index / 16 * row_gap + start + field) * size % array_bytes;
  }
  bool is_atomic() const { return way >= Way::kAtomicInBlock; }
  // All bytes of an element have this value.
  uint8_t ValueOf(uint32_t thread) const { return value + (varies ? thread : 0); }

  Threads threads;
  uint32_t array = 0, array_bytes = kArrayBytes, size = 4;
  Way way = Way::kWeak;
  bool writes = false, by_block = false, varies = true;
  bool counts_turns = false;  // the value goes up with each turn of the kernel's loop
  uint32_t flip = 0, shift = 0, stride = 1, start = 0, value = 0;
  uint32_t row_gap = 0;           // elements after every 16 threads
  uint32_t fields = 1, turn = 0;  // from turn to turn, each thread picks one of so many elements
};

// Of the first `warps` of each block.
struct Barrier {
  uint32_t warps = kThreads / kWarp;
};

// Of each aligned group of this many lanes.
struct WarpSync {
  uint32_t lanes = kWarp;
};

// One thread sets a flag, and another waits for it.
struct HandOver {
  enum Side { kRelaxed, kBlockFence, kBlockOrder, kFence, kOrder };

  bool Orders() const {
    const Side least = from / kThreads == to / kThreads ? kBlockFence : kFence;
    return release >= least && acquire >= least;
  }

  uint32_t from = 0, to = 0;
  Side release = kFence, acquire = kFence;
};

// Some threads run a loop for longer than a time slice, so that others overtake them.
struct Delay {
  Threads threads;
};

using Step = std::variant<Access, Barrier, WarpSync, HandOver, Delay>;

enum class Mix {
  kBarriers,
  kPartialBarriers,
  kStructs,
  kRows,
  kOwnRows,
  kLoops,
  kHandOvers,
  kAnyHandOvers
};

// An access counts as a repeat from its third or fourth time on.
inline uint32_t TurnsOf(Mix mix) { return mix == Mix::kOwnRows ? 12 : mix == Mix::kLoops ? 5 : 1; }

std::vector<Step> StepsOf(uint32_t seed, Mix mix);

// The PTX of a kernel k, whose arguments are the two global arrays and the flags.
std::string TextOf(const std::vector<Step>& steps, uint32_t turns);

// What a naive detector finds: names from kArrays, and "flags".
std::set<std::string> RacyArraysOf(const std::vector<Step>& steps, uint32_t turns);

}  // namespace cudacheck::engine::random_kernel
