// What the race check remembers of earlier accesses. checks/races.h has the model.
//
// Memory is cut into chunks, and those into lines. A chunk has two planes for each class of access
// that it has seen, and a plane says for each byte who made such an access. Mostly, consecutive
// threads access consecutive elements, and then one cell describes a whole line.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "engine/run/access_group.h"
#include "engine/run/claim.h"
#include "engine/run/element_shadow.h"
#include "engine/run/line_lists.h"
#include "engine/run/pointee_uses.h"
#include "engine/run/race_order.h"
#include "engine/run/redundant_accesses.h"
#include "engine/run/shadow_line.h"
#include "engine/run/shared_traces.h"
#include "engine/run/unwritten_fields.h"

namespace cudacheck::engine {

// Where a chunk's planes are. Most chunks use two or three, so the addresses are kept in 48 bits.
class PlaneTable {
 public:
  ShadowLine* operator[](int plane) const {
    return static_cast<ShadowLine*>(PointerTo(Address{high_[plane]} << 32 | low_[plane]));
  }
  void Prefetch(int plane) const { __builtin_prefetch(&low_[plane]); }
  void Set(int plane, ShadowLine* lines) {
    low_[plane] = uint32_t(AddressOf(lines));
    high_[plane] = uint16_t(AddressOf(lines) >> 32);
  }

 private:
  std::array<uint16_t, 2 * kAccessClasses> high_;
  std::array<uint32_t, 2 * kAccessClasses> low_;
};

struct ShadowChunk {
  static constexpr uint32_t kLines = LineLists::kLines, kBytes = kLines * ShadowLine::kBytes;

  // The plane of a class's latest accesses. The next plane has earlier, concurrent ones.
  static constexpr int PlaneOf(AccessClass kind) { return 2 * int(kind); }

  static uint32_t LineAt(uint64_t position) { return position / ShadowLine::kBytes % kLines; }

  bool Has(int plane) const { return (used >> plane & 1) != 0; }
  uint64_t BytesOf(int plane, uint32_t line) const {
    return Has(plane) ? planes[plane][line].bytes : 0;
  }
  ShadowLine& LineOf(int plane, uint32_t line, ShadowArena& arena) {
    if (!Has(plane)) AddPlane(plane, arena);
    return planes[plane][line];
  }
  void AddPlane(int plane, ShadowArena& arena);
  // Null unless the line has accesses that the planes lack.
  const LineList* ListOf(uint32_t line) const {
    return lists != nullptr ? lists->Find(line) : nullptr;
  }
  // For a worker that does not hold the lock yet.
  template <typename Visit>
  void PeekAtLines(uint32_t wanted_planes, uint32_t line, Visit visit) {
    for (const int plane :
         Lanes(std::atomic_ref(used).load(std::memory_order_acquire) & wanted_planes))
      visit(planes[plane][line]);
  }

  SpinLock lock;      // of global memory
  uint32_t used = 0;  // a bit for each plane that is valid
  LineLists* lists = nullptr;
  PlaneTable planes;
};

inline constexpr int kReadPlane = ShadowChunk::PlaneOf(AccessClass::kRead);
inline constexpr int kWritePlane = ShadowChunk::PlaneOf(AccessClass::kWrite);
inline constexpr int kOverwrittenPlane = ShadowChunk::PlaneOf(AccessClass::kOverwritten);

// Arenas that no launch is using. Fresh pages are slow, so every launch takes the same ones again.
struct SpareArenas {
  PieceSupply supply;
  Mutex mutex;
  std::vector<std::unique_ptr<ShadowArena>> arenas ABSL_GUARDED_BY(mutex);
};

// The global memory of one launch. Thread-safe.
class GlobalShadow {
 public:
  // Keeps other workers from a chunk. A worker holds one at a time, and takes it before the locks
  // of the fault log and the report.
  class Lock {
   public:
    Lock() = default;
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { Release(); }

    ShadowChunk& Take(ShadowChunk& chunk) {
      Release();
      chunk.lock.lock();
      return *(chunk_ = &chunk);
    }

   private:
    void Release() {
      if (chunk_ != nullptr) chunk_->lock.unlock();
    }

    ShadowChunk* chunk_ = nullptr;
  };

  GlobalShadow(const CellFormat& format, SpareArenas& spare, uint64_t launch_serial, GapSink& sink)
      : format_(format), spare_(spare), serial_(2 * launch_serial), sink_(sink) {}
  ~GlobalShadow();

  // For each chunk, an object has the launch for which it is valid, and its address or that of its
  // claim. Workers write an entry only to make or claim its chunk, so those with neighbouring
  // chunks do not disturb each other.
  static uint64_t* TableOf(MemoryObject& object) {
    return object.launch.shadow_chunks.Get(2 * (object.range.size / ShadowChunk::kBytes + 2));
  }
  // Null if nobody has needed it yet.
  ShadowChunk* Find(uint64_t* table, uint64_t number) const {
    uint64_t* const entry = table + 2 * number;
    return std::atomic_ref(entry[0]).load(std::memory_order_acquire) == serial_
               ? reinterpret_cast<ShadowChunk*>(entry[1])
               : nullptr;
  }
  ShadowChunk& ChunkAt(uint64_t* table, uint64_t number, ShadowArena& arena) const {
    ShadowChunk* const chunk = Find(table, number);
    return chunk != nullptr ? *chunk : MakeChunk(table, number, arena);
  }

  // Whether the launch has yet to touch it.
  bool IsFree(uint64_t* table, uint64_t number) const {
    return std::atomic_ref(table[2 * number]).load(std::memory_order_relaxed) < serial_;
  }
  // Under the claim's lock. Says whether the claim has the chunk now.
  bool TryClaim(uint64_t* table, uint64_t number, Claim& claim) const;

  uint64_t launch_serial() const { return serial_ / 2; }
  // For one user, until the launch ends.
  ShadowArena& LendArena();

 private:
  ShadowChunk& MakeChunk(uint64_t* table, uint64_t number, ShadowArena& arena) const;

  const CellFormat format_;
  SpareArenas& spare_;
  const uint64_t serial_;  // in the entry of a chunk; one more in that of a claim
  GapSink& sink_;
  std::vector<std::unique_ptr<ShadowArena>> lent_ ABSL_GUARDED_BY(spare_.mutex);
};

// The shared memory of one block: since its last barrier, unless other blocks reach it.
struct SharedShadow {
  // Between two barriers most variables are only read, or only changed by atomics. So accesses are
  // merely listed, and reach the planes only once one follows that could race with them.
  struct Listed {
    AccessGroup group;  // unless its halves are scattered, only the first offset of each is set
    Cell cell;          // of lane 0
    AccessClass kind;
  };

  // Every access writes it, so it must not share a cache line with another worker's.
  struct alignas(64) Variable {
    uint32_t used_planes = 0;  // counting the listed accesses
    bool has_listed = false;
    bool is_in_planes = false;  // and no longer in its elements' cells
    ElementCells elements;
  };

  // Clear must follow.
  void Reserve(uint32_t slot_count, uint32_t bytes, uint32_t sites);
  void Clear();

  ElementCellFormat element_format;
  bool is_used = false, has_planes = false;  // since the last Clear
  uint32_t slots = 0;  // of the variables, which keep their cells for later launches
  std::vector<Variable> variables;
  std::vector<ShadowChunk> chunks;
  PieceSupply supply;
  ShadowArena arena{supply};
  std::vector<Listed> list;
  uint32_t listed = 0;
};

// Lanes of a warp that stored the value which a concurrent store had left in the same place.
struct AgreeingStores {
  uint64_t value_hash = 0;
  LaneMask lanes = 0;
  uint32_t epoch = 0;
};

// A block's part of the race check.
struct BlockRaces {
  void Start(GridOrder& grid, uint64_t block, uint32_t warps) {
    order.Start(grid, block, warps);
    shared.Clear();
    traces.OnStart();
    claims_used = 0;
    if (!agreeing.empty()) agreeing.clear();
  }
  void OnBarrier() {
    order.OnBarrier();
    if (order.cluster == nullptr) shared.Clear();
    traces.OnBarrier();
  }

  bool shared_may_race = false;  // before the next barrier
  BlockOrder order;
  SharedShadow shared;
  ShadowArena* global_arena = nullptr;  // borrowed at its first use
  // By address and warp. The planes have room for only two of them.
  absl::flat_hash_map<std::pair<Address, uint32_t>, AgreeingStores> agreeing;
  std::array<OwnClaim, 4> claims;
  uint32_t claims_used = 0;
  Address prefetched_line = 0;  // of the first lane, when the shadow was last prefetched
  // These last for a launch.
  SharedTraces traces;
  CoveredReads covered_reads;
  RepeatedAccesses repeats;
  RevisitedElements revisits;
  UnwrittenFields::List* listed_reads = nullptr;
};

// A launch's part of the race check.
struct LaunchRaces {
  const CellFormat format;
  GridOrder order;
  GlobalShadow shadow;
  UnwrittenFields fields{format, shadow, shadow.launch_serial()};
  PointeeUses pointees;
  std::atomic<bool> has_lapsed = false;
  // Whether a store to global memory has been excused for its value. The stores that it met then
  // depend on their values too, so none of them counts as a mere repeat.
  std::atomic<bool> has_equal_stores = false;
};

}  // namespace cudacheck::engine
