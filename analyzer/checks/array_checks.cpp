#include "analyzer/checks/array_checks.h"

#include "absl/strings/str_format.h"
#include "analyzer/checks/pointer_checks.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

// Every GPU so far asks for these. See textureAlignment and texturePitchAlignment.
constexpr uint64_t kTextureAlignment = 512, kTexturePitchAlignment = 32;

bool RunsPast(uint64_t start, uint64_t size, uint64_t limit) {
  return !Range{0, limit}.Contains(Range{start, size});
}

// The hint for a rectangle or box that does not fit.
std::string FixForExtent(const Copy& copy, const Region& region, const ArrayShape& shape) {
  const Box &box = region.box, whole = shape.box();
  const uint64_t element = ElementBytes(shape.format);
  const bool counts_elements = copy.CountsElements();
  if (counts_elements && element > 1 && box.width == whole.width * element) {
    return absl::StrFormat(
        "when an array takes part, the extent's width counts elements, not bytes: pass %d.",
        shape.extent.width);
  }
  if (!counts_elements && element > 1 && box.width == whole.width * element) {
    return absl::StrFormat(
        "the width is exactly %d times the row's size. cudaMallocArray takes elements and this "
        "call takes bytes, so check that the array's channel format is that of your data.",
        element);
  }
  if (box.width == whole.height * element && box.height == shape.extent.width)
    return "the width and the height are swapped, here or where the array is allocated.";
  if (!counts_elements && element > 1 && box.height == whole.height * element)
    return "only the width counts bytes. The height counts rows, so it needs no sizeof.";
  return counts_elements
             ? "keep the position plus the extent within the array. Both count elements."
             : "keep the offset plus the size within the array. wOffset and the width count bytes, "
               "and hOffset and the height count rows.";
}

Finding RefusedTexture(const CallSite& call, Check check, std::string_view what, std::string detail,
                       std::string hint) {
  Finding finding = CallFinding(check, call, absl::StrFormat("%s is given %s", call.name, what));
  finding.details = {std::move(detail)};
  finding.hint = std::move(hint);
  return finding;
}

}  // namespace

NounPhrase Noun(const ArrayShape& shape) {
  std::string size = std::to_string(shape.extent.width);
  if (shape.extent.height != 0) absl::StrAppendFormat(&size, " x %d", shape.extent.height);
  if (shape.extent.depth != 0) absl::StrAppendFormat(&size, " x %d", shape.extent.depth);
  return {absl::StrFormat("%s array of %d-byte elements", size, ElementBytes(shape.format))};
}

std::optional<Finding> CheckArrayExtent(const CallSite& call, const Copy& copy, const Side& side,
                                        const ArrayShape& shape) {
  const Region& region = side.region;
  const Box &box = region.box, whole = shape.box();
  const auto [x, y, z] = region.position;
  const uint64_t unit = copy.CountsElements() ? ElementBytes(shape.format) : 1;
  std::string detail, hint = FixForExtent(copy, region, shape);
  const auto beyond = [&](uint64_t count, std::string_view what, uint64_t start, uint64_t limit,
                          std::string_view holder) {
    detail = absl::StrFormat("It copies %s from %s %d on, but %s has %s.", Counted(count, what),
                             what, start, holder, Counted(limit, what));
  };
  if (copy.array_form == ArrayForm::kFlat) {
    const uint64_t start = SaturatedMultiplyAdd(y, whole.width, x),
                   plane = whole.width * whole.height;
    if (!RunsPast(start, box.width, plane)) return std::nullopt;
    beyond(box.width, "byte", start, plane, whole.depth > 1 ? "a slice" : "the array");
    hint =
        "the count is in bytes, as wOffset is, while cudaMallocArray takes elements. Check that "
        "the array's channel format is that of your data.";
  } else if (RunsPast(x, box.width, whole.width)) {
    beyond(box.width / unit, copy.CountsElements() ? "element" : "byte", x / unit,
           whole.width / unit, "a row");
  } else if (RunsPast(y, box.height, whole.height)) {
    beyond(box.height, "row", y, whole.height, "the array");
  } else if (RunsPast(z, box.depth, whole.depth)) {
    beyond(box.depth, shape.HasLayers() ? "layer" : "slice", z, whole.depth, "the array");
  } else {
    return std::nullopt;
  }
  Finding finding = CallFinding(Check::kOutOfBounds, call,
                                absl::StrFormat("%s %s outside its CUDA array", call.name,
                                                side.is_destination ? "writes" : "reads"));
  finding.details = {absl::StrFormat("The %s is %s.", side.role(), WithArticle(Noun(shape))),
                     std::move(detail)};
  finding.hint = std::move(hint);
  AddLifeOf(side.place.allocation, finding);
  return finding;
}

// Half of each row is too common a part to mean anything.
bool CountsElementsAsBytes(const Region& region, const ArrayShape& shape) {
  const Box whole = shape.box();
  return ElementBytes(shape.format) >= 4 && region.offset == 0 &&
         region.box.width == shape.extent.width && region.box.height == whole.height &&
         whole.depth == 1;
}

std::optional<Finding> CheckArrayAsPointer(const CallSite& call, const Side& side) {
  if (!side.place.known() || side.place.allocation.kind != MemoryKind::kArray ||
      side.region.base != Region::Base::kPointer || side.region.object == side.place.address) {
    return std::nullopt;
  }
  Finding finding =
      CallFinding(Check::kInvalidPointer, call,
                  absl::StrFormat("%s is given a CUDA array as a pointer", call.name));
  finding.details = {absl::StrFormat("The %s is the handle of %s, whose bytes have no address.",
                                     side.role(), Describe(side.place))};
  finding.hint =
      absl::StrFormat("use %s, or cudaMemcpy3D.",
                      side.is_destination ? "cudaMemcpy2DToArray" : "cudaMemcpy2DFromArray");
  AddLifeOf(side.place.allocation, finding);
  return finding;
}

std::optional<Finding> CheckResource(const CallSite& call, const TextureResource& resource,
                                     const Place& place) {
  if (!place.known()) return std::nullopt;
  const Allocation& allocation = place.allocation;
  Finding finding;
  if (!allocation.live()) {
    finding = RefusedTexture(
        call, Check::kUseAfterFree, "freed memory",
        absl::StrFormat("The resource is %s that was freed before.", Describe(place)),
        FixForUseAfterFree(allocation));
  } else if (resource.IsArray() != (allocation.kind == MemoryKind::kArray)) {
    finding = RefusedTexture(
        call, Check::kInvalidPointer, "the wrong type of resource",
        absl::StrFormat("resType says that it is %s, but it is %s.",
                        resource.IsArray() ? "an array" : "a pointer", Describe(place)),
        "use cudaResourceTypeArray for a cudaArray_t, and cudaResourceTypeLinear or "
        "cudaResourceTypePitch2D for a pointer.");
  } else {
    return std::nullopt;
  }
  AddLifeOf(allocation, finding);
  return finding;
}

std::optional<Finding> CheckTextureLayout(const CallSite& call, const TextureResource& resource) {
  if (resource.IsArray()) return std::nullopt;
  if (resource.object % kTextureAlignment != 0) {
    return RefusedTexture(
        call, Check::kMisalignedAccess, "a misaligned pointer",
        absl::StrFormat("A texture must start at a multiple of %d bytes, and this is %d past one.",
                        kTextureAlignment, resource.object % kTextureAlignment),
        "pass the pointer that the allocation returned, and add the offset to the coordinates.");
  }
  if (resource.pitch % kTexturePitchAlignment == 0) return std::nullopt;
  return RefusedTexture(
      call, Check::kPitchMismatch, "a pitch that a texture cannot have",
      absl::StrFormat("The pitch is %d, which is no multiple of %d.", resource.pitch,
                      kTexturePitchAlignment),
      "allocate the rows with cudaMallocPitch, and pass the pitch that it returns.");
}

}  // namespace cudacheck
