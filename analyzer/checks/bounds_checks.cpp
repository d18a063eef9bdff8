#include "analyzer/checks/bounds_checks.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

uint64_t ElementFactor(uint64_t larger, uint64_t smaller) {
  return smaller != 0 && larger % smaller == 0 && IsElementSize(larger / smaller) ? larger / smaller
                                                                                  : 0;
}

Finding Overrun(Check check, const CallSite& call, const Side& side, const Range& bytes,
                const Range& object, const NounPhrase& noun) {
  const auto offset = static_cast<int64_t>(bytes.begin - object.begin);
  Finding finding =
      CallFinding(check, call,
                  absl::StrFormat("%s %s outside %s memory", call.name,
                                  side.is_destination ? "writes" : "reads",
                                  check == Check::kOutOfBounds ? "its device" : "its host"));
  if (static_cast<int64_t>(bytes.size) < 0) {
    finding.details = {
        absl::StrFormat("The size is %d: negative, or the result of an overflow. The %s is %s.",
                        static_cast<int64_t>(bytes.size), side.role(), WithArticle(noun))};
    finding.hint = "compute the size in size_t, and check the counts that go into it.";
    return finding;
  }
  finding.details = {absl::StrFormat("The %s of %s starts %s %s.", side.role(),
                                     Counted(bytes.size, "byte"),
                                     Position(offset, bytes.size, object.size), WithArticle(noun))};
  finding.picture = AccessPicture{Caption(noun), object.size, offset, bytes.size};
  if (const uint64_t factor = ElementFactor(bytes.size, object.size); offset == 0 && factor != 0) {
    finding.hint = absl::StrFormat(
        "the size is exactly %d times the buffer's. Either the allocation lacks its "
        "sizeof(element), "
        "or this size was multiplied by it twice.",
        factor);
  } else if (side.IsSymbol() && offset > 0 && offset <= static_cast<int>(CopyKind::kDefault) &&
             bytes.size == object.size) {
    finding.hint =
        "the fourth argument is an offset in bytes and the kind is the fifth: pass 0 before the "
        "kind.";
  } else if (offset > 0 && static_cast<uint64_t>(offset) > object.size) {
    finding.hint =
        "check the offset. Adding to a T* counts elements, not bytes, so it needs no sizeof.";
  } else if (static_cast<uint64_t>(offset) == object.size) {
    finding.hint = "this is off by one: the last of n elements is at index n - 1.";
  } else if (offset > 0) {
    finding.hint = absl::StrFormat(
        "after this offset the buffer has room for %s. Lower the size or the offset.",
        Counted(object.size - offset, "byte"));
  } else if (offset < 0) {
    finding.hint = "check the offset: it is negative, or it has overflowed.";
  } else {
    finding.hint = "use the same size, in bytes, here and in the allocation.";
  }
  return finding;
}

Finding PitchFinding(const CallSite& call, const Side& side, Severity severity, std::string detail,
                     std::string hint) {
  Finding finding =
      CallFinding(Check::kPitchMismatch, call,
                  absl::StrFormat("%s does not follow the %s's pitch", call.name, side.role()));
  finding.severity = severity;
  finding.details = {std::move(detail)};
  finding.hint = std::move(hint);
  if (side.place.known()) AddLifeOf(side.place.allocation, finding);
  return finding;
}

// Rows that interleave, as two columns of one matrix do, share no byte.
bool RowsOverlap(uint64_t distance, uint64_t pitch, const Box& box) {
  const uint64_t rows = distance / pitch, columns = distance % pitch;
  return (columns < box.width && rows < box.height) ||
         (pitch - columns < box.width && rows + 1 < box.height);
}

}  // namespace

bool LacksSizeof(const Side& side) {
  return side.place.offset() == 0 &&
         ElementFactor(side.region.Span(), side.place.allocation.range.size) != 0;
}

std::optional<Finding> CheckPitch(const CallSite& call, const Side& side,
                                  std::optional<Range> object, uint64_t other_pitch) {
  const PitchedLayout& layout = side.place.allocation.layout;
  const Box& box = side.region.box;
  const uint64_t pitch = side.region.pitch;
  if (box.flat()) {
    if (!layout.HasPaddedRows() || side.place.offset() != 0 ||
        box.width != layout.width * layout.rows) {
      return std::nullopt;
    }
    return PitchFinding(
        call, side, Severity::kWarning,
        absl::StrFormat(
            "It treats %d rows of %d bytes as one flat block, but they lie %d bytes apart.",
            layout.rows, layout.width, layout.pitch),
        "use the 2D form of the call (cudaMemcpy2D, cudaMemset2D), with the pitch from "
        "cudaMallocPitch.");
  }
  if (pitch < box.width) {
    return PitchFinding(
        call, side, Severity::kError,
        absl::StrFormat("The %s's pitch is %d, less than the width of %s.", side.role(), pitch,
                        Counted(box.width, "byte")),
        "both the pitch and the width count bytes, and a row must fit in the pitch.");
  }
  const Range bytes = side.Bytes();
  const bool overruns = object && !object->Contains(bytes);
  if (layout.HasPaddedRows() && pitch % layout.pitch != 0 && bytes.size > layout.pitch) {
    return PitchFinding(
        call, side, overruns ? Severity::kError : Severity::kWarning,
        absl::StrFormat("The %s's pitch is given as %d, but its rows lie %d bytes apart.",
                        side.role(), pitch, layout.pitch),
        "pass the pitch that cudaMallocPitch returned for this buffer.");
  }
  if (overruns && layout.pitch == 0 && pitch == other_pitch &&
      object->Contains(Range{bytes.begin, box.Bytes()})) {
    return PitchFinding(
        call, side, Severity::kError,
        absl::StrFormat("The %s is given the other buffer's pitch, %d. Its %d bytes hold the rows "
                        "only unpadded.",
                        side.role(), pitch, object->size),
        absl::StrFormat("each side has its own pitch: pass the row's size, %d, for this one.",
                        box.width));
  }
  return std::nullopt;
}

Finding ExplainOverrun(const CallSite& call, const Side& side) {
  const Allocation& allocation = side.place.allocation;
  const Range bytes = side.Bytes();
  Finding finding =
      Overrun(allocation.IsHostMemory() ? Check::kHostOutOfBounds : Check::kOutOfBounds, call, side,
              bytes, allocation.range, Noun(allocation));
  AddLifeOf(allocation, finding);
  return finding;
}

Finding ExplainAddressOfHostPointer(const CallSite& call, const Side& side,
                                    const HostObject& stored) {
  Finding finding =
      CallFinding(Check::kAddressOfPointer, call,
                  absl::StrFormat("%s is given the address of a host pointer", call.name));
  finding.details = {absl::StrFormat("The %s is a variable that holds a pointer to %s.",
                                     side.role(), WithArticle(Noun(stored)))};
  finding.hint =
      "pass the pointer itself: ptr, not &ptr. For a std::vector, pass v.data(), not &v.";
  return finding;
}

Finding ExplainHostOverrun(const CallSite& call, const Side& side, const HostObject& object,
                           const std::optional<HostObject>& stored) {
  const Range bytes = side.Bytes();
  if (stored && stored->kind == HostObject::Kind::kHeapBlock && stored->range.size >= bytes.size) {
    return ExplainAddressOfHostPointer(call, side, *stored);
  }
  Finding finding = Overrun(Check::kHostOutOfBounds, call, side, bytes, object.range, Noun(object));
  if (object.kind == HostObject::Kind::kVariable && bytes.begin == object.range.begin) {
    finding.hint =
        bytes.size == sizeof(void*) && object.range.size < sizeof(void*)
            ? "8 bytes is the size of a pointer. Take sizeof of the value, not of a pointer to it, "
              "or give both sides the same type."
            : absl::StrFormat(
                  "copy no more than sizeof(%s), or make the variable as large as the data.",
                  object.source->name);
  }
  if (stored && stored->kind == HostObject::Kind::kHeapBlock && stored->range.size != 0 &&
      stored->range != object.range && bytes.size % stored->range.size == 0) {
    finding.hint =
        "this buffer holds pointers to rows, not the rows: use one flat array, or copy row by row.";
  }
  return finding;
}

std::optional<Finding> CheckOverlap(const CallSite& call, const Side& destination,
                                    const Side& source) {
  if (destination.region.base == Region::Base::kArray ||
      source.region.base == Region::Base::kArray) {
    return std::nullopt;
  }
  const Box& box = source.region.box;
  const Range to = destination.Bytes(), from = source.Bytes();
  // Copying bytes onto themselves changes nothing, in whatever order it is done.
  if (!to.Overlaps(from) || to.begin == from.begin) return std::nullopt;
  const uint64_t distance = std::max(to.begin, from.begin) - std::min(to.begin, from.begin);
  if (!box.flat()) {
    const uint64_t pitch = destination.region.pitch;
    if (pitch != source.region.pitch || !RowsOverlap(distance, pitch, box)) return std::nullopt;
  }
  Finding finding = CallFinding(Check::kOverlappingCopy, call,
                                absl::StrFormat("%s copies between overlapping ranges", call.name));
  finding.details = {
      absl::StrFormat("It copies %s, but the destination starts only %s %s the source.",
                      Counted(box.Bytes(), "byte"), Counted(distance, "byte"),
                      to.begin < from.begin ? "before" : "after")};
  finding.hint = "the result of an overlapping copy is undefined. Copy through a second buffer.";
  if (destination.place.known()) AddLifeOf(destination.place.allocation, finding);
  return finding;
}

}  // namespace cudacheck
