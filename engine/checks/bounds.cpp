#include "engine/checks/bounds.h"

#include <algorithm>

#include "engine/code/addresses.h"
#include "engine/run/cluster.h"
#include "engine/run/launch_state.h"
#include "engine/run/undefined_values.h"

namespace cudacheck::engine {
namespace {

// What one lane may reach, in generic addresses.
struct Reach {
  Space space = Space::kGlobal;
  MemoryObject* object = nullptr;
  Address base = 0;  // of offsets
  Range range;
  bool freed = false;
  std::optional<uint32_t> other_rank;  // of shared memory that is not the block's own

  bool Holds(Address address, uint32_t bytes) const {
    return range.Contains(address) && bytes <= range.end() - address && !freed;
  }
  // A GPU maps memory in pages of this size, so beyond it an access may well find none.
  bool IsFarFrom(Address address) const {
    constexpr uint64_t kPage = 2 << 20;
    return address - (range.begin - kPage) >= range.size + 2 * kPage;
  }
};

Reach ReachOf(const Extent& extent) {
  MemoryObject& object = *extent.object;
  return {Space::kGlobal, &object, object.range.begin, extent.range, extent.freed || object.freed};
}

// A pointer to an object's start or end is that object's. Any other may have been shifted there
// from another object, as in `slice - first_index`, to be indexed back into it. Of a pointer that
// was loaded from memory only the object is known. Small managed and pinned objects lie at
// multiples of one distance, so there a shift may lead to another's start.
bool MayBeShifted(Tag tag) {
  const PointerSource* source = tag.source();
  const Extent& extent = tag.extent();
  return source == nullptr || extent.object->host_visible ||
         (source->origin.value != extent.range.begin && source->origin.value != extent.range.end());
}

// The cluster may have no block of the address's rank. If the address does not even lie in the
// variable that such a block would have, it more likely comes from an index that is far too large.
Reach ResolveShared(const Block& own, uint32_t address) {
  const auto reach_of = [&](const Block& block, std::optional<uint32_t> other_rank) {
    MemoryObject& object = block.shared.Near(address);
    const Address base = kSharedWindow + object.range.begin;
    return Reach{Space::kShared, &object, base, {base, object.range.size}, false, other_rank};
  };
  const uint32_t rank = RankOf(address);
  if (!own.launch().code.maps_shared || rank == own.rank()) return reach_of(own, {});
  if (rank < own.cluster().blocks().size()) return reach_of(*own.cluster().blocks()[rank], rank);
  const uint32_t alike = InBlockOfRank(address, own.rank());
  if (!own.shared.Near(alike).range.Contains(alike)) return reach_of(own, {});
  return {.space = Space::kShared, .other_rank = rank};
}

Reach Resolve(const Warp& warp, Tag tag, Address address) {
  LaunchState& launch = *warp.launch;
  if (tag.binds() && tag.is_local()) {
    const Range range = tag.local_range();
    return {Space::kLocal, nullptr, kLocalWindow, {kLocalWindow + range.begin, range.size}};
  }
  if (InWindow(address, kSharedWindow)) return ResolveShared(*warp.block, address);
  if (InWindow(address, kLocalWindow)) {
    return {Space::kLocal, nullptr, kLocalWindow, {kLocalWindow, warp.activation()->local_top}};
  }
  if (InWindow(address, kParameterWindow)) {
    return {Space::kParameter, &launch.parameters, kParameterWindow, launch.parameters.range};
  }
  const Extent* extent = tag.binds() ? &tag.extent() : launch.memory.ExtentOf(address);
  if (extent == nullptr) return {};
  if (tag.binds() && !extent->object->range.Contains(address) && MayBeShifted(tag)) {
    const Extent* other = launch.memory.ExtentOf(address);
    if (other != nullptr && ReachOf(*other).Holds(address, 1)) return ReachOf(*other);
  }
  // The start of a pool block is also the end pointer of the block just before it. So an access
  // below the start may be a legal one to that block.
  if (extent != extent->object && address < extent->range.begin) {
    const Extent* before = launch.memory.ExtentOf(extent->range.begin - 1);
    if (before != nullptr && before != before->object && !before->freed &&
        before->range.Contains(address) && before->range.end() == extent->range.begin) {
      extent = before;
    }
  }
  return ReachOf(*extent);
}

PointerOrigin OriginOf(Warp& warp, int lane, Tag tag, const Reach& reach) {
  if (reach.space != Space::kGlobal) return {};
  const PointerSource* source = tag.source();
  if (source != nullptr && (tag.binds() || reach.object == nullptr)) return source->origin;
  PointerOrigin origin{.value = reach.range.begin};
  if (tag.binds()) origin.kind = PointerOrigin::Kind::kLoaded;
  if (const Address place = tag.loaded_from(); place != 0 && Peek(warp, lane, place + 7)) {
    origin.kind = PointerOrigin::Kind::kLoaded;
    if (!InWindow(place, kSharedWindow)) origin.loaded_from = place;
    if (reach.object == nullptr) std::memcpy(&origin.value, Peek(warp, lane, place)->place, 8);
  }
  return origin;
}

// The first lane of `left`, and the others that miss the same object and are as near to it or as
// far. A loop that runs off its array faults millions of times, so such lanes are reported
// together.
LaneMask FaultyAlike(const Warp& warp, LaneMask left, const uint64_t* tags,
                     const Row<uint64_t>& addresses, const Reach& reach) {
  const int first = FirstLane(left);
  LaneMask alike = LaneBit(first);
  if (warp.undefined_addresses != 0) return alike;
  const Tag tag(tags[first]);
  const bool far = reach.IsFarFrom(addresses[first]);
  const bool by_tag =
      tag.binds() &&
      (tag.is_local() || (!tag.extent().object->has_pool_blocks && !MayBeShifted(tag)));
  for (const int lane : Lanes(left)) {
    const Address address = addresses[lane];
    if (tags[lane] == tag.bits() && !reach.range.Contains(address) &&
        reach.IsFarFrom(address) == far &&
        (by_tag || Resolve(warp, tag, address).range == reach.range)) {
      alike |= LaneBit(lane);
    }
  }
  return alike;
}

bool IsUnreachable(const Reach& reach, const Op& op) {
  return reach.other_rank && (reach.object == nullptr || op.info->access.own_block_only);
}

// The tag and the address are the first lane's.
void Report(Warp& warp, const Op& op, LaneMask lanes, Tag tag, Address address,
            const Reach& reach) {
  const int lane = FirstLane(lanes);
  const bool fatal = reach.space == Space::kGlobal && reach.object == nullptr;
  const FaultKind kind = fatal ? FaultKind::kFatal : FaultKind::kAccess;
  const bool is_first_fault = !HasLane(warp.undefined_addresses, lane);
  if (is_first_fault && IsUnreachable(reach, op)) {
    using enum AbsentBlock::Cause;
    warp.launch->faults.Note(
        {warp, op, lanes}, FaultKind::kFatal,
        AbsentBlock{.kind = op.info->access.kind,
                    .rank = *reach.other_rank,
                    .cause = reach.object == nullptr ? kNoSuchRank : kOwnBlockOnly,
                    .rank_may_be_higher = reach.other_rank == kLastRank});
    warp.Exit(lanes);
  } else if (is_first_fault) {
    const bool is_new = warp.launch->faults.Note({warp, op, lanes}, kind, [&](FaultRecord& record) {
      const AccessInfo& access = op.info->access;
      BadAccess bad{.kind = access.kind,
                    .space = reach.space,
                    .address = address,
                    .size = access.bytes(),
                    .misaligned = reach.Holds(address, access.bytes()),
                    .unmapped = fatal,
                    .origin = OriginOf(warp, lane, tag, reach)};
      bad.of_matrix = access.of_matrix;
      if (reach.space == Space::kLocal) {
        bad.object = KernelObject{"", reach.range};
      } else if (reach.object != nullptr) {
        bad.object = DescribeObject(warp, *reach.object, reach.space);
        if (reach.object->kind == MemoryKind::kConstantVariable) bad.space = Space::kConstant;
      }
      if (reach.space == Space::kShared) bad.address -= kSharedWindow;
      record.fault = bad;
    });
    if (fatal) {
      warp.Exit(lanes);
    } else if (reach.IsFarFrom(address)) {
      warp.launch->faults.MakeFatal({warp, op, lanes});
      // These threads have faulted here before, so a loop has walked all this way. Every later
      // block would take as long to do the same.
      if (!is_new) warp.launch->EndWith(warp.block->cluster().turn());
    }
  }
  for (const int slot : Lanes(op.info->results)) {
    for (const int each : Lanes(lanes)) warp.Set(op, slot, each, 0);
  }
}

}  // namespace

[[gnu::noinline]] void TakeGroup(Warp& warp, const Op& op, LaneMask& left, AccessGroup& group) {
  Row<uint64_t> addresses;
  const uint64_t* tags = kNoTags.data();
  if (op.info->widths[kAddressSlot] == Width::k32) {
    const uint32_t* narrow = warp.At<uint32_t>(op.slots[kAddressSlot]);
    for (int lane = 0; lane < kLanes; ++lane) {
      addresses[lane] = kSharedWindow + int32_t(narrow[lane] + op.immediate);
    }
  } else {
    const uint64_t* wide = warp.At<uint64_t>(op.slots[kAddressSlot]);
    for (int lane = 0; lane < kLanes; ++lane) addresses[lane] = wide[lane] + op.immediate;
    tags = warp.At<uint64_t>(op.slots[kTagSlot]);
  }

  const int first = FirstLane(left);
  const Tag tag(tags[first]);
  const Reach reach = Resolve(warp, tag, addresses[first]);
  const uint32_t bytes = op.info->access.bytes();
  Reach allowed = reach;
  if (op.info->access.may_overhang) {
    allowed.range.begin = std::max(reach.base, reach.range.begin / bytes * bytes);
    allowed.range.size = RoundUp(reach.range.end(), bytes) - allowed.range.begin;
  }
  if (IsUnreachable(reach, op)) allowed.range = {};
  LaneMask lanes = 0;
  bool contiguous = true;
  for (const int lane : Lanes(left)) {
    const Address address = addresses[lane];
    const bool alike = tag.binds() ? tags[lane] == tag.bits() : !Tag(tags[lane]).binds();
    if (alike && allowed.Holds(address, bytes) && (address & (bytes - 1)) == 0) {
      lanes |= LaneBit(lane);
      group.offsets[lane] = address - reach.base;
      contiguous &= address == addresses[0] + lane * bytes;
    } else if (lane == first) {
      const LaneMask faulty = FaultyAlike(warp, left, tags, addresses, reach);
      Report(warp, op, faulty, tag, address, reach);
      left &= ~faulty;
      break;
    }
  }
  left &= ~lanes;
  if (reach.space == Space::kGlobal && lanes != 0) {
    warp.launch->NoteUse(*reach.object, op.info->access.kind);
    warp.launch->races.pointees.NoteUse(*reach.object, op.info->access);
  }
  if (reach.other_rank && lanes != 0) {
    Cluster& cluster = warp.block->cluster();
    cluster.OnVisit(warp, op, lanes, *cluster.blocks()[*reach.other_rank]);
  }
  for (const int lane : Lanes(lanes != 0 ? ~lanes : 0)) group.offsets[lane] = group.offsets[first];
  group.halves = Halves::kScattered;
  group.object = reach.object;
  group.space = reach.space;
  group.lanes = lanes;
  group.bytes = bytes;
  group.contiguous = contiguous && lanes == kAllLanes;
}

[[gnu::noinline]] bool RefuseWrite(Warp& warp, const Op& op, const AccessGroup& group) {
  if (group.object->kind == MemoryKind::kRegistered) {
    LaneMask refused = 0;
    for (const int lane : Lanes(group.lanes)) {
      const Range written{group.AddressOf(lane), group.bytes};
      if (warp.launch->memory.IsReadOnly(written)) refused |= LaneBit(lane);
    }
    if (refused != 0)
      warp.launch->faults.Abort({warp, op, refused}, KernelAbort::Kind::kReadOnlyWrite);
    return refused != 0;
  }
  // A __constant__ variable is read-only if the kernel itself took its address. What the host got
  // from cudaGetSymbolAddress is a pointer to global memory, and may be written.
  const PointerSource* source = Tag(warp.Get(op, kTagSlot, FirstLane(group.lanes))).source();
  if (source == nullptr || source->origin.kind != PointerOrigin::Kind::kObject) return false;
  const std::span<const ProgramVariable> variables = warp.launch->code.program->variables();
  const auto variable = std::ranges::find(variables, group.object->range, &ProgramVariable::range);
  if (variable == variables.end()) return false;
  warp.launch->faults.Abort({warp, op, group.lanes}, KernelAbort::Kind::kConstantWrite,
                            variable->name);
  return true;
}

std::optional<PeekedByte> Peek(Warp& warp, int lane, Address address) {
  const Reach reach = Resolve(warp, Tag(), address);
  if (!reach.Holds(address, 1)) return std::nullopt;
  const uint64_t offset = address - reach.base;
  if (reach.space == Space::kLocal) {
    const Undefined value = UndefinedInLocal(warp, lane, offset, 1);
    return PeekedByte{warp.local.At(lane, offset), nullptr, value ? value.taint : Taint{}};
  }
  MemoryObject& object = *reach.object;
  if (object.is_mirror) warp.launch->memory.mirrors->Fetch(object, offset, 1);
  const bool defined = object.InDefinedPrefix(offset, 1) || object.defined.Members(offset, 1) != 0;
  return PeekedByte{object.data + offset, &object, defined ? Taint{} : object.TaintAt(offset)};
}

}  // namespace cudacheck::engine
