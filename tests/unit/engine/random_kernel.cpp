#include "tests/unit/engine/random_kernel.h"

#include <random>

namespace cudacheck::engine::random_kernel {
namespace {

class Generator {
 public:
  Generator(uint32_t seed, Mix mix) : random_(seed), mix_(mix) {}

  std::vector<Step> Steps() {
    for (Access& habit : habits_) {
      habit.size = OneOf({4, 4, 4, 4, 1, 2, 8, 16});
      habit.stride = OneOf({1, 1, 1, 3});
      habit.start = OneOf({0, 0, 5});
      if (mix_ == Mix::kStructs) habit.stride = OneOf({2, 4, 4, 7, 8, 13});
      if (mix_ == Mix::kOwnRows) habit.stride = OneOf({4, 7, 13});
      if (mix_ == Mix::kRows) habit.row_gap = OneOf({0, 3, 9});
    }
    hand_overs_ = mix_ < Mix::kHandOvers ? 0 : OneOf({1, 1, 2, 3});
    // The engine lets a release stay in force, so a second hand-over could mend a faulty one.
    may_be_faulty_ = hand_overs_ == 1 || mix_ == Mix::kAnyHandOvers;
    focus_ = Below(kArrays.size());
    const bool loops = TurnsOf(mix_) > 1;
    for (uint32_t left = loops ? 2 + Below(3) : 4 + Below(8); left != 0; --left) {
      steps_.emplace_back(mix_ == Mix::kStructs   ? AFieldAccess()
                          : mix_ == Mix::kRows    ? ARowAccess()
                          : mix_ == Mix::kOwnRows ? AnOwnRowAccess()
                                                  : AnAccess());
      if (Below(8) == 0) steps_.emplace_back(Delay{{false, Below(kAll), 1}});
      if (Below(loops ? 5 : 2) == 0) AddOrder();
    }
    return steps_;
  }

 private:
  // Not a distribution, whose numbers would differ between standard libraries.
  uint32_t Below(uint32_t limit) { return random_() % limit; }
  uint32_t OneOf(std::initializer_list<uint32_t> choices) {
    return choices.begin()[Below(choices.size())];
  }

  Access AnAccess() {
    const uint32_t array = Below(2) == 0 ? focus_ : Below(kArrays.size());
    Access access = habits_[array];
    access.array = array;
    access.writes = Below(2) == 0;
    access.by_block = IsShared(array) || Below(10) == 0;
    access.flip = OneOf({0, 0, 0, 0, 1, 4, 16, 32});
    access.shift = OneOf({0, 0, 0, 0, 0, 0, 0, 1, 4, 5, 9});
    access.start += OneOf({0, 0, 0, 0, 0, 0, 0, 1});
    if (Below(12) == 0) access.size = OneOf({1, 2, 4, 8, 16});
    if (Below(3) == 0) access.threads = {Below(2) == 0, Below(kThreads), OneOf({1, 2, 20, 64})};
    if (mix_ >= Mix::kHandOvers && Below(4) != 0) {  // one warp, and a place that all agree on
      if (Below(3) == 0) owner_ = Below(kAll / kWarp);
      access.threads = {false, owner_ * kWarp + OneOf({0, 0, 7}), 1};
      access.shift = 9;
    }
    if (access.size == 4 && mix_ != Mix::kHandOvers && Below(3) == 0)
      access.way = Way(1 + Below(3));
    access.varies = Below(4) != 0;
    access.value = access.varies ? Below(256) : Below(2);
    access.counts_turns = mix_ == Mix::kLoops && Below(2) == 0;
    return access;
  }

  // To an array of structs in global memory, mostly to the thread's own element.
  Access AFieldAccess() {
    const uint32_t array = Below(2);
    Access access = habits_[array];
    access.array = array;
    access.array_bytes = kStructArrayBytes;
    access.writes = Below(2) == 0;
    access.flip = Below(5) == 0 ? OneOf({1, 5, 31, 32}) : array * (focus_ % 2);
    access.start = Below(2) + access.stride * OneOf({0, 0, 0, 0, 0, 0, 1, 33});
    if (Below(12) == 0 && access.size > 1) {
      access.size /= 2;
      access.stride *= 2;
    }
    if (Below(3) == 0) access.threads = {Below(2) == 0, Below(kThreads), OneOf({1, 2, 20, 64})};
    if (access.size == 4 && Below(20) == 0) access.way = Way(1 + Below(3));
    access.varies = Below(2) != 0;
    access.value = access.varies ? Below(256) : Below(2);
    return access;
  }

  // To rows that fill no whole lines, as in a red-black sweep: mostly even threads write their own
  // elements, and read their neighbours'.
  Access ARowAccess() {
    const uint32_t array = Below(2);
    Access access = habits_[array];
    access.array = array;
    access.array_bytes = kStructArrayBytes;
    access.writes = Below(3) == 0;
    access.flip = Below(20) == 0 ? OneOf({1, 2, 31}) : array * (focus_ % 2) * 31;
    access.threads.bits = OneOf({1, 1, 1, 1, 1, 1, 1, 1, 3, 5, 0});
    if (Below(6) == 0) access.threads = {Below(2) == 0, Below(kThreads), OneOf({1, 2, 20}), 1};
    access.start += access.stride * (access.writes ? OneOf({2, 2, 2, 2, 2, 2, 2, 2, 2, 4})
                                                   : OneOf({1, 1, 1, 2, 2, 2, 3, 3, 3, 0}));
    if (Below(30) == 0) access.threads.wanted = access.threads.bits & 1;
    if (access.size == 4 && Below(20) == 0) access.way = Way(1 + Below(3));
    access.varies = Below(2) != 0;
    access.value = access.varies ? Below(256) : Below(2);
    return access;
  }

  // In a loop, to one of the thread's own few elements. Now and then it reaches the next thread's.
  Access AnOwnRowAccess() {
    Access access = AFieldAccess();
    access.fields = Below(8) == 0 ? access.stride + 1 : 3;
    access.counts_turns = Below(2) == 0;
    return access;
  }

  void AddOrder() {
    if (hand_overs_ != 0 && Below(4) != 0) return AddHandOver();
    const bool is_partial = mix_ != Mix::kBarriers && mix_ != Mix::kHandOvers && Below(2) == 0;
    if (Below(2) == 0) {
      steps_.emplace_back(is_partial ? Barrier{2} : Barrier{});
    } else {
      steps_.emplace_back(is_partial ? WarpSync{OneOf({2, 8, 16})} : WarpSync{});
    }
  }

  void AddHandOver() {
    --hand_overs_;
    HandOver hand_over{.from = owner_ * kWarp};
    owner_ = (owner_ + 1 + Below(kAll / kWarp - 1)) % (kAll / kWarp);
    hand_over.to = owner_ * kWarp;
    const auto side = [&](bool any) { return HandOver::Side(any ? Below(5) : 3 + Below(2)); };
    hand_over.release = side(may_be_faulty_);
    // For the engine a later barrier acquires too, and a warp synchronises as a whole.
    const bool is_any = mix_ == Mix::kAnyHandOvers;
    hand_over.acquire = side(is_any);
    if (!is_any || Below(2) == 0) steps_.emplace_back(WarpSync{});
    steps_.emplace_back(hand_over);
    if (!is_any || Below(2) == 0) steps_.emplace_back(WarpSync{});
  }

  std::mt19937 random_;
  const Mix mix_;
  std::array<Access, kArrays.size()> habits_;
  uint32_t focus_ = 0, owner_ = 0, hand_overs_ = 0;
  bool may_be_faulty_ = false;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> StepsOf(uint32_t seed, Mix mix) { return Generator(seed, mix).Steps(); }

}  // namespace cudacheck::engine::random_kernel
