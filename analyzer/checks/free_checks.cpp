#include "analyzer/checks/free_checks.h"

#include "absl/strings/str_format.h"
#include "analyzer/checks/pointer_checks.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

using Family = Free::Family;

std::optional<Family> FamilyOf(const Allocation& allocation) {
  if (allocation.is_variable()) return std::nullopt;
  switch (allocation.kind) {
    case MemoryKind::kDevice:
    case MemoryKind::kManaged:
      return Family::kDevice;
    case MemoryKind::kArray:
      return Family::kArray;
    case MemoryKind::kPoolBlock:
      return Family::kPoolBlock;
    case MemoryKind::kPinned:
      return allocation.owner == Owner::kContext ? Family::kHost : Family::kDevice;
    case MemoryKind::kRegistered:
      return Family::kLibc;
    case MemoryKind::kDeviceHeap:
      return Family::kKernel;
    default:
      return std::nullopt;
  }
}

Finding Mismatch(const CallSite& call, const std::string& what, std::string_view right) {
  Finding finding =
      CallFinding(Check::kMismatchedFree, call,
                  absl::StrFormat("%s is the wrong way to free this memory", call.name));
  finding.details = {absl::StrFormat("The pointer is to %s.", what)};
  finding.hint = absl::StrFormat("release it with %s.", right);
  return finding;
}

Finding Invalid(const CallSite& call, std::string detail, std::string hint) {
  Finding finding =
      CallFinding(Check::kInvalidFree, call,
                  absl::StrFormat("%s is given a pointer that no allocation returned", call.name));
  finding.details = {std::move(detail)};
  finding.hint = std::move(hint);
  return finding;
}

Finding ExplainKnown(const CallSite& call, const Free& free, const Place& place) {
  const Allocation& allocation = place.allocation;
  const std::optional<Family> family = FamilyOf(allocation);
  if (!allocation.live() && place.offset() == 0) {
    const bool reset = allocation.lifetime == Lifetime::kReset;
    Finding finding =
        CallFinding(Check::kDoubleFree, call,
                    absl::StrFormat("%s is given memory that is already free", call.name));
    finding.details = {absl::StrFormat("The pointer is to %s that was %s.", Describe(place),
                                       reset ? "freed by cudaDeviceReset" : "freed before")};
    finding.hint = reset
                       ? FixForUseAfterFree(allocation)
                       : "free each allocation once, in one owner. If that is a destructor, do not "
                         "also free by hand, and do not copy the object.";
    return finding;
  }
  if (!family && allocation.is_variable()) {
    return Invalid(call, absl::StrFormat("It points to %s.", Describe(place)),
                   "remove the call: a variable is not allocated, so it is not freed.");
  }
  if (family && *family != free.family)
    return Mismatch(call, Describe(place), HowToFree(allocation));
  Finding finding =
      Invalid(call,
              absl::StrFormat("It points %s %s.",
                              Position(place.offset(), 1, allocation.range.size), Describe(place)),
              "keep the pointer that the allocation returned, and free that one, once. If this is "
              "only a borrowed part of it, do not free it here.");
  finding.picture = PictureOf(allocation, place.offset(), 1);
  return finding;
}

Finding ExplainHost(const CallSite& call, const Free& free, const FreedPointer& pointer) {
  if (pointer.object && pointer.object->kind == HostObject::Kind::kHeapBlock &&
      pointer.object->range.begin == free.pointer) {
    return Mismatch(call, WithArticle(Noun(*pointer.object)), kHowToFreeHostMemory);
  }
  if (pointer.stored.known() && FamilyOf(pointer.stored.allocation) == free.family) {
    Finding finding =
        CallFinding(Check::kAddressOfPointer, call,
                    absl::StrFormat("%s is given the address of a pointer", call.name));
    finding.details = {absl::StrFormat(
        "The argument is a host variable that holds a pointer to %s.", Describe(pointer.stored))};
    finding.hint = "pass the pointer itself: ptr, not &ptr. Only the allocation needs the &.";
    AddLifeOf(pointer.stored.allocation, finding);
    return finding;
  }
  return Invalid(
      call, "It points to ordinary host memory.",
      "free only what the matching CUDA call allocated. Arrays and variables need no freeing.");
}

}  // namespace

bool IsProperFree(const Free& free, const Allocation& allocation) {
  return allocation.live() && allocation.range.begin == free.pointer &&
         FamilyOf(allocation) == free.family;
}

std::optional<Finding> ExplainBadFree(const CallSite& call, const Free& free,
                                      const FreedPointer& pointer) {
  const Place& place = pointer.place;
  switch (place.kind) {
    case Place::Kind::kAllocation: {
      Finding finding = ExplainKnown(call, free, place);
      AddLifeOf(place.allocation, finding);
      return finding;
    }
    case Place::Kind::kForeign:
      return std::nullopt;
    case Place::Kind::kHost:
      return ExplainHost(call, free, pointer);
    case Place::Kind::kStandIn:
      return Invalid(call, absl::StrFormat("It is given %s.", Describe(place)),
                     "remove the call: a variable is not allocated, so it is not freed.");
    default:
      return Invalid(
          call, absl::StrFormat("The pointer is %#x, where there is no memory.", place.address),
          "start the pointer as nullptr, which is safe to free, and check that it was allocated.");
  }
}

}  // namespace cudacheck
