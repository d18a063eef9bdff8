#include "analyzer/checks/kernel_access_checks.h"

#include "absl/strings/str_format.h"
#include "analyzer/checks/index_hints.h"
#include "analyzer/checks/pointer_checks.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

using Origin = PointerOrigin::Kind;

std::string_view AccessNoun(AccessKind kind) {
  if (kind == AccessKind::kAtomic) return "atomic update";
  return kind == AccessKind::kRead ? "read" : "write";
}

Finding Explained(Check check, const BadAccess& access, std::string_view what, std::string detail,
                  std::string hint) {
  Finding finding =
      KernelFinding(check, access.site, absl::StrFormat("a kernel %s %s", Verb(access.kind), what));
  finding.details.insert(finding.details.begin(), std::move(detail));
  finding.hint = std::move(hint);
  return finding;
}

Finding InObject(Check check, const BadAccess& access, std::string_view what, const Range& object,
                 const NounPhrase& noun, std::string hint) {
  const auto offset = static_cast<int64_t>(access.address - object.begin);
  Finding finding =
      Explained(check, access, what,
                absl::StrFormat("The %d-byte %s is %s %s.", access.size, AccessNoun(access.kind),
                                Position(offset, access.size, object.size), WithArticle(noun)),
                std::move(hint));
  finding.picture = AccessPicture{Caption(noun), object.size, offset, access.size};
  return finding;
}

// Says which element it is, in the names of the host and of the kernel.
void AddNames(const BadAccess& access, const Allocation& allocation, Finding& finding) {
  const std::string element =
      ElementAt(allocation.source, static_cast<int64_t>(access.address - allocation.range.begin));
  const std::string_view parameter = access.origin.parameter;
  if (!element.empty() && !parameter.empty()) {
    finding.details.push_back(
        absl::StrFormat("The access is to %s, through the parameter '%s'.", element, parameter));
  } else if (!element.empty()) {
    finding.details.push_back(absl::StrFormat("The access is to %s.", element));
  } else if (!parameter.empty()) {
    finding.details.push_back(
        absl::StrFormat("The access is through the parameter '%s'.", parameter));
  }
}

std::string DescribeMisalignment(const BadAccess& access) {
  return absl::StrFormat("Its address must be a multiple of %d, but is %d past one.", access.size,
                         access.address % access.size);
}

Finding OutsideOrMisaligned(const BadAccess& access, const IndexedObject& object,
                            const NounPhrase& noun) {
  if (access.misaligned) {
    Finding finding = InObject(
        Check::kMisalignedAccess, access, "at a misaligned address", object.range, noun,
        absl::StrFormat(
            "a pointer cast to a wider type must be a multiple of its size: pad the data to "
            "%d bytes, or access the parts one by one.",
            access.size));
    finding.details.push_back(DescribeMisalignment(access));
    return finding;
  }
  Finding finding = InObject(Check::kOutOfBounds, access, "out of bounds", object.range, noun, {});
  ExplainIndex(access, object, finding);
  return finding;
}

Finding InAllocation(const BadAccess& access, const AccessContext& context) {
  const Allocation& allocation = context.pointer.allocation;
  // A GPU's faults arrive late, so the allocation may have been freed after an overrun.
  const bool freed = !allocation.live() && !access.misaligned &&
                     allocation.range.Contains(access.address) &&
                     allocation.range.Contains(access.address + access.size - 1);
  Finding finding =
      freed ? InObject(Check::kUseAfterFree, access, "freed memory", allocation.range,
                       Noun(allocation), FixForUseAfterFree(allocation))
            : OutsideOrMisaligned(access,
                                  {allocation.range, allocation.source, context.pitch_of_twin},
                                  Noun(allocation));
  AddNames(access, allocation, finding);
  if (freed && access.origin.kind == Origin::kLoaded) {
    finding.hint =
        "the pointer is stored in device memory and is stale: copy the new pointer there, "
        "or free the memory after its last use.";
  }
  AddLifeOf(allocation, finding);
  return finding;
}

Finding InArray(const BadAccess& access, const Place& place) {
  Finding finding =
      Explained(Check::kInvalidPointer, access, "through a CUDA array as if it were a pointer",
                absl::StrFormat("%s is the handle of %s, whose bytes have no address.",
                                PointerPhrase(access.origin), Describe(place)),
                "make a texture or surface object over the array and pass that, or allocate with "
                "cudaMalloc.");
  AddLifeOf(place.allocation, finding);
  return finding;
}

Finding OnHost(const BadAccess& access, const AccessContext& context) {
  const std::string pointer = PointerPhrase(access.origin);
  if (access.origin.kind == Origin::kLoaded) {
    return Explained(
        Check::kShallowCopy, access, "through a host pointer inside copied data",
        pointer + " holds a host address: a copy moves pointers, not what they point to.",
        "copy what each pointer points to as well, and store those device addresses in the "
        "data before you upload it. Or link the elements by index.");
  }
  // A kernel that loads a pointer from there was meant to get a struct or a table.
  if (context.stored.known() && !access.origin.inside_argument && access.size != sizeof(Address) &&
      access.address == access.origin.value) {
    Finding finding =
        Explained(Check::kAddressOfPointer, access, "through the address of a device pointer",
                  absl::StrFormat("%s is a host variable that holds a pointer to %s.", pointer,
                                  Describe(context.stored)),
                  "pass the pointer itself: d_ptr, not &d_ptr.");
    AddLifeOf(context.stored.allocation, finding);
    return finding;
  }
  return Explained(
      Check::kHostPointerInKernel, access, "host memory",
      pointer + (access.went_ahead
                     ? " points to ordinary host memory, which this GPU can reach but most cannot."
                     : " points to ordinary host memory, which the GPU cannot reach."),
      "pass a device pointer: cudaMalloc a buffer and cudaMemcpy the data to it. A parameter "
      "that is a reference is a host pointer too.");
}

Finding NeverSetOnDevice(const BadAccess& access, const StandIn& variable) {
  Finding finding = Explained(
      Check::kSymbolMisuse, access, "through a device variable that is still null",
      absl::StrFormat(
          "The allocation stored its result in the host's handle for %s, which the GPU never sees.",
          Describe({.kind = Place::Kind::kStandIn, .stand_in = variable})),
      "allocate into a host pointer, then copy that with cudaMemcpyToSymbol(variable, &ptr, sizeof "
      "ptr).");
  finding.traces.push_back({Role::kAllocated, variable.allocated_into});
  return finding;
}

Finding ByPointer(const BadAccess& access, const AccessContext& context) {
  const Place& place = context.pointer;
  if (place.kind == Place::Kind::kNull && context.holder &&
      context.holder->allocated_into != StackId::kNone) {
    return NeverSetOnDevice(access, *context.holder);
  }
  const std::string is =
      absl::StrFormat("%s is %s.", PointerPhrase(access.origin), Describe(place));
  switch (place.kind) {
    case Place::Kind::kAllocation:
      if (place.allocation.kind == MemoryKind::kArray) return InArray(access, place);
      return InAllocation(access, context);
    case Place::Kind::kHost:
      return OnHost(access, context);
    case Place::Kind::kStandIn:
      return Explained(
          Check::kSymbolMisuse, access, "through a device variable's host name",
          is + " In host code that name is only a handle, not the variable's device address.",
          "use the variable by name inside the kernel, or pass the address that "
          "cudaGetSymbolAddress gives.");
    case Place::Kind::kForeign:
      return Explained(
          access.misaligned ? Check::kMisalignedAccess : Check::kOutOfBounds, access,
          access.misaligned ? "at a misaligned address" : "out of bounds",
          absl::StrFormat("%s The %d-byte access is at %#x.", is, access.size, access.address),
          "check the index, and the type that the pointer is cast to.");
    default:
      return Explained(
          Check::kInvalidPointer, access,
          place.kind == Place::Kind::kNull ? "through a null pointer"
                                           : "through an invalid pointer",
          is,
          access.origin.kind == Origin::kLoaded
              ? "store a device pointer there before the kernel runs, or test it for null."
              : FixForBadPointer(place));
  }
}

// A GPU does not know the variable behind a shared address that has passed through memory.
Finding ExplainMisalignmentAlone(const BadAccess& access) {
  Finding finding =
      KernelFinding(Check::kMisalignedAccess, access.site,
                    absl::StrFormat("a kernel %s at a misaligned address", Verb(access.kind)));
  finding.details.push_back(DescribeMisalignment(access));
  finding.hint = "check the index, and the type that the pointer is cast to.";
  return finding;
}

// The pieces of a matrix are no elements of the program's, and no thread's index chose them.
void RewordForMatrix(Finding& finding) {
  constexpr size_t kPlaceAndThread = 2;
  if (finding.check == Check::kMisalignedAccess) {
    finding.hint =
        "each row of a matrix must be aligned: make its start and its leading dimension multiples "
        "of 16 bytes, as by padding rows of half with 8 elements and not with 1.";
  } else if (finding.check == Check::kOutOfBounds && finding.picture &&
             finding.picture->object_size != 0) {
    finding.details.resize(kPlaceAndThread);
    finding.details.emplace_back("It is part of a matrix that the warp moves as a whole.");
    finding.hint =
        "every row of the matrix must lie inside the array: pad the array to whole tiles, and "
        "check the leading dimension, or with ldmatrix and stmatrix the row that each lane names.";
  }
}

Finding JudgeAsElement(const BadAccess& access, const AccessContext& context) {
  if (access.misaligned && !access.object && context.pointer.kind == Place::Kind::kWild)
    return ExplainMisalignmentAlone(access);
  Finding finding = access.object ? OutsideOrMisaligned(access, {access.object->range},
                                                        Noun(*access.object, access.space))
                                  : ByPointer(access, context);
  if (context.copied != StackId::kNone && finding.check != Check::kOutOfBounds) {
    finding.traces.push_back({Role::kCopied, context.copied});
  }
  finding.pointer = {context.pointer.address, access.origin.inside_argument};
  if (access.went_ahead && finding.check != Check::kSymbolMisuse)
    finding.severity = Severity::kWarning;
  return finding;
}

}  // namespace

Finding Judge(const BadAccess& access, const AccessContext& context) {
  Finding finding = JudgeAsElement(access, context);
  if (access.of_matrix) RewordForMatrix(finding);
  return finding;
}

}  // namespace cudacheck
