#include "analyzer/checks/free_checks.h"

#include "absl/strings/str_format.h"
#include "analyzer/checks/pointer_checks.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

using Family = FreeEvent::Family;

std::optional<Family> FamilyOf(const Allocation& allocation) {
  if (allocation.is_variable()) return std::nullopt;
  switch (allocation.kind) {
    case MemoryKind::kDevice:
    case MemoryKind::kManaged:
    case MemoryKind::kPoolBlock:
      return Family::kDevice;
    case MemoryKind::kPinned:
      return Family::kHost;
    case MemoryKind::kRegistered:
      return Family::kLibc;
    case MemoryKind::kDeviceHeap:
      return Family::kKernel;
    default:
      return std::nullopt;
  }
}

std::string_view HowToFree(Family family) {
  switch (family) {
    case Family::kDevice:
      return "cudaFree";
    case Family::kHost:
      return "cudaFreeHost";
    case Family::kLibc:
      return "free or delete, in host code";
    case Family::kKernel:
      return "free or delete, in a kernel";
  }
  return {};
}

Finding Mismatch(const FreeEvent& free, const std::string& what, Family right) {
  Finding finding =
      CallFinding(Check::kMismatchedFree, free.call,
                  absl::StrFormat("%s is the wrong way to free this memory", free.call.name));
  finding.details = {absl::StrFormat("The pointer is to %s.", what)};
  finding.hint = absl::StrFormat("release it with %s.", HowToFree(right));
  return finding;
}

Finding Invalid(const FreeEvent& free, std::string detail, std::string hint) {
  Finding finding = CallFinding(
      Check::kInvalidFree, free.call,
      absl::StrFormat("%s is given a pointer that no allocation returned", free.call.name));
  finding.details = {std::move(detail)};
  finding.hint = std::move(hint);
  return finding;
}

Finding ExplainKnown(const FreeEvent& free, const Place& place) {
  const Allocation& allocation = place.allocation;
  const std::optional<Family> family = FamilyOf(allocation);
  if (!allocation.live() && place.offset() == 0) {
    const bool reset = allocation.lifetime == Lifetime::kReset;
    Finding finding =
        CallFinding(Check::kDoubleFree, free.call,
                    absl::StrFormat("%s is given memory that is already free", free.call.name));
    finding.details = {absl::StrFormat("The pointer is to %s that was %s.", Describe(place),
                                       reset ? "freed by cudaDeviceReset" : "freed before")};
    finding.hint = reset
                       ? FixForUseAfterFree(allocation)
                       : "free each allocation once, in one owner. If that is a destructor, do not "
                         "also free by hand, and do not copy the object.";
    return finding;
  }
  if (!family && allocation.is_variable()) {
    return Invalid(free, absl::StrFormat("It points to %s.", Describe(place)),
                   "remove the call: a variable is not allocated, so it is not freed.");
  }
  if (family && *family != free.family) return Mismatch(free, Describe(place), *family);
  Finding finding =
      Invalid(free,
              absl::StrFormat("It points %s %s.",
                              Position(place.offset(), 1, allocation.range.size), Describe(place)),
              "keep the pointer that the allocation returned, and free that one, once.");
  finding.picture = AccessPicture{Noun(allocation), allocation.range.size, place.offset(), 1};
  return finding;
}

Finding ExplainHost(const FreeEvent& free, const FreedPointer& pointer) {
  if (pointer.object && pointer.object->kind == HostObject::Kind::kHeapBlock &&
      pointer.object->range.begin == free.pointer) {
    return Mismatch(free, WithArticle(Noun(*pointer.object)), Family::kLibc);
  }
  if (pointer.behind.known() && FamilyOf(pointer.behind.allocation) == free.family) {
    Finding finding =
        CallFinding(Check::kAddressOfPointer, free.call,
                    absl::StrFormat("%s is given the address of a pointer", free.call.name));
    finding.details = {absl::StrFormat(
        "The argument is a host variable that holds a pointer to %s.", Describe(pointer.behind))};
    finding.hint = "pass the pointer itself: ptr, not &ptr. Only the allocation needs the &.";
    AddLifeOf(pointer.behind.allocation, finding);
    return finding;
  }
  return Invalid(
      free, "It points to ordinary host memory.",
      "free only what the matching CUDA call allocated. Arrays and variables need no freeing.");
}

}  // namespace

bool IsProperFree(const FreeEvent& free, const Allocation& allocation) {
  return allocation.live() && allocation.range.begin == free.pointer &&
         FamilyOf(allocation) == free.family;
}

std::optional<Finding> ExplainBadFree(const FreeEvent& free, const FreedPointer& pointer) {
  const Place& place = pointer.place;
  switch (place.kind) {
    case Place::Kind::kAllocation: {
      Finding finding = ExplainKnown(free, place);
      AddLifeOf(place.allocation, finding);
      return finding;
    }
    case Place::Kind::kForeign:
      return std::nullopt;
    case Place::Kind::kHost:
      return ExplainHost(free, pointer);
    case Place::Kind::kStandIn:
      return Invalid(free, absl::StrFormat("It is given %s.", Describe(place)),
                     "remove the call: a variable is not allocated, so it is not freed.");
    default:
      return Invalid(
          free, absl::StrFormat("The pointer is %#x, where there is no memory.", place.address),
          "start the pointer as nullptr, which is safe to free, and check that it was allocated.");
  }
}

}  // namespace cudacheck
