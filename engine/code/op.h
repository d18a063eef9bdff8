// A decoded instruction.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/code/lanes.h"
#include "operations/device_events.h"

namespace cudacheck::engine {

struct CallSite;
struct FunctionCode;
struct Op;
class Warp;

// Where a register lives. The first four are read-only.
enum class Bank : uint8_t {
  kConstants,  // of the kernel
  kLaunch,     // parameters and dimensions
  kBlock,      // %ctaid
  kThread,     // %tid
  kExchange,   // what lanes hand to a warp-wide instruction, and get back
  kFrame,      // of one call of a function
  kScratch,    // values that die before the warp can be interrupted; all warps use the same
};
inline constexpr int kBanks = 7;

// A predicate is one LaneMask. Narrower values than 32 bits leave the rest of their lane undefined.
enum class Width : uint8_t { kNone, kPredicate, k32, k64 };

constexpr uint32_t BytesOf(Width width) {
  return width == Width::kPredicate ? 4 : width == Width::k32 ? 4 * kLanes : 8 * kLanes;
}

class Slot {
 public:
  constexpr Slot() = default;
  constexpr Slot(Bank bank, uint32_t offset) : bits_(offset << 8 | uint32_t(bank)) {}
  static constexpr uint32_t kMostBytes = 1 << 24;

  constexpr Bank bank() const { return Bank(bits_ & 0xFF); }
  constexpr uint32_t offset() const { return bits_ >> 8; }
  bool operator==(const Slot&) const = default;

 private:
  uint32_t bits_ = 0;
};

inline constexpr int kSlots = 6;
// In a memory access, the slots before these hold the elements.
inline constexpr int kAddressSlot = 4, kTagSlot = 5;

// How undefined bits of the operands reach the result.
enum class Spread : uint8_t {
  kCompute,   // any taints all
  kAdd,       // upwards from the lowest
  kMultiply,  // as kAdd, but a defined zero decides
  kMove,      // as the bits themselves do
  kAnd,
  kOr,
  kXor,
  kSelect,
  kEqual,    // defined bits that differ decide
  kHalves,   // each 16-bit half is computed by itself
  kPack,     // one source is converted into each half
  kBranch,   // a use that is reported
  kAccess,   // the address is a use; the handler moves the rest
  kDefines,  // the result is always defined, or the handler sees to it
};

// What takes part in synchronisation, as far as the race check cares.
enum class Ordering : uint8_t {
  kPlain,
  kVolatile,
  kFlag,        // an atomic, or a load or store that is meant to meet others
  kAccumulate,  // an atomic that adds, so that a plain read beside it sees a partial sum
};

constexpr uint8_t UseBit(AccessKind kind) { return 1 << int(kind); }

struct AccessInfo {
  AccessKind kind = AccessKind::kRead;
  Ordering ordering = Ordering::kPlain;
  uint8_t element_bytes = 0, elements = 1;
  bool sign_extends = false;
  bool uniform_tag = false;  // the same in all lanes
  bool acquires = false;     // what it reads may tell that another thread is done
  bool returns = false;      // an atomic whose result only the function's caller may use
  bool looks = false;        // a plain read that only guides what the thread does next
  bool updates = false;      // the thread reads this address and later writes it
  bool derives = false;      // a store of a value computed from that read
  bool in_place = false;     // a store that updates, or whose value comes from shared memory
  bool masks = false;        // part of an update that sets or clears fixed bits, as in flag |= 1

  uint32_t bytes() const { return element_bytes * elements; }
};

// What only checks and reports need.
struct OpInfo {
  const FunctionCode* function = nullptr;
  uint32_t statement = 0;
  std::array<Width, kSlots> widths{};
  uint8_t results = 0;  // a bit for each slot that is written
  Spread spread = Spread::kCompute;
  uint8_t controls = 0;  // kMove: a bit for each slot that steers the move
  AccessInfo access;
  mutable std::array<uint16_t, 2> site_numbers{};  // see SiteNumbers

  bool Writes(int slot) const { return (results >> slot & 1) != 0; }
  bool Reads(int slot) const { return widths[slot] != Width::kNone && !Writes(slot); }
};

enum class Rounding : uint8_t { kNearest, kZero, kDown, kUp, kNearestAway };

// The modifiers of an instruction that runs one lane at a time.
struct Mode {
  uint8_t bits = 0;
  uint8_t variant = 0;  // its meaning is the instruction's own
  Rounding rounding = Rounding::kNearest;
  bool is_signed : 1 = false;
  bool flush : 1 = false;
  bool saturate : 1 = false;
  bool relu : 1 = false;

  bool operator==(const Mode&) const = default;
};

struct LaneOperands {
  uint64_t a = 0, b = 0, c = 0, d = 0;
  Mode mode;
};

// Carries out the op for the warp's active lanes and gives the next.
using Handler = const Op* (*)(Warp& warp, const Op* op);
using LaneFunction = uint64_t (*)(const LaneOperands& in);

struct alignas(64) Op {
  Handler run = nullptr;
  std::array<Slot, kSlots> slots;
  int64_t immediate = 0;
  union {
    LaneFunction function = nullptr;
    Handler inner;  // what an op runs under another rounding mode
    const Op* target;
    const CallSite* call;
  };
  // All ones if lanes that wait elsewhere may have values in the results' slots.
  LaneMask shares_results = 0;
  Mode mode;
  const OpInfo* info = nullptr;
};
static_assert(sizeof(Op) == 64);

}  // namespace cudacheck::engine
