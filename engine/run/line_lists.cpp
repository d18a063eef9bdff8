#include "engine/run/line_lists.h"

#include "base/assertion.h"
#include "engine/run/late_record.h"

namespace cudacheck::engine {

[[gnu::noinline]] void LineLists::Close(uint32_t line, ShadowChunk& chunk, const CellFormat& format,
                                        ShadowArena& arena) {
  const LineList* const list = Find(line);
  open_ &= ~(1u << line);
  closed_ |= 1u << line;
  if (list == nullptr) return;
  CHECK(list->length <= LineList::kLongest);
  std::array<const ListedAccess*, LineList::kLongest> latest_first;
  uint32_t count = 0;
  for (const ListedAccess* each = list->latest; each != nullptr; each = each->earlier)
    latest_first[count++] = each;
  while (count != 0) {
    const ListedAccess& access = *latest_first[--count];
    ForEachGrain(access.bytes, access.size(), [&](uint32_t byte, uint64_t) {
      const LateRecord record{access.cell + (Cell(access.LaneAt(byte)) << kThreadShift),
                              line * ShadowLine::kBytes + byte, access.barrier, access.stores,
                              access.overwrites};
      record.PutInto(chunk, format, arena);
    });
  }
}

}  // namespace cudacheck::engine
