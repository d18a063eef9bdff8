// The data that the host and the checks inside kernels exchange. device_routines.cpp reads it.
#pragma once

#include <cstdint>

#include "base/range.h"

namespace cudacheck::gpu {

inline constexpr uint64_t kWordBytes = sizeof(uint64_t);

// A pointer's object, in generic addresses. The inline checks fail if `size` is negative,
// so kExamine sends every access to the exact check.
struct ObjectBounds {
  static constexpr uint64_t kExamine = uint64_t{1} << 63;
  static constexpr uint64_t kFreed = uint64_t{1} << 62;
  static constexpr uint64_t kUnknown = uint64_t{1} << 61;  // `low` is the pointer itself
  // The pointer may just as well be the end of the object before this one.
  static constexpr uint64_t kAbuts = uint64_t{1} << 60;
  static constexpr uint64_t kPadded = uint64_t{1} << 59;      // kPadding unused bytes follow
  static constexpr uint64_t kMisaligned = uint64_t{1} << 58;  // less aligned than the checks assume
  // The pointer lies inside an allocation, but not at its start. It may have been shifted there
  // from another one, as in `slice - first_index`, so it may also reach any other live object.
  static constexpr uint64_t kMayBeShifted = uint64_t{1} << 57;
  static constexpr uint64_t kSizeMask = kMayBeShifted - 1;
  // A size, for memory of unknown extent. It has room to be rounded up.
  static constexpr uint64_t kEverything = kSizeMask / 2 + 1;

  uint64_t low = 0;
  uint64_t size = 0;

  bool operator==(const ObjectBounds&) const = default;
};

inline constexpr uint64_t kPadding = 256;
// An access this far outside its object suggests a runaway thread; see kMostFarFaults.
inline constexpr uint64_t kFarOutside = 2 << 20;

// Where a pointer came from. It travels beside the bounds, for reports.
struct OriginNote {
  static constexpr int kKindShift = 60;
  // The kinds, each with what the bits below kKindShift hold.
  static constexpr uint64_t kLoaded = 0;    // the address that it was loaded from, or 0
  static constexpr uint64_t kArgument = 1;  // twice the parameter's index, plus 1 inside a struct
  static constexpr uint64_t kVariable = 2;  // an index into InstrumentedModule::objects
  static constexpr uint64_t kAbort = 3;     // nothing: the thread is about to end the kernel
};

// A checked kernel's added last parameter starts with this; one ObjectBounds for each of its
// pointer arguments follows.
struct LaunchWord {
  uint32_t sequence = 0;  // counts launches
  uint32_t stack = 0;
};

// An object in the table of allocations. It answers for the pointers from `from` to the next entry.
struct TableEntry {
  ObjectBounds bounds;
  uint64_t from = 0;
  // The sequence numbers of the first launches after its allocation and after its release. Earlier
  // launches may still be queued, and must see the table as it was for them.
  uint32_t born = 0, freed = 0;

  bool operator==(const TableEntry&) const = default;
};

// The table has a slot for each page of the address space, or rather for all those pages whose
// numbers end alike. The slot's block starts with kNoEntry, then has a cell for each granule of a
// page, and then the entries, sorted. A cell is the position of the one entry that answers for its
// granule, counted in entries from the block's start, or else 0. So most pointers take three loads.
struct alignas(16) TableSlot {
  static constexpr int kPageShift = 21, kGranuleShift = 9;
  static constexpr uint32_t kGranules = 1 << (kPageShift - kGranuleShift);
  using Cell = uint16_t;
  // It holds the null pointer, which ends every list and tree and should need no search.
  static constexpr TableEntry kNoEntry{{0, ObjectBounds::kExamine | ObjectBounds::kUnknown | 1}};

  uint64_t block = 0;
  uint32_t cell_mask = 0;  // of a cell's offset in bytes; 0 if one cell serves all granules
  uint32_t entries = 0;
};

// In host memory, where it outlives a dead context.
struct alignas(16) FaultRecord {
  enum State : uint32_t { kEmpty, kOutside, kMisaligned, kProbing, kSurvived };
  uint32_t state;   // written last
  uint32_t ticket;  // in order of arrival
  uint32_t site, slot;
  uint64_t address;
  ObjectBounds bounds;
  uint64_t note;
  LaunchWord launch;
  uint64_t calls;  // the call sites that led here, innermost lowest
  uint64_t rank;   // of the thread in its grid
  uint32_t block[3], thread[3], grid_size[3], block_size[3];
  uint32_t dynamic_shared_bytes;
};

struct HostLog {
  static constexpr uint32_t kRecords = 4096;  // in each ring
  alignas(16) uint32_t written;               // set after each record
  FaultRecord faults[kRecords];
  // A pointer into no known allocation may still be valid, so the thread records it here and reads
  // a byte through it. If that kills the context, the record that is still kProbing names the
  // access.
  FaultRecord probes[kRecords];
};

// Limits the records of one site: a faulting thread writes one only if its rank is the lowest so
// far, which an atomic maximum on `best` decides.
struct FaultSlot {
  uint64_t best;  // the complement of launch and rank; 0 when empty
  uint64_t count;
};

// In device memory, one for each context.
struct DeviceState {
  static constexpr uint32_t kSlots = 16384, kPages = 16384;
  static constexpr uint32_t kTableSlots = 1 << 16;
  uint64_t log;
  uint32_t fault_tickets, probe_tickets;
  uint64_t probed_byte;
  alignas(16) FaultSlot slots[kSlots];
  uint64_t probe_slots[kPages];
  uint64_t good_pages[kPages];  // page number + 1, of pages that survived a probe
  TableSlot table[kTableSlots];
};

// A module's constant array, which the host fills after loading it.
inline constexpr char kLinksName[] = "__cudacheck_links";
enum Link : uint8_t { kStateLink, kFirstSiteLink, kFirstVariableLink };

}  // namespace cudacheck::gpu
