#include "analyzer/checks/size_checks.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

// Signed or not.
bool IsByte(int value) { return value >= INT8_MIN && value <= UINT8_MAX; }

bool IsRepeatedByte(int value) {
  const auto bits = static_cast<uint32_t>(value);
  return bits == (bits & 0xFF) * 0x0101'0101 || bits == (bits & 0xFF) * 0x0101;
}

Finding SwappedMemset(const CallSite& call, int value, uint64_t count) {
  Finding finding =
      CallFinding(Check::kMemsetMisuse, call,
                  absl::StrFormat("%s has its value and its count swapped", call.name));
  finding.details = {absl::StrFormat("It sets %s to the value %d.", Counted(count, "byte"), value)};
  finding.hint = absl::StrFormat("the order is pointer, value, number of bytes: pass %d, then %d.",
                                 count, value);
  return finding;
}

// The limit on one axis of a grid.
struct Reach {
  uint64_t threads = 0, block = 0;
  uint64_t limit = 0, extent = 0;  // the extent is the limit without its small addend

  bool IsShort() const { return threads < limit; }
  bool IsRoundedDown() const { return IsShort() && limit - threads < block; }
};

// Empty if the limit is negative, or too large to be a size.
std::optional<Reach> ReachOf(const IndexGuard& guard, const LaunchKernel& launch) {
  constexpr int64_t kLargest = int64_t{1} << 40;
  const auto along = [&](const Dim3& size) {
    return std::array{size.x, size.y, size.z}[guard.axis];
  };
  const uint64_t block = along(launch.launch.block);
  int64_t extent = guard.constant;
  for (const ArgumentNumber& factor : guard.factors) {
    if (__builtin_mul_overflow(extent, launch.NumberAt(factor), &extent)) return std::nullopt;
  }
  // A guard that lets the index n through is more likely loose than its data one longer.
  const int64_t addend = std::min<int64_t>(guard.addend, 0);
  if (extent <= 0 || extent > kLargest || extent + addend <= 0 ||
      (guard.block_size != 0 && guard.block_size != block)) {
    return std::nullopt;
  }
  return Reach{block * along(launch.launch.grid), block, static_cast<uint64_t>(extent + addend),
               static_cast<uint64_t>(extent)};
}

}  // namespace

std::optional<Finding> CheckMemset(const CallSite& call, const Fill& fill,
                                   const Place& destination) {
  if (!fill.int_value || call.from_library) return std::nullopt;
  const int value = *fill.int_value;
  const Box& box = fill.destination.box;
  const Allocation& allocation = destination.allocation;
  std::optional<Finding> finding;
  if (destination.known() && allocation.range.Contains(destination.address) && box.height == 1 &&
      box.depth == 1 && value > 1) {
    const uint64_t room = allocation.range.end() - destination.address;
    const auto as_count = static_cast<uint64_t>(value);
    // A correct program may set no bytes, but not to a value that no byte can have.
    const bool fills_it =
        as_count == room && box.width != room && (box.width == 0 || !IsByte(value));
    const bool is_pattern = value == UINT8_MAX || (!IsByte(value) && IsRepeatedByte(value));
    if (box.width <= UINT8_MAX && !is_pattern &&
        (fills_it || (box.width == 0 && !IsByte(value) && as_count <= room))) {
      finding = SwappedMemset(call, value, box.width);
    }
  }
  if (!finding && !box.empty() && !IsByte(value) && !IsRepeatedByte(value)) {
    finding = CallFinding(Check::kMemsetMisuse, call,
                          absl::StrFormat("%s is given a value that is no byte", call.name));
    finding->details = {absl::StrFormat(
        "It sets every byte to the lowest byte of %d, which is %#04x. No element becomes %d.",
        value, value & 0xFF, value)};
    finding->hint =
        "cudaMemset suits 0 and -1. For any other value, fill the buffer in a kernel, with "
        "thrust::fill, or by a copy from the host.";
    const bool holds_floats = allocation.source != nullptr && allocation.source->is_floating_point;
    if (!holds_floats) finding->severity = Severity::kWarning;
  }
  if (finding && destination.known()) {
    finding->details.push_back(absl::StrFormat("The destination is %s.", Describe(destination)));
    AddLifeOf(allocation, *finding);
  }
  return finding;
}

std::optional<Finding> CheckSizeOverflow(const CallSite& call, uint64_t size) {
  // An int may have been multiplied by an element's size after it was widened. What is just below 0
  // is a probe such as SIZE_MAX, or a difference.
  constexpr int64_t kLowest = int64_t{INT32_MIN} * 64, kHighest = -(int64_t{1} << 22);
  const auto value = static_cast<int64_t>(size);
  if (value < kLowest || value >= kHighest || call.from_library) return std::nullopt;
  Finding finding =
      CallFinding(Check::kSizeOverflow, call,
                  absl::StrFormat("%s is given a size that has overflowed", call.name));
  finding.details = {absl::StrFormat(
      "The size is %d, that is %d: a negative int that was then widened to size_t.", size, value)};
  finding.hint =
      "a product of ints overflows past 2,147,483,647. Widen the first factor, as in "
      "size_t(rows) * columns * sizeof(float), and keep the result in a size_t.";
  return finding;
}

bool CountsElementsOf(const Side& destination) {
  const Allocation& allocation = destination.place.allocation;
  const Range bytes = destination.Bytes();
  if (!destination.region.box.flat() || bytes.begin != allocation.range.begin || bytes.size == 0 ||
      allocation.range.size % bytes.size != 0) {
    return false;
  }
  const uint64_t factor = allocation.range.size / bytes.size;
  const uint64_t element = allocation.source != nullptr ? allocation.source->element_size : 0;
  return element > 1 ? factor == element : IsElementSize(factor);
}

Finding ExplainShortCopy(const CallSite& call, uint64_t bytes, const Allocation& allocation,
                         const KernelSite& load) {
  Finding finding = CallFinding(
      Check::kShortCopy, call,
      absl::StrFormat("%s is given a number of elements as its size in bytes", call.name));
  finding.severity = Severity::kWarning;
  finding.details = {absl::StrFormat("It fills only the first %s of %s.", Counted(bytes, "byte"),
                                     WithArticle(Noun(allocation))),
                     absl::StrFormat("%s then computes with the rest, which nothing has written.",
                                     DescribeLaunch(load.launch))};
  finding.hint = kMultiplyBySizeof;
  finding.traces.push_back({Role::kOtherAccess, load.stack});
  finding.traces.push_back({Role::kLaunched, load.launch.stack});
  AddLifeOf(allocation, finding);
  return finding;
}

std::optional<ShortGrid> FindShortGrid(const LaunchKernel& launch) {
  const KernelInfo& info = launch.kernel->info;
  // Of several guards on an axis, the lowest counts: the others may be for special cases.
  std::array<std::optional<Reach>, 3> axes;
  for (const IndexGuard& guard : info.guards) {
    const std::optional<Reach> reach = ReachOf(guard, launch);
    std::optional<Reach>& axis = axes[guard.axis];
    if (!reach) return std::nullopt;
    if (!axis || reach->limit < axis->limit) axis = reach;
  }
  const auto* first =
      std::ranges::find_if(axes, [](auto& axis) { return axis && axis->IsShort(); });
  if (first == axes.end()) return std::nullopt;

  ShortGrid grid;
  std::vector<std::string> details;
  bool is_rounded_down = true;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Reach axis = axes[i].value_or(Reach{.threads = 1, .limit = 1, .extent = 1});
    grid.threads = SaturatedMultiplyAdd(grid.threads, std::min(axis.threads, axis.extent));
    grid.elements = SaturatedMultiplyAdd(grid.elements, axis.extent);
    if (!axis.IsShort()) continue;
    is_rounded_down &= axis.IsRoundedDown();
    details.push_back(
        absl::StrFormat("Along %c, %s has %s, but it tests its index against %d. No thread has the "
                        "indices from %d on.",
                        "xyz"[i], DescribeLaunch(launch.launch), Counted(axis.threads, "thread"),
                        axis.limit, axis.threads));
  }
  const auto covers = [](uint64_t blocks, const std::optional<Reach>& axis) {
    return axis && blocks == (axis->limit + axis->block - 1) / axis->block;
  };
  const bool is_swapped =
      covers(launch.launch.grid.y, axes[0]) && covers(launch.launch.grid.x, axes[1]);
  grid.looks_miscounted = is_swapped || is_rounded_down;
  if (!grid.looks_miscounted &&
      SaturatedMultiplyAdd(grid.threads, info.most_elements_of_thread) >= grid.elements) {
    return std::nullopt;
  }
  grid.finding = {.check = Check::kShortGrid,
                  .severity = Severity::kWarning,
                  .message = "a grid is too small for its kernel's data",
                  .details = std::move(details),
                  .hint =
                      "launch (n + threads - 1) / threads blocks, or let each thread loop on "
                      "in steps of gridDim.x * blockDim.x.",
                  .traces = {{Role::kHere, launch.launch.stack}}};
  if (is_swapped) {
    grid.finding.hint =
        "the grid's x and y are swapped. Give x the blocks for the limit that the kernel tests its "
        "x against, usually the columns, and y the others.";
  } else if (is_rounded_down) {
    grid.finding.hint =
        "the number of blocks was rounded down. Round it up: (n + threads - 1) / threads.";
  }
  return grid;
}

}  // namespace cudacheck
