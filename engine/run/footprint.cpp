#include "engine/run/footprint.h"

#include <algorithm>
#include <tuple>

namespace cudacheck::engine {
namespace {

// For one object and kind. The rest of an irregular pattern is left out, which may hide a finding
// but cannot invent one.
constexpr size_t kMostRuns = 1 << 16;

// An object's array has a bit for each byte, and behind those a word for each chunk that says
// whether the chunk is listed. So a launch pays for what it touches, not for the object's size.
constexpr uint64_t kChunkWords = 64, kChunkBytes = 64 * kChunkWords;

uint64_t BitmapWords(const MemoryObject& object) {
  return RoundUp(ByteSet::WordsFor(object.range.size), kChunkWords);
}

// False if there was no room for all of the chunk.
bool DrainChunk(const MemoryObject& object, uint64_t* words, uint64_t chunk, ByteRuns& runs) {
  const ByteSet bytes(words);
  const uint64_t end = std::min((chunk + 1) * kChunkBytes, object.range.size);
  uint64_t offset = bytes.FindMember(chunk * kChunkBytes, end);
  while (offset != end && runs.runs() < kMostRuns) {
    const uint64_t stop = bytes.FindAbsent(offset, end);
    runs.Append({object.range.begin + offset, stop - offset});
    offset = bytes.FindMember(stop, end);
  }
  std::fill_n(words + chunk * kChunkWords, kChunkWords, 0);
  words[BitmapWords(object) + chunk] = 0;
  return offset == end;
}

}  // namespace

FootprintRecorder::FootprintRecorder(Coverage coverage, uint64_t blocks, uint32_t warps_per_block) {
  if (coverage == Coverage::kEverything) quota_ = UINT64_MAX;
  if (coverage == Coverage::kSample) {
    const uint64_t sampled = std::min(blocks, 2 * kBlocksAtEachEnd);
    blocks_between_ = blocks - sampled;
    quota_ = std::max(kLeastQuota, kSampledAccesses / (sampled * warps_per_block));
  }
  has_gaps_ = quota_ == 0 || blocks_between_ != 0;
}

void FootprintRecorder::NoteChunk(const Chunk& chunk, uint64_t* words) {
  std::atomic_ref is_listed(words[BitmapWords(*chunk.object) + chunk.index]);
  if (is_listed.load(std::memory_order_relaxed) == 0 && is_listed.exchange(1) == 0) List(chunk);
}

[[gnu::noinline]] void FootprintRecorder::List(Chunk chunk) {
  const MutexLock lock(mutex_);
  chunks_.push_back(chunk);
}

uint64_t* FootprintRecorder::WordsOf(MemoryObject& object, UseKind kind) {
  const uint64_t bitmap_words = BitmapWords(object);
  return TouchedOf(object, kind).Get(bitmap_words + bitmap_words / kChunkWords);
}

// The word lies in the chunk.
inline void FootprintRecorder::InsertBits(const Chunk& chunk, uint64_t* words, uint64_t word,
                                          uint64_t bits) {
  const ByteSet bytes(words);
  const uint64_t present = bytes.Members(64 * word, 64);
  if ((present & bits) == bits) return;
  if (present == 0) NoteChunk(chunk, words);
  bytes.InsertBits(word, bits, /*alone=*/false);
}

[[gnu::noinline, gnu::flatten]] void FootprintRecorder::Insert(MemoryObject& object,
                                                               uint64_t offset, uint64_t size,
                                                               UseKind kind) {
  uint64_t* const words = WordsOf(object, kind);
  for (const uint64_t end = offset + size; offset < end; offset = (offset | 63) + 1)
    InsertBits({&object, kind, offset / kChunkBytes}, words, offset / 64,
               LowBits(end - offset) << (offset % 64));
}

[[gnu::noinline, gnu::flatten]] void FootprintRecorder::Record(const AccessGroup& group,
                                                               UseKind kind) {
  MemoryObject& object = *group.object;
  // A kernel may free such a block, and its notes with it.
  if (object.kind == MemoryKind::kDeviceHeap) return;
  if (group.contiguous)
    return Record(object, group.offsets[0], uint64_t{kLanes} * group.bytes, kind);
  if (group.halves != Halves::kScattered) {
    Record(object, group.offsets[0], group.HalfBytes(), kind);
    return Record(object, group.offsets[kHalfWarp], group.HalfBytes(), kind);
  }
  uint64_t* const words = WordsOf(object, kind);
  const auto insert = [&](uint64_t word, uint64_t bits) {
    InsertBits({&object, kind, word / kChunkWords}, words, word, bits);
  };
  uint64_t word = 0, bits = 0;
  int words_left = blocks_between_ != 0 && !object.host_visible ? kSampledLines : kLanes;
  for (const int lane : Lanes(group.lanes)) {
    if (group.offsets[lane] / 64 != word) {
      if (bits != 0) {
        if (--words_left == 0) break;
        insert(word, std::exchange(bits, 0));
      }
      word = group.offsets[lane] / 64;
    }
    bits |= LowBits(group.bytes) << group.offsets[lane] % 64;
  }
  insert(word, bits);
}

bool FootprintRecorder::Finish(Footprint& footprint) {
  const MutexLock lock(mutex_);
  std::ranges::sort(chunks_, {}, [](const Chunk& chunk) {
    return std::tuple(chunk.object->range.begin, chunk.kind, chunk.index);
  });
  bool complete = !has_gaps_;
  const Chunk* last = nullptr;
  for (const Chunk& chunk : chunks_) {
    if (last == nullptr || last->object != chunk.object || last->kind != chunk.kind)
      footprint.emplace_back().kind = chunk.kind;
    complete &= DrainChunk(*chunk.object, TouchedOf(*chunk.object, chunk.kind).IfPresent(),
                           chunk.index, footprint.back().bytes);
    last = &chunk;
  }
  chunks_.clear();
  return complete;
}

}  // namespace cudacheck::engine
