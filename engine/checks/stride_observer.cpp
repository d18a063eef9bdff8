#include "engine/checks/stride_observer.h"

#include <mutex>
#include <optional>

#include "engine/code/dispatch.h"

namespace cudacheck::engine {
namespace {

// To hand a chunk over takes a walk through the list.
constexpr uint32_t kMostListed = 1 << 17;
// The chunks between lanes are claimed too. That pays in a loop, in which each lane most likely
// walks along its row.
constexpr int64_t kWidestStride = ShadowChunk::kBytes, kWidestStrideInLoop = 64 << 10;
// To look at more would take longer than to give each lane a cell.
constexpr size_t kMostSuspects = 128;
// Fewer lanes say little about whose memory it is.
constexpr int kFewestLanesToClaim = 8;

Range HullOf(Range a, Range b) {
  if (a.size == 0) return b;
  const Address begin = std::min(a.begin, b.begin);
  return {begin, std::max(a.end(), b.end()) - begin};
}

// `usual_stride` spares a division, and serves for a single lane.
std::optional<StridedAccess> AsStrided(const ObservedAccess& access, int32_t usual_stride) {
  const AccessGroup& group = access.group;
  const LaneMask lanes = group.lanes, later = lanes & (lanes - 1);
  const int lane = FirstLane(lanes);
  int64_t stride = usual_stride;
  if (later != 0) {
    const int64_t distance = group.offsets[FirstLane(later)] - group.offsets[lane];
    if (const int gap = FirstLane(later) - lane; distance != stride * gap) stride = distance / gap;
  }
  const int64_t widest = access.maker != 0 ? kWidestStrideInLoop : kWidestStride;
  if (std::abs(stride) < group.bytes || std::abs(stride) > widest) return std::nullopt;
  const uint64_t first = group.offsets[lane] - stride * lane;
  uint64_t differences = 0;
#pragma GCC unroll 8
  for (int each = 0; each < kLanes; ++each) {
    differences |= (group.offsets[each] - first - int64_t{int32_t(stride) * each}) &
                   -uint64_t((lanes & kLaneBitsAs<uint64_t>[each]) != 0);
  }
  if (differences != 0) return std::nullopt;
  return StridedAccess{access.cell,
                       int64_t(first + group.object->range.begin % ShadowLine::kBytes),
                       int32_t(stride),
                       lanes,
                       access.block.races.order.barrier(),
                       /*overwrites=*/0,
                       access.values != nullptr};
}

// For two accesses between the same barriers, whose hulls overlap.
bool MayConflict(const StridedAccess& earlier, const StridedAccess& later) {
  if (earlier.stride != later.stride) return true;
  const int32_t distance = later.first - earlier.first, stride = later.stride;
  const int32_t nearest = std::abs(distance) < std::abs(stride) ? 0 : distance / stride;
  // A lane of the later one may meet the lane of the earlier that is so many higher.
  for (int32_t shift = nearest - 1; shift <= nearest + 1; ++shift) {
    const int32_t gap = distance - shift * stride;
    if (gap <= -int32_t(later.bytes()) || gap >= int32_t(earlier.bytes()) ||
        std::abs(shift) >= kLanes)
      continue;
    const LaneMask met = shift >= 0 ? earlier.lanes >> shift : earlier.lanes << -shift;
    const bool is_own = shift == 0 && earlier.warp() == later.warp();
    if ((met & later.lanes) != 0 && !is_own) return true;
  }
  return false;
}

// Adds the access to its warp's share. It may widen that even if it is not listed in the end.
const OwnClaim::WarpShare& AddToShare(OwnClaim& own, const StridedAccess& access, Range hull) {
  std::vector<OwnClaim::Recent>& recent = own.recent;
  if (recent.empty() || recent.back().access.barrier != access.barrier) {
    recent.clear();
    own.turn = own.warps = 0;
    own.others = {};
  } else if (own.warp != access.warp()) {
    own.turn = recent.size();
    own.others = {};
    for (const int warp : Lanes(own.warps & ~(1u << access.warp())))
      own.others = HullOf(own.others, own.shares[warp].hull);
  }
  own.warp = access.warp();
  OwnClaim::WarpShare& share = own.shares[access.warp()];
  const int64_t least = access.first, most = least + access.bytes();
  if (!HasLane(own.warps, access.warp())) {
    own.warps |= 1u << access.warp();
    return share = {hull, least, most, access.stride, recent.size()};
  }
  share.hull = HullOf(share.hull, hull);
  share.least = std::min(share.least, least);
  share.most = share.stride != access.stride ? INT64_MAX / 2 : std::max(share.most, most);
  return share;
}

bool MayConflict(OwnClaim& own, const StridedAccess& access, Range hull) {
  const OwnClaim::WarpShare& share = AddToShare(own, access, hull);
  const bool keeps_apart = share.most - share.least <= std::abs(access.stride);
  bool meets_others = false;
  for (const int warp : Lanes(own.others.Overlaps(hull) ? own.warps & ~(1u << access.warp()) : 0))
    meets_others |= own.shares[warp].hull.Overlaps(hull);
  const size_t begin = meets_others ? 0 : keeps_apart ? own.turn : share.first;
  const std::span suspects =
      std::span(own.recent).first(keeps_apart ? own.turn : own.recent.size()).subspan(begin);
  return suspects.size() > kMostSuspects ||
         std::ranges::any_of(suspects, [&](const OwnClaim::Recent& earlier) {
           return (earlier.access.stores || access.stores) && earlier.hull.Overlaps(hull) &&
                  MayConflict(earlier.access, access);
         });
}

// Under its lock. Makes the claim reach as far into the chunks from `begin` to `end` as it can.
void Extend(Claim& claim, uint64_t begin, uint64_t end, uint64_t* table,
            const GlobalShadow& shadow) {
  if (begin > claim.end || end < claim.begin || claim.begin == claim.end)
    claim.begin = claim.end = begin + (end - begin) / 2;
  while (claim.end < end && shadow.TryClaim(table, claim.end, claim)) ++claim.end;
  while (claim.begin > begin && shadow.TryClaim(table, claim.begin - 1, claim)) --claim.begin;
}

OwnClaim* FindClaim(BlockRaces& races, const MemoryObject* object) {
  const std::span used(races.claims.data(), races.claims_used);
  const auto found = std::ranges::find(used, object, &OwnClaim::object);
  return found != used.end() ? &*found : nullptr;
}

[[gnu::noinline]] OwnClaim* BeginClaim(const ObservedAccess& access, const StridedAccess& strided) {
  BlockRaces& races = access.block.races;
  const Range hull = strided.hull();
  if (races.claims_used == races.claims.size() ||
      std::popcount(strided.lanes) < kFewestLanesToClaim ||
      !access.block.launch().races.shadow.IsFree(
          GlobalShadow::TableOf(*access.group.object),
          (hull.begin + hull.size / 2) / ShadowChunk::kBytes)) {
    return nullptr;
  }
  OwnClaim& own = races.claims[races.claims_used++];
  own.object = access.group.object;
  own.claim = new (GlobalArenaOf(access.block).Allocate<Claim>()) Claim;
  own.recent.clear();
  return &own;
}

// Gives the lanes that have changed a value.
LaneMask Store(const ObservedAccess& access, LaneMask lanes) {
  std::byte* const data = access.group.object->data;
  const uint64_t* const offsets = access.group.offsets.data();
  const std::byte* const values = access.values;
  return WithConstantSize(access.group.bytes, [&](size_t bytes) {
    LaneMask changed = 0;
    for (const int lane : Lanes(lanes)) {
      std::byte* const place = data + offsets[lane];
      changed |= std::memcmp(place, values + lane * bytes, bytes) != 0 ? kLaneBits[lane] : 0;
      std::memcpy(place, values + lane * bytes, bytes);
    }
    return changed;
  });
}

struct StrideObserver {
  template <typename Vectors>
  static LanesObserved Run(const ObservedAccess& access) {
    const AccessGroup& group = access.group;
    const LanesObserved nothing{group.lanes, /*is_settled=*/true};
    OwnClaim* own = FindClaim(access.block.races, group.object);
    const bool has_recent = own != nullptr && !own->recent.empty();
    std::optional<StridedAccess> strided =
        AsStrided(access, has_recent ? own->recent.back().access.stride : 0);
    if (strided && own == nullptr) own = BeginClaim(access, *strided);
    if (!strided || own == nullptr) return nothing;
    const Range hull = strided->hull();

    if (MayConflict(*own, *strided, hull)) return nothing;

    Claim& claim = *own->claim;
    const std::scoped_lock lock(claim.lock);
    if (claim.listed == kMostListed) return nothing;
    const uint64_t begin = hull.begin / ShadowChunk::kBytes,
                   end = (hull.end() - 1) / ShadowChunk::kBytes + 1;
    if (begin < claim.begin || end > claim.end) {
      Extend(claim, begin, end, GlobalShadow::TableOf(*group.object),
             access.block.launch().races.shadow);
      const uint64_t least =
          claim.begin * ShadowChunk::kBytes - group.object->range.begin % ShadowLine::kBytes;
      const uint64_t size = (claim.end - claim.begin) * ShadowChunk::kBytes;
      strided->lanes &=
          LanesWhere<Vectors>([&](int lane) { return group.offsets[lane] - least < size; });
      if (strided->lanes == 0) return nothing;
    }
    // The load of a read-modify-write races with all that the overwritten store would.
    const bool compares_values = strided->stores && !access.read_modify_write;
    if (strided->stores)
      strided->overwrites = Store(access, strided->lanes) & (compares_values ? kAllLanes : 0);
    claim.List(*strided, GlobalArenaOf(access.block));
    own->recent.push_back({*strided, hull});
    return {group.lanes & ~strided->lanes, !compares_values};
  }
};

}  // namespace

LanesObserved ObserveStrides(const ObservedAccess& access) {
  return IsWeak(access) ? Vectorised<StrideObserver>()(access)
                        : LanesObserved{access.group.lanes, /*is_settled=*/true};
}

}  // namespace cudacheck::engine
