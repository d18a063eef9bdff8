#include "analyzer/checks/bounds_checks.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

// Sizes of common element types. 2 is left out: "twice the size" has many other causes.
bool IsElementSize(uint64_t factor) {
  return factor == 4 || factor == 8 || factor == 12 || factor == 16;
}

uint64_t ElementFactor(uint64_t larger, uint64_t smaller) {
  return smaller != 0 && larger % smaller == 0 && IsElementSize(larger / smaller) ? larger / smaller
                                                                                  : 0;
}

Finding Overrun(Check check, const CallSite& call, const Side& side, const Range& bytes,
                const Range& object, const std::string& noun) {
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
  finding.picture = AccessPicture{noun, object.size, offset, bytes.size};
  if (const uint64_t factor = ElementFactor(bytes.size, object.size); offset == 0 && factor != 0) {
    finding.hint = absl::StrFormat(
        "the size is exactly %d times the buffer's. Either the allocation lacks its "
        "sizeof(element), "
        "or this size was multiplied by it twice.",
        factor);
  } else if (side.operand.is_symbol && offset > 0 &&
             offset <= static_cast<int>(CopyKind::kDefault) && bytes.size == object.size) {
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
bool RowsOverlap(uint64_t distance, uint64_t pitch, const Shape& shape) {
  const uint64_t rows = distance / pitch, columns = distance % pitch;
  return (columns < shape.width && rows < shape.height) ||
         (pitch - columns < shape.width && rows + 1 < shape.height);
}

}  // namespace

bool Fits(const Range& bytes, const Range& object) {
  const uint64_t offset = bytes.begin - object.begin;
  return offset <= object.size && bytes.size <= object.size - offset;
}

bool LacksSizeof(const Side& side, const Shape& shape) {
  return side.place.offset() == 0 &&
         ElementFactor(side.operand.Span(shape), side.place.allocation.range.size) != 0;
}

std::optional<Finding> CheckPitch(const CallSite& call, const Side& side, const Shape& shape,
                                  std::optional<Range> object, uint64_t other_pitch) {
  const PitchedLayout& layout = side.place.allocation.layout;
  const uint64_t pitch = side.operand.pitch;
  if (shape.flat()) {
    if (!layout.HasPaddedRows() || side.place.offset() != 0 ||
        shape.width != layout.width * layout.rows) {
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
  if (pitch < shape.width) {
    return PitchFinding(
        call, side, Severity::kError,
        absl::StrFormat("The %s's pitch is %d, less than the width of %s.", side.role(), pitch,
                        Counted(shape.width, "byte")),
        "both the pitch and the width count bytes, and a row must fit in the pitch.");
  }
  const Range bytes = side.Bytes(shape);
  const bool overruns = object && !Fits(bytes, *object);
  if (layout.HasPaddedRows() && pitch % layout.pitch != 0 && bytes.size > layout.pitch) {
    return PitchFinding(
        call, side, overruns ? Severity::kError : Severity::kWarning,
        absl::StrFormat("The %s's pitch is given as %d, but its rows lie %d bytes apart.",
                        side.role(), pitch, layout.pitch),
        "pass the pitch that cudaMallocPitch returned for this buffer.");
  }
  if (overruns && layout.pitch == 0 && pitch == other_pitch &&
      Fits({bytes.begin, shape.Bytes()}, *object)) {
    return PitchFinding(
        call, side, Severity::kError,
        absl::StrFormat("The %s is given the other buffer's pitch, %d. Its %d bytes hold the rows "
                        "only unpadded.",
                        side.role(), pitch, object->size),
        absl::StrFormat("each side has its own pitch: pass the row's size, %d, for this one.",
                        shape.width));
  }
  return std::nullopt;
}

std::optional<Finding> CheckBounds(const CallSite& call, const Side& side, const Shape& shape) {
  const Allocation& allocation = side.place.allocation;
  const Range bytes = side.Bytes(shape);
  if (Fits(bytes, allocation.range)) return std::nullopt;
  Finding finding =
      Overrun(allocation.IsHostMemory() ? Check::kHostOutOfBounds : Check::kOutOfBounds, call, side,
              bytes, allocation.range, Noun(allocation));
  AddLifeOf(allocation, finding);
  return finding;
}

Finding ExplainAddressOfHostPointer(const CallSite& call, const Side& side,
                                    const HostObject& behind) {
  Finding finding =
      CallFinding(Check::kAddressOfPointer, call,
                  absl::StrFormat("%s is given the address of a host pointer", call.name));
  finding.details = {absl::StrFormat("The %s is a variable that holds a pointer to %s.",
                                     side.role(), WithArticle(Noun(behind)))};
  finding.hint =
      "pass the pointer itself: ptr, not &ptr. For a std::vector, pass v.data(), not &v.";
  return finding;
}

std::optional<Finding> CheckHostBounds(const CallSite& call, const Side& side, const Shape& shape,
                                       const HostObject& object,
                                       const std::optional<HostObject>& behind) {
  const Range bytes = side.Bytes(shape);
  if (Fits(bytes, object.range)) return std::nullopt;
  if (behind && behind->kind == HostObject::Kind::kHeapBlock && behind->range.size >= bytes.size) {
    return ExplainAddressOfHostPointer(call, side, *behind);
  }
  Finding finding = Overrun(Check::kHostOutOfBounds, call, side, bytes, object.range, Noun(object));
  if (behind && behind->kind == HostObject::Kind::kHeapBlock && behind->range.size != 0 &&
      behind->range != object.range && bytes.size % behind->range.size == 0) {
    finding.hint =
        "this buffer holds pointers to rows, not the rows: use one flat array, or copy row by row.";
  }
  return finding;
}

std::optional<Finding> CheckOverlap(const CopyEvent& copy, const Side& destination,
                                    const Side& source) {
  const Range to = destination.Bytes(copy.shape), from = source.Bytes(copy.shape);
  // Copying bytes onto themselves changes nothing, in whatever order it is done.
  if (!to.Overlaps(from) || to.begin == from.begin) return std::nullopt;
  const uint64_t distance = std::max(to.begin, from.begin) - std::min(to.begin, from.begin);
  if (!copy.shape.flat()) {
    const uint64_t pitch = destination.operand.pitch;
    if (pitch != source.operand.pitch || !RowsOverlap(distance, pitch, copy.shape))
      return std::nullopt;
  }
  Finding finding =
      CallFinding(Check::kOverlappingCopy, copy.call,
                  absl::StrFormat("%s copies between overlapping ranges", copy.call.name));
  finding.details = {
      absl::StrFormat("It copies %s, but the destination starts only %s %s the source.",
                      Counted(copy.shape.Bytes(), "byte"), Counted(distance, "byte"),
                      to.begin < from.begin ? "before" : "after")};
  finding.hint = "the result of an overlapping copy is undefined. Copy through a second buffer.";
  if (destination.place.known()) AddLifeOf(destination.place.allocation, finding);
  return finding;
}

}  // namespace cudacheck
