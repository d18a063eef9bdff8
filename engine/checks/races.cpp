// Sends each access the shortest way through the race check.
#include "engine/checks/races.h"

#include <optional>

#include "engine/checks/element_observer.h"
#include "engine/checks/lane_observer.h"
#include "engine/checks/line_observer.h"
#include "engine/checks/pattern_observer.h"
#include "engine/checks/run_observer.h"
#include "engine/checks/stride_observer.h"
#include "engine/checks/unfinished_copies.h"
#include "engine/code/dispatch.h"

namespace cudacheck::engine {
namespace {

[[gnu::noinline]] void ObserveRestInLines(const ObservedAccess& access, LaneMask lanes) {
  SharedShadow& shadow = access.block.races.shared;
  const AccessGroup& group = access.group;
  shadow.has_planes = true;
  if (!std::exchange(shadow.variables[group.object->serial].is_in_planes, true))
    MoveElementsIntoPlanes(access.block, *group.object);
  if (lanes == group.lanes) return ObserveInSharedLines(access);
  AccessGroup rest = group;
  if (group.halves == Halves::kContiguous) {
    for (int lane = 0; lane < kLanes; ++lane)
      rest.offsets[lane] = group.offsets[lane & kHalfWarp] + lane % kHalfWarp * group.bytes;
  }
  rest.lanes = lanes;
  rest.contiguous = false;
  rest.halves = Halves::kScattered;
  ObserveInSharedLines(access.Of(rest));
}

void ObserveInOwnBlock(const ObservedAccess& access) {
  const bool is_in_planes =
      access.block.races.shared.variables[access.group.object->serial].is_in_planes;
  const LaneMask left = is_in_planes ? access.group.lanes : ObserveElements(access);
  if (left != 0) ObserveRestInLines(access, left);
}

// Records the listed accesses to one variable, or with null to all.
[[gnu::noinline]] void RecordListed(Block& block, const MemoryObject* variable) {
  SharedShadow& shadow = block.races.shared;
  for (SharedShadow::Listed& each : std::span(shadow.list).first(shadow.listed)) {
    if (each.group.object == nullptr || (variable != nullptr && each.group.object != variable))
      continue;
    ObserveInOwnBlock({block, each.group, each.kind, /*read_modify_write=*/false, each.cell,
                       /*values=*/nullptr, /*rivals=*/0});
    each.group.object = nullptr;
  }
  if (variable == nullptr) shadow.listed = 0;
}

[[gnu::noinline]] void MakeRoomInList(Block& block) {
  constexpr uint32_t kMostListed = 1024;
  SharedShadow& shadow = block.races.shared;
  if (shadow.listed == kMostListed) return RecordListed(block, nullptr);
  shadow.list.emplace_back();
}

void List(const ObservedAccess& access) {
  SharedShadow& shadow = access.block.races.shared;
  if (shadow.listed == shadow.list.size()) MakeRoomInList(access.block);
  SharedShadow::Listed& listed = shadow.list[shadow.listed++];
  const AccessGroup& group = access.group;
  AccessGroup& copy = listed.group;
  if (group.halves == Halves::kScattered) {
    copy.offsets = group.offsets;
  } else {
    copy.offsets[0] = group.offsets[0];
    copy.offsets[kHalfWarp] = group.offsets[kHalfWarp];
  }
  copy.object = group.object;
  copy.space = Space::kShared;
  copy.lanes = group.lanes;
  copy.bytes = group.bytes;
  copy.contiguous = group.contiguous;
  copy.halves = group.halves;
  listed.cell = access.cell;
  listed.kind = access.kind;
}

void ObserveInSharedShadow(ObservedAccess& access) {
  SharedShadow& shadow = access.block.races.shared;
  if (access.block.launch().distributes_shared) [[unlikely]] {
    access.rivals |= kRivalPlanes[int(Space::kGlobal)][int(access.kind)];
    return ObserveInSharedLines(access);
  }
  shadow.is_used = true;
  SharedShadow::Variable& variable = shadow.variables[access.group.object->serial];
  variable.used_planes |= PlanesOf(access.kind);
  if (access.values == nullptr && (variable.used_planes & access.rivals) == 0) {
    variable.has_listed = true;
    return List(access);
  }
  if (std::exchange(variable.has_listed, false)) RecordListed(access.block, access.group.object);
  ObserveInOwnBlock(access);
}

void ObserveShared(ObservedAccess& access) { Vectorised<ObserveInSharedShadow>()(access); }

// Puts the accesses that have followed a trace into the shadow.
[[gnu::noinline]] void LeaveTrace(Block& block) {
  SharedTraces& traces = block.races.traces;
  for (const SharedTraces::Step& step : traces.followed()) {
    AccessGroup group;
    traces.Unpack(step, group);
    group.object = &block.shared.OfSlot(step.slot);
    const SharedTraces::Maker& maker = step.maker;
    const AccessInfo& info = block.launch().code.sites[maker.site]->info->access;
    group.bytes = info.bytes();
    const Moment moment{block.index(), maker.warp * kLanes,
                        block.races.order.barrier() + maker.age};
    const Cell cell =
        block.launch().races.format.Pack(moment, maker.site) | std::countr_zero(group.bytes);
    // No step has depended on its value, so a store may bring what is in memory by now.
    std::array<std::byte, kLanes * kMostAccessBytes> values;
    const bool stores = info.kind == AccessKind::kWrite;
    for (const int lane : Lanes(stores ? group.lanes : 0))
      CopyElement(&values[lane * group.bytes], group.At(lane), group.bytes);
    ObservedAccess access{block,
                          group,
                          info.access_class,
                          info.read_modify_write,
                          cell,
                          stores ? values.data() : nullptr,
                          kRivalPlanes[int(Space::kShared)][int(info.access_class)]};
    ObserveShared(access);
  }
  traces.Leave();
}

// For an access that follows no trace.
[[gnu::noinline]] void ObserveOffTrace(ObservedAccess& access, const SharedTraces::Maker& maker) {
  using enum SharedTraces::State;
  BlockRaces& races = access.block.races;
  SharedTraces& traces = races.traces;
  const bool has_simple_order = races.order.HasSimpleOrder(access.warp());
  if (traces.state() == kFollowing) LeaveTrace(access.block);
  ObserveShared(access);
  if (traces.state() != kRecording) return;
  // The planes have the first access that may race.
  if (!has_simple_order || races.shared.has_planes ||
      races.shared.variables[access.group.object->serial].elements.use.has_compared_values) {
    traces.StopRecording();
  } else {
    traces.Record(maker, access.group);
  }
}

// Hands on the lanes that a short cut has left.
template <bool (*Observe)(const ObservedAccess& access)>
bool ObserveRest(const ObservedAccess& access, LanesObserved done) {
  if (done.left == 0) return done.is_settled;
  if (done.left == access.group.lanes) return Observe(access);
  AccessGroup rest = access.group;
  rest.lanes = done.left;
  rest.contiguous = false;
  rest.halves = Halves::kScattered;
  return Observe(access.Of(rest)) && done.is_settled;
}

bool ObserveSpans(const ObservedAccess& access) {
  return ObserveRest<ObserveInGlobalLines>(access,
                                           ObservePatterns(access, int32_t(access.group.bytes)));
}

bool ObserveEachLane(const ObservedAccess& access) {
  Block& block = access.block;
  // A late record knows nothing of hand-overs either.
  if (MayBeCovered(access) &&
      block.launch().races.fields.TryToList(access.group, access.cell, block.races.order.barrier(),
                                            block.races.listed_reads, GlobalArenaOf(block))) {
    return true;
  }
  const LanesObserved done = ObserveLanes(access);
  return done.has_met_list ? ObserveRest<ObserveSpans>(access, done)
                           : ObserveRest<ObserveInGlobalLines>(access, done);
}

bool ObserveShortStrides(const ObservedAccess& access) {
  const int32_t stride = ShortStrideOf(access.group);
  return stride != 0 ? ObserveRest<ObserveEachLane>(access, ObservePatterns(access, stride))
                     : ObserveEachLane(access);
}

// True if making the same access again would leave the shadow as it is now.
bool ObserveGlobal(const ObservedAccess& access) {
  const AccessGroup& group = access.group;
  if (access.kind >= AccessClass::kWrite)
    access.block.launch().races.fields.BeforeWrite(group, GlobalArenaOf(access.block));
  if (HasWholeLines(group)) return ObserveRest<ObserveSpans>(access, ObserveRuns(access));
  if (group.halves == Halves::kContiguous) return ObserveSpans(access);
  if (group.halves == Halves::kUniform) return ObserveInGlobalLines(access);
  const int32_t stride = ShortStrideOf(group);
  if (stride == int32_t(group.bytes)) return ObserveSpans(access);
  if (stride == 0) return ObserveRest<ObserveEachLane>(access, ObserveStrides(access));
  // A claim is shorter still, but only if the next block begins in another chunk.
  const bool fills_chunks =
      std::abs(stride) * access.block.launch().threads_per_block % ShadowChunk::kBytes == 0;
  return fills_chunks ? ObserveRest<ObserveShortStrides>(access, ObserveStrides(access))
                      : ObserveShortStrides(access);
}

// Unrolling gives one access several sites, so a repeat goes by what the check asks of a site.
uint32_t RoleOf(const AccessInfo& info) {
  return uint32_t(info.access_class == AccessClass::kPeek) | info.read_modify_write << 1 |
         info.stores_modified << 2 | info.sets_fixed_bits << 3 |
         uint32_t(info.kind == AccessKind::kWrite) << 4;
}

// For a weak access in a loop. False if it is a repeat.
bool ObserveUnlessRepeated(ObservedAccess& access, const AccessInfo& info) {
  LaunchRaces& races = access.block.launch().races;
  const uint64_t maker = races.format.WithoutSite(access.cell) | Cell{RoleOf(info)} << kSiteShift;
  RepeatedAccesses::Entry* const entry = access.block.races.repeats.Find(maker, access.group, info);
  if (!races.has_equal_stores.load(std::memory_order_relaxed)) {
    if (entry != nullptr && entry->Holds(access.group)) return false;
    access.maker = maker;
  }
  if (ObserveGlobal(access) && entry != nullptr) entry->Keep(access.group);
  return true;
}

[[gnu::noinline]] void ReportLastEpoch(LaunchState& launch) {
  if (!launch.races.has_lapsed.exchange(true))
    launch.services.sink.ReportLapse({"data-race", "late in a very long launch"});
}

// Empty if the block has used up its epochs.
std::optional<ObservedAccess> Describe(Warp& warp, const Op& op, const AccessGroup& group,
                                       const std::byte* values) {
  Block& block = *warp.block;
  const CellFormat& format = warp.launch->races.format;
  const Moment moment{block.index(), warp.Thread(0), block.races.order.UseEpoch()};
  if (moment.epoch > format.last_epoch) [[unlikely]] {
    ReportLastEpoch(*warp.launch);
    return std::nullopt;
  }
  const AccessInfo& info = op.info->access;
  return ObservedAccess{block,
                        group,
                        info.access_class,
                        info.read_modify_write,
                        format.Pack(moment, op.info->site) | std::countr_zero(group.bytes),
                        values,
                        kRivalPlanes[int(group.space)][int(info.access_class)]};
}

[[gnu::noinline]] bool RouteOffTrace(Warp& warp, const Op& op, const AccessGroup& group,
                                     const std::byte* values, SharedTraces::Maker maker) {
  std::optional<ObservedAccess> access = Describe(warp, op, group, values);
  if (access) ObserveOffTrace(*access, maker);
  return access.has_value();
}

bool RouteShared(Warp& warp, const Op& op, const AccessGroup& group, const std::byte* values) {
  using enum SharedTraces::State;
  BlockOrder& order = warp.block->races.order;
  SharedTraces& traces = warp.block->races.traces;
  const SharedTraces::Maker maker{op.info->site, warp.index, order.UseEpoch() - order.barrier(),
                                  order.LastMeetingOf(warp.index) - order.barrier()};
  if (traces.state() == kBeforeFirstAccess) traces.Choose(maker);
  if (traces.state() == kFollowing && order.HasSimpleOrder(warp.index) &&
      traces.Follow(maker, group))
    return false;
  return RouteOffTrace(warp, op, group, values, maker);
}

bool RouteGlobal(Warp& warp, const Op& op, const AccessGroup& group, const std::byte* values) {
  std::optional<ObservedAccess> access = Describe(warp, op, group, values);
  if (!access) return false;
  const AccessInfo& info = op.info->access;
  if (info.may_repeat && info.ordering.strength == Strength::kWeak)
    return ObserveUnlessRepeated(*access, info);
  ObserveGlobal(*access);
  return true;
}

}  // namespace

[[gnu::noinline]] bool ObserveAccess(Warp& warp, const Op& op, const AccessGroup& group,
                                     const std::byte* values) {
  if (warp.block->follows_copies()) [[unlikely]]
    ObserveCopies(warp, op, group);
  if (group.space == Space::kShared) return Vectorised<RouteShared>()(warp, op, group, values);
  if (op.info->access.access_class == AccessClass::kRead &&
      warp.block->races.covered_reads.Has(group)) {
    return false;
  }
  return Vectorised<RouteGlobal>()(warp, op, group, values);
}

}  // namespace cudacheck::engine
