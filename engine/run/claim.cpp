#include "engine/run/claim.h"

#include <span>

#include "engine/run/late_record.h"
#include "engine/run/race_shadows.h"

namespace cudacheck::engine {
namespace {

// The lanes that reach into the positions, if lane 0 has the bytes from `least` up to `most`.
LaneMask LanesWithin(Range positions, int64_t least, int64_t most, int64_t stride) {
  const auto begin = int64_t(positions.begin), end = int64_t(positions.end());
  // A lane's distance from lane 0 must lie strictly between these.
  const int64_t above = stride > 0 ? begin - most : least - end;
  const int64_t below = stride > 0 ? end - least : most - begin;
  const auto lanes_nearer_than = [&](int64_t distance) {
    if (distance <= 0) return LaneMask{0};
    return LaneMask(LowBits(std::min<int64_t>((distance - 1) / std::abs(stride) + 1, kLanes)));
  };
  return lanes_nearer_than(below) & ~lanes_nearer_than(above + 1);
}

}  // namespace

bool Claim::Page::MayReach(Range positions) const {
  return !has_one_stride || LanesWithin(positions, least, most, entries[0].stride) != 0;
}

[[gnu::noinline]] void Claim::AddPage(const StridedAccess& first, ShadowArena& arena) {
  constexpr uint32_t kSmallestPage = 16, kLargestPage = 128;
  const uint32_t room = std::clamp(listed / 4, kSmallestPage, kLargestPage);
  Page* const page =
      new (arena.Allocate<Page>()) Page{.entries = arena.Allocate<StridedAccess>(room),
                                        .room = room,
                                        .least = first.first,
                                        .most = first.first};
  (last_ != nullptr ? last_->next : first_) = page;
  last_ = page;
}

void Claim::HandOver(uint64_t number, ShadowChunk& chunk, const CellFormat& format,
                     ShadowArena& arena) {
  if (number >= begin && number < end) {
    if (number - begin < end - number) {
      begin = number + 1;
    } else {
      end = number;
    }
  }
  const Range positions{number * ShadowChunk::kBytes, ShadowChunk::kBytes};
  for (const Page* page = first_; page != nullptr; page = page->next) {
    if (!page->MayReach(positions)) continue;
    for (const StridedAccess& access : std::span(page->entries, page->size)) {
      const LaneMask within =
          LanesWithin(positions, access.first, access.first + access.bytes(), access.stride);
      for (const int lane : Lanes(access.lanes & within)) {
        const LateRecord record{access.cell + (Cell(lane) << kThreadShift),
                                uint64_t(access.PositionOf(lane)), access.barrier, access.stores,
                                HasLane(access.overwrites, lane)};
        record.PutInto(chunk, format, arena);
      }
    }
  }
}

}  // namespace cudacheck::engine
