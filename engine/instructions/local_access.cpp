#include "engine/instructions/local_access.h"

#include "engine/code/dispatch.h"
#include "engine/run/undefined_accesses.h"

namespace cudacheck::engine {
namespace {

// As when a loop's counter is the index. The lanes' words then make one row.
bool HasOneOffset(const AccessGroup& group) { return AreAllEqual(group.offsets.data()); }

// Gives the lanes that have left some of the element unwritten.
template <uint32_t kSize>
LaneMask LoadElement(Warp& warp, const Op& op, const AccessGroup& group, int element) {
  using T = std::conditional_t<kSize == 8, uint64_t, uint32_t>;
  LocalMemory& local = warp.local;
  T* const result = warp.At<T>(op.slots[element]);
  const uint32_t distance = element * kSize;
  if (kSize >= 4 && HasOneOffset(group)) {
    const uint64_t offset = group.offsets[0] + distance;
    const uint32_t *const low = local.WordRow(offset), *const high = local.WordRow(offset + 4);
    Row<T> values;
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = low[lane] | uint64_t{high[lane]} << 32;
    Blend(result, values.data(), group.lanes);
    return local.UnwrittenLanes(offset, kSize) & group.lanes;
  }
  const bool extends = kSize < 4 && op.info->access.sign_extends;
  LaneMask unwritten = 0;
  for (const int lane : Lanes(group.lanes)) {
    const uint64_t offset = group.offsets[lane] + distance, value = local.Read(lane, offset, kSize);
    result[lane] = extends ? SignExtend(value, 8 * kSize) : value;
    unwritten |= local.UnwrittenLanes(offset, kSize) & LaneBit(lane);
  }
  return unwritten;
}

template <uint32_t kSize>
void StoreElement(Warp& warp, const Op& op, const AccessGroup& group, int element) {
  using T = std::conditional_t<kSize == 8, uint64_t, uint32_t>;
  LocalMemory& local = warp.local;
  const T* const values = warp.At<T>(op.slots[element]);
  const uint32_t distance = element * kSize;
  if (kSize < 4 || !HasOneOffset(group)) {
    for (const int lane : Lanes(group.lanes))
      local.Write(lane, group.offsets[lane] + distance, kSize, values[lane]);
    return;
  }
  const uint64_t offset = group.offsets[0] + distance;
  for (uint32_t word = 0; word < kSize / 4; ++word) {
    Row<uint32_t> words;
    for (int lane = 0; lane < kLanes; ++lane) words[lane] = values[lane] >> 32 * word;
    Blend(local.WordRow(offset + 4 * word), words.data(), group.lanes);
  }
  static constexpr Row<uint64_t> kUntagged{};
  if (uint64_t* tags = local.TagRowIfAny(offset)) Blend(tags, kUntagged.data(), group.lanes);
  local.MarkWritten(group.lanes, offset, kSize);
}

void LoadElements(Warp& warp, const Op& op, const AccessGroup& group) {
  const AccessInfo& access = op.info->access;
  const uint32_t size = access.element_bytes;
  LaneMask unwritten = 0;
  for (int element = 0; element < access.elements; ++element) {
    unwritten |= size == 4   ? LoadElement<4>(warp, op, group, element)
                 : size == 8 ? LoadElement<8>(warp, op, group, element)
                 : size == 1 ? LoadElement<1>(warp, op, group, element)
                             : LoadElement<2>(warp, op, group, element);
  }
  if (warp.tainted) LoadUndefined(warp, op, group);
  for (int element = 0; unwritten != 0 && element < access.elements; ++element) {
    Row<uint64_t> offsets;
    for (const int lane : Lanes(unwritten)) offsets[lane] = group.offsets[lane] + element * size;
    LoadUnwritten(warp, op, unwritten, offsets, {element, size, size < 4 && access.sign_extends});
  }
}

void StoreElements(Warp& warp, const Op& op, const AccessGroup& group) {
  const AccessInfo& access = op.info->access;
  const uint32_t size = access.element_bytes;
  for (int element = 0; element < access.elements; ++element) {
    size == 4   ? StoreElement<4>(warp, op, group, element)
    : size == 8 ? StoreElement<8>(warp, op, group, element)
    : size == 1 ? StoreElement<1>(warp, op, group, element)
                : StoreElement<2>(warp, op, group, element);
  }
  if (warp.tainted) StoreUndefined(warp, op, group);
}

}  // namespace

[[gnu::noinline]] void LoadLocal(Warp& warp, const Op& op, const AccessGroup& group) {
  Vectorised<LoadElements>()(warp, op, group);
}

[[gnu::noinline]] void StoreLocal(Warp& warp, const Op& op, const AccessGroup& group) {
  Vectorised<StoreElements>()(warp, op, group);
}

}  // namespace cudacheck::engine
