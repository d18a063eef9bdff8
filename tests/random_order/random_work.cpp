#include "random_work.h"

#include <algorithm>

namespace random_order {
namespace {

size_t Extent(const Access& access) { return (access.rows - 1) * access.pitch + access.width; }

Access RandomShape(Dice& dice) {
  Access access;
  const int shape = dice.Below(100);
  if (shape < 30) {
    access.width = kPage;
    access.offset = dice.Below(kBufferBytes / kPage) * kPage;
  } else if (shape < 60) {  // one of several chunks, whose seams may lie inside words
    access.width = dice.Among<size_t>({101, 250, 256, 1023});
    access.offset = dice.Below(6) * access.width;
  } else if (shape < 63) {
    access.width = dice.Among<size_t>({1, 4, 8, 12});
    access.offset = dice.Below(8) * access.width;
  } else if (shape < 82) {  // the even or the odd elements
    access.width = dice.Among<size_t>({1, 4, 4, 8});
    access.pitch = 2 * access.width;
    access.rows = dice.Among<size_t>({16, 100, 256});
    access.offset = dice.Below(2) * access.width;
  } else {  // a tile of a matrix
    access.width = dice.Among<size_t>({30, 64});
    access.pitch = dice.Among<size_t>({256, 256, 320});
    access.rows = dice.Between(2, 12);
    access.offset = dice.Below(4) * access.width;
    access.offset += dice.Below(12) * access.pitch;
  }
  if (access.rows == 1) access.pitch = access.width;
  return access;
}

// The same bytes, the next ones, or those that share just one byte of each row.
Access Near(Dice& dice, Access access) {
  const size_t shift = dice.Among<size_t>({0, 0, access.width, access.width, access.width - 1});
  if (access.offset >= shift && dice.Percent(50)) {
    access.offset -= shift;
  } else if (access.offset + shift + Extent(access) <= kBufferBytes) {
    access.offset += shift;
  }
  return access;
}

Access RandomAccess(Dice& dice, const std::vector<int>& buffers,
                    const std::vector<Access>& recent) {
  if (!recent.empty() && dice.Percent(55)) {
    const Access model = dice.Among(recent);
    if (std::count(buffers.begin(), buffers.end(), model.buffer) != 0) return Near(dice, model);
  }
  Access access = RandomShape(dice);
  access.buffer = dice.Among(buffers);
  return access;
}

Mode RandomKernelMode(Dice& dice, const Access& access) {
  const bool is_in_words = (access.offset | access.width | access.pitch) % 4 == 0;
  if (is_in_words && dice.Percent(30)) return Mode::kAtomic;
  return dice.Percent(50) ? Mode::kRead : Mode::kWrite;
}

}  // namespace

Step RandomWork(Dice& dice, const std::vector<int>& buffers, const std::vector<Access>& recent) {
  Step step;
  step.kind = dice.Among<Kind>(
      {Kind::kKernel, Kind::kKernel, Kind::kKernel, Kind::kCopy, Kind::kCopy, Kind::kSet});
  Access first = RandomAccess(dice, buffers, recent);
  first.mode = Mode::kWrite;
  // A second operand lies in another buffer, so that no work races with itself.
  std::vector<int> others = buffers;
  others.erase(std::find(others.begin(), others.end(), first.buffer));
  step.accesses = {first};
  if (step.kind == Kind::kCopy) {
    Access second = first;
    second.buffer = dice.Among(others);
    if (dice.Percent(30)) second.pitch = second.width;
    step.accesses.insert(step.accesses.begin() + dice.Below(2), Near(dice, second));
    step.accesses[1].mode = Mode::kRead;
  } else if (step.kind == Kind::kKernel) {
    step.blocks = dice.Among<int>({1, 1, 2, 3, 32});
    if (dice.Percent(40)) step.accesses.push_back(RandomAccess(dice, others, recent));
    for (Access& access : step.accesses) access.mode = RandomKernelMode(dice, access);
  }
  return step;
}

}  // namespace random_order
