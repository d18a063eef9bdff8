#include "analyzer/checks/index_hints.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

struct Hint {
  std::string detail, fix;
};

// The numbers of an access that lies past its object's end.
class IndexOverrun {
 public:
  IndexOverrun(const BadAccess& access, const IndexedObject& object)
      : access_(access),
        site_(access.site),
        object_(object),
        offset_(access.address - object.range.begin),
        // A field of a struct is narrower than the element, and a float4 is wider.
        unit_(std::max<uint64_t>(access.size, object.source ? object.source->element_size : 0)),
        elements_(object.range.size / unit_),
        index_(offset_ / unit_),
        per_block_(site_.launch.block.Volume()),
        threads_(access.space == Space::kGlobal ? site_.launch.grid.Volume() * per_block_
                                                : per_block_) {}

  Hint Explain() const {
    const uint64_t size = object_.range.size;
    if (object_.pitch_of_twin != 0) {
      return {absl::StrFormat("Another argument has as many elements, in rows that lie %d bytes "
                              "apart. This buffer has no such pitch.",
                              object_.pitch_of_twin),
              "allocate this buffer with cudaMallocPitch too, or step through it by its own row "
              "length."};
    }
    // One thread alone just past the end has slipped through a guard.
    if (offset_ >= size && index_ == elements_ && site_.threads == 1 && threads_ > elements_ + 1)
      return {Index(),
              "this is off by one: the last valid index is n - 1, so test i < n, not i <= n."};
    if (LacksSizeof()) {
      return {
          absl::StrFormat("%s launched for %s.", Counted(threads_, "thread was", "threads were"),
                          Counted(size, "byte")),
          "the size looks like a number of elements: multiply it by sizeof(element)."};
    }
    if (offset_ < size)
      return {"", "the last access is only partly inside: handle the tail element by element."};
    const bool is_per_thread = access_.space == Space::kLocal || access_.space == Space::kConstant;
    if (!is_per_thread && IsPlanar()) return ExplainInPlane();
    if (!is_per_thread && HasExtraThreads())
      return {Surplus(), "let the extra threads do nothing: guard the access with if (i < n)."};
    return {
        Index(),
        "keep the index below the number of elements: check where its loop ends, and that a row "
        "is stepped over by this array's own row length. If the index is right, make the array "
        "larger."};
  }

 private:
  std::string Index() const {
    return absl::StrFormat("That is index %d of %s.", index_, Counted(elements_, "element"));
  }
  std::string Surplus() const {
    return absl::StrFormat("%d threads were launched%s for %s.", threads_,
                           access_.space == Space::kGlobal ? "" : " in each block",
                           Counted(elements_, "element"));
  }

  bool LacksSizeof() const {
    const bool is_dynamic = access_.object && access_.object->dynamic_shared;
    const uint64_t size = object_.range.size;
    return access_.size > 1 && (is_dynamic || access_.space == Space::kGlobal) &&
           index_ < threads_ && size <= threads_ && threads_ - size < per_block_;
  }
  bool HasExtraThreads() const {
    return index_ < threads_ && threads_ - elements_ < std::max(threads_ / 2, per_block_);
  }
  bool IsPlanar() const {
    const Launch& launch = site_.launch;
    return access_.space == Space::kGlobal && (launch.block.y > 1 || launch.grid.y > 1);
  }

  Hint ExplainInPlane() const {
    const Dim3 &block = site_.launch.block, &grid = site_.launch.grid;
    const uint64_t width = uint64_t{grid.x} * block.x, height = uint64_t{grid.y} * block.y;
    const uint64_t x = uint64_t{site_.block.x} * block.x + site_.thread.x;
    const uint64_t y = uint64_t{site_.block.y} * block.y + site_.thread.y;
    // The faults begin just where one coordinate passes the other's extent.
    const bool is_swapped = (y == 0 && x != 0 && width > height && height - x < block.y) ||
                            (x == 0 && y != 0 && height > width && width - y < block.x);
    if (is_swapped) {
      return {
          absl::StrFormat("The grid is %d threads wide and %d high, and the faults begin at %s %d.",
                          width, height, y == 0 ? "x =" : "y =", std::max(x, y)),
          "the grid's x and y seem swapped: x must count what the kernel indexes by x, usually "
          "the columns. If they are right, guard the access with both limits."};
    }
    if (threads_ <= elements_) {
      return {absl::StrFormat("%s With %d threads, none is extra.", Index(), threads_),
              "check the row length in the index: in row * width + column, width must be the "
              "number of columns of this very array, and row must stay below its number of rows."};
    }
    return {Surplus(),
            "guard the access by its own row and column, against the rows and columns of this very "
            "array: if (row < rows && column < columns). Where it loads a tile, store 0 otherwise, "
            "and let every thread reach the barrier."};
  }

  const BadAccess& access_;
  const KernelSite& site_;
  const IndexedObject& object_;
  const uint64_t offset_, unit_, elements_, index_, per_block_, threads_;
};

Hint HintFor(const BadAccess& access, const IndexedObject& object) {
  const auto offset = static_cast<int64_t>(access.address - object.range.begin);
  if (access.object && access.object->dynamic_shared && object.range.size == 0) {
    return {"",
            "give the size of the extern __shared__ array in the launch: kernel<<<blocks, threads, "
            "bytes>>>."};
  }
  if (access.origin.kind == PointerOrigin::Kind::kArgument && !access.object &&
      access.origin.value - object.range.begin > object.range.size) {
    return {PointerPhrase(access.origin) + " already points outside it.",
            "check the offset added on the host. Adding to a T* counts elements, not bytes."};
  }
  if (offset >= 0) return IndexOverrun(access, object).Explain();
  return {absl::StrFormat("That is index %d.", offset / access.size),
          "keep the index from going below 0. If it comes from a product, that may have "
          "overflowed 32 bits: compute it in size_t."};
}

}  // namespace

void ExplainIndex(const BadAccess& access, const IndexedObject& object, Finding& finding) {
  Hint hint = HintFor(access, object);
  if (!hint.detail.empty()) finding.details.push_back(std::move(hint.detail));
  finding.hint = std::move(hint.fix);
}

}  // namespace cudacheck
