// This does what checks/lane_observer.h would have done at the time, had it not known when the
// lanes of a warp have met.
#include "engine/run/late_record.h"

#include "engine/run/race_shadows.h"

namespace cudacheck::engine {
namespace {

// Greater for another block than for another warp or lane, and 0 if the other happens before it.
int DistanceOf(Cell other, const LateRecord& record, const CellFormat& format) {
  const Moment a = format.MomentOf(other), b = format.MomentOf(record.cell);
  if (a.block != b.block) return 3;
  if (a.epoch < record.barrier) return 0;
  return a.warp() != b.warp() ? 2 : a.thread != b.thread || a.epoch > b.epoch;
}

}  // namespace

void LateRecord::PutInto(ShadowChunk& chunk, const CellFormat& format, ShadowArena& arena) const {
  const uint32_t line = ShadowChunk::LineAt(position), byte = position % ShadowLine::kBytes;
  const uint64_t bytes = LowBits(1 << (cell & kFormBits)) << byte;
  const uint64_t written = chunk.BytesOf(kWritePlane, line) & bytes;
  const Cell run = ShadowLine::RunWith(cell, byte);
  ShadowLine& latest = chunk.LineOf(stores ? kWritePlane : kReadPlane, line, arena);
  if (stores) {
    if (written != 0 && overwrites)
      chunk.LineOf(kOverwrittenPlane, line, arena).CopyFrom(latest, written, arena);
    return latest.Put(run, bytes, arena);
  }
  ForEachGrain(latest.bytes & bytes, latest.grain(), [&](uint32_t at, uint64_t part) {
    const int distance = DistanceOf(latest.At(at), *this, format);
    if (distance == 0) return;
    ShadowLine& other = chunk.LineOf(kReadPlane + 1, line, arena);
    if ((other.bytes & part) != part || distance > DistanceOf(other.At(at), *this, format))
      other.CopyFrom(latest, part, arena);
  });
  if (written != bytes) latest.Put(run, bytes & ~written, arena);
  if (written != 0) latest.Put(run | kAfterStore, written, arena);
}

}  // namespace cudacheck::engine
