#include "engine/run/footprint.h"

#include <algorithm>

namespace cudacheck::engine {
namespace {

// For one object. The rest of a finely strided access is left out, which may hide a missing
// synchronisation but cannot invent one.
constexpr size_t kMostRanges = 1 << 16;

bool Drain(const MemoryObject& object, TouchedBytes& touched, std::vector<Range>& ranges) {
  const uint64_t begin = touched.begin.exchange(~uint64_t{0}), end = touched.end.exchange(0);
  if (end == 0) return true;
  const ByteSet bytes(touched.words.IfPresent());
  uint64_t offset = begin;
  for (size_t count = 0; count < kMostRanges; ++count) {
    offset = bytes.FindMember(offset, end);
    if (offset == end) break;
    const uint64_t stop = bytes.FindAbsent(offset, end);
    ranges.push_back({object.range.begin + offset, stop - offset});
    offset = stop;
  }
  const bool complete = bytes.FindMember(offset, end) == end;
  uint64_t* words = touched.words.IfPresent();
  for (uint64_t word = begin / 64; word <= (end - 1) / 64; ++word) {
    if (words[word] != 0) words[word] = 0;  // an untouched page stays unmapped
  }
  return complete;
}

void Merge(std::vector<Range>& ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  size_t kept = 0;
  for (const Range range : ranges) {
    if (kept != 0 && range.begin <= ranges[kept - 1].end()) {
      Range& last = ranges[kept - 1];
      last.size = std::max(last.end(), range.end()) - last.begin;
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

}  // namespace

void FootprintRecorder::Record(const AccessGroup& group, TouchedBytes& touched) {
  MemoryObject& object = *group.object;
  group.InsertInto(ByteSet(touched.words.Get(ByteSet::WordsFor(object.range.size))));

  uint64_t begin = group.offsets[FirstLane(group.lanes)], last = begin;
  if (group.contiguous) {
    last = group.offsets.back();
  } else {
    for (const int lane : Lanes(group.lanes)) {
      begin = std::min(begin, group.offsets[lane]);
      last = std::max(last, group.offsets[lane]);
    }
  }
  if (begin >= touched.begin && last + group.bytes <= touched.end) return;

  // The bounds grow in big steps, so that the lock is seldom taken.
  constexpr uint64_t kStep = 16 << 10;
  const MutexLock lock(mutex_);
  if (touched.end == 0) objects_.push_back(&object);
  touched.begin = std::min(touched.begin.load(), begin / kStep * kStep);
  touched.end =
      std::max(touched.end.load(), std::min(RoundUp(last + group.bytes, kStep), object.range.size));
}

bool FootprintRecorder::Finish(Footprint& footprint) {
  const MutexLock lock(mutex_);
  bool complete = true;
  for (MemoryObject* object : objects_) {
    complete &= Drain(*object, object->launch.read, footprint.read);
    complete &= Drain(*object, object->launch.written, footprint.written);
  }
  objects_.clear();
  return complete;
}

void MergeRanges(Footprint& footprint) {
  Merge(footprint.read);
  Merge(footprint.written);
}

}  // namespace cudacheck::engine
