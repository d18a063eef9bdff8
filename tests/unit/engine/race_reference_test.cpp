// The race check beside a naive detector, on seeded random kernels. The reference follows PTX's
// memory model to the letter: each thread has a full vector clock, and every access is kept.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <random>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/overloaded.h"
#include "gmock/gmock.h"
#include "tests/unit/engine/rig.h"

namespace cudacheck::engine {
namespace {

constexpr uint32_t kBlocks = 3, kThreads = 96, kAll = kBlocks * kThreads, kWarp = 32;
constexpr uint32_t kArrayBytes = 8192, kStructArrayBytes = 1 << 16;
constexpr std::array kArrays{"g0", "g1", "s0", "s1"};

bool IsShared(uint32_t array) { return array >= 2; }

// A random kernel is a list of steps, which all threads go through, once or in a loop.

// Threads whose number in the grid, or in the block, lies in a range and has the wanted low bits.
struct Threads {
  bool Has(uint32_t thread) const {
    return (in_block ? thread % kThreads : thread) - first < count && (thread & bits) == wanted;
  }

  bool in_block = false;
  uint32_t first = 0, count = kAll, bits = 0, wanted = 0;
};

enum class Way { kWeak, kVolatile, kAtomicInBlock, kAtomic };

struct Access {
  uint32_t OffsetOf(uint32_t thread) const {
    const uint32_t index = ((by_block ? thread % kThreads : thread) ^ flip) >> shift;
    const uint32_t field = thread * turn / 2 % fields;
    return (index * stride + index / 16 * row_gap + start + field) * size % array_bytes;
  }
  bool is_atomic() const { return way >= Way::kAtomicInBlock; }
  // All bytes of an element have this value.
  uint8_t ValueOf(uint32_t thread) const { return value + (varies ? thread : 0); }

  Threads threads;
  uint32_t array = 0, array_bytes = kArrayBytes, size = 4;
  Way way = Way::kWeak;
  bool writes = false, by_block = false, varies = true;
  bool counts_turns = false;  // the value goes up with each turn of the kernel's loop
  uint32_t flip = 0, shift = 0, stride = 1, start = 0, value = 0;
  uint32_t row_gap = 0;           // elements after every 16 threads
  uint32_t fields = 1, turn = 0;  // from turn to turn, each thread picks one of so many elements
};

// Of the first `warps` of each block.
struct Barrier {
  uint32_t warps = kThreads / kWarp;
};

// Of each aligned group of this many lanes.
struct WarpSync {
  uint32_t lanes = kWarp;
};

// One thread sets a flag, and another waits for it.
struct HandOver {
  enum Side { kRelaxed, kBlockFence, kBlockOrder, kFence, kOrder };

  bool Orders() const {
    const Side least = from / kThreads == to / kThreads ? kBlockFence : kFence;
    return release >= least && acquire >= least;
  }

  uint32_t from = 0, to = 0;
  Side release = kFence, acquire = kFence;
};

// Some threads run a loop for longer than a time slice, so that others overtake them.
struct Delay {
  Threads threads;
};

using Step = std::variant<Access, Barrier, WarpSync, HandOver, Delay>;

enum class Mix {
  kBarriers,
  kPartialBarriers,
  kStructs,
  kRows,
  kOwnRows,
  kLoops,
  kHandOvers,
  kAnyHandOvers
};

// An access counts as a repeat from its third or fourth time on.
uint32_t TurnsOf(Mix mix) { return mix == Mix::kOwnRows ? 12 : mix == Mix::kLoops ? 5 : 1; }

std::vector<Step> Unrolled(std::vector<Step> steps, uint32_t turns) {
  std::vector<Step> all;
  for (uint32_t turn = 0; turn < turns; ++turn) {
    for (Step& step : steps) {
      all.push_back(step);
      if (auto* access = std::get_if<Access>(&step)) {
        access->value += access->counts_turns;
        ++access->turn;
      }
    }
  }
  return all;
}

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

// The kernel's text. In it, t is the thread's number in the grid and u that in the block.

std::string Guard(const Threads& threads) {
  return absl::StrFormat(
      "sub.u32 x, %s, %d; setp.lt.u32 p, x, %d; and.b32 x, t, %d; setp.eq.and.u32 p, x, %d, p;",
      threads.in_block ? "u" : "t", threads.first, threads.count, threads.bits, threads.wanted);
}

std::string TextOf(const Access& access) {
  std::string text = absl::StrFormat(
      "%s xor.b32 x, %s, %d; shr.u32 x, x, %d; shr.u32 v, x, 4; mad.lo.u32 x, x, %d, %d;"
      "mad.lo.u32 x, v, %d, x; mul.lo.u32 v, t, turn; shr.u32 v, v, 1; rem.u32 v, v, %d;"
      "add.u32 x, x, v; mul.lo.u32 x, x, %d;"
      "and.b32 x, x, %d; cvt.u64.u32 q, x; add.u64 q, q, %s;"
      "add.u32 v, %s, %d; add.u32 v, v, %s; and.b32 v, v, 255; mul.lo.u32 v, v, 0x01010101; @p ",
      Guard(access.threads), access.by_block ? "u" : "t", access.flip, access.shift, access.stride,
      access.start, access.row_gap, access.fields, access.size, access.array_bytes - 1,
      kArrays[access.array], access.varies ? "t" : "0", access.value,
      access.counts_turns ? "turn" : "0");
  const char* space = IsShared(access.array) ? ".shared" : ".global";
  const char* scope = access.way == Way::kAtomicInBlock ? ".relaxed.cta" : ".relaxed.gpu";
  if (access.is_atomic() && access.writes)
    return absl::StrCat(text, "red", scope, space, ".xor.b32 [q], v;");
  const std::string modifiers =
      absl::StrCat(access.is_atomic() ? scope : "", access.way == Way::kVolatile ? ".volatile" : "",
                   space, access.size > 4 ? absl::StrCat(".v", access.size / 4) : "", ".b",
                   8 * std::min(access.size, 4u));
  const std::vector<std::string> words((access.size + 3) / 4, access.writes ? "v" : "unused");
  const std::string data =
      words.size() == 1 ? words[0] : absl::StrCat("{", absl::StrJoin(words, ", "), "}");
  return access.writes ? absl::StrCat(text, "st", modifiers, " [q], ", data, ";")
                       : absl::StrCat(text, "ld", modifiers, " ", data, ", [q];");
}

std::string TextOf(const HandOver& hand_over, size_t flag) {
  constexpr std::array kFences{"", "fence.acq_rel.cta;", "", "membar.gl;", ""};
  constexpr std::array kStores{"volatile", "volatile", "release.cta", "relaxed.gpu", "release.gpu"};
  constexpr std::array kLoads{"volatile", "volatile", "acquire.cta", "relaxed.gpu", "acquire.gpu"};
  return absl::StrFormat(
      "setp.ne.u32 p, t, %2$d; @p bra set%1$d; %3$s st.%4$s.global.u32 [flags+%1$d], 1; set%1$d:"
      "setp.ne.u32 p, t, %5$d; @p bra seen%1$d; wait%1$d: ld.%6$s.global.u32 x, [flags+%1$d];"
      "setp.eq.u32 p, x, 0; @p bra wait%1$d; %7$s seen%1$d:",
      4 * flag, hand_over.from, kFences[hand_over.release], kStores[hand_over.release],
      hand_over.to, kLoads[hand_over.acquire], kFences[hand_over.acquire]);
}

std::string TextOf(const std::vector<Step>& steps, uint32_t turns) {
  std::string text = absl::StrFormat(R"(.version 8.0 .target sm_80 .address_size 64
    .visible .entry k(.param .u64 first, .param .u64 second, .param .u64 third) {
    .reg .b64 g0, g1, s0, s1, flags, q; .reg .b32 t, u, x, v, turn, unused; .reg .pred p;
    .shared .align 16 .b8 shared0[%1$d]; .shared .align 16 .b8 shared1[%1$d];
    ld.param.u64 g0, [first]; ld.param.u64 g1, [second]; ld.param.u64 flags, [third];
    mov.u64 s0, shared0; mov.u64 s1, shared1;
    mov.u32 u, %%tid.x; mov.u32 x, %%ctaid.x; mad.lo.u32 t, x, %2$d, u; mov.u32 turn, 0; again:)",
                                     kArrayBytes, kThreads);
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto text_of = Overloaded{
        [](const Access& access) { return TextOf(access); },
        [&](const HandOver& hand_over) { return TextOf(hand_over, i); },
        [](const Barrier& barrier) -> std::string {
          if (barrier.warps * kWarp == kThreads) return "bar.sync 0;";
          return absl::StrFormat("setp.lt.u32 p, u, %1$d; @p bar.sync 1, %1$d;",
                                 barrier.warps * kWarp);
        },
        [](const WarpSync& sync) {
          return absl::StrFormat("and.b32 x, u, %d; shl.b32 x, %d, x; bar.warp.sync x;",
                                 kWarp - sync.lanes, (uint64_t{1} << sync.lanes) - 1);
        },
        [&](const Delay& delay) {
          return absl::StrFormat(
              "%1$s selp.u32 x, 30000, 1, p; delay%2$d: sub.u32 x, x, 1; setp.ne.u32 p, x, 0;"
              "@p bra delay%2$d;",
              Guard(delay.threads), i);
        }};
    absl::StrAppend(&text, "\n", std::visit(text_of, steps[i]));
  }
  if (turns > 1)
    absl::StrAppend(&text, "add.u32 turn, turn, 1; setp.lt.u32 p, turn, ", turns,
                    "; @p bra again;");
  return text + "\nret; }";
}

class Reference {
 public:
  explicit Reference(const std::vector<Step>& steps) {
    for (uint32_t thread = 0; thread < kAll; ++thread) clocks_[thread][thread] = 1;
    const auto run = Overloaded{[&](const Access& access) { Record(access); },
                                [&](const Barrier& barrier) {
                                  for (uint32_t first = 0; first < kAll; first += kThreads)
                                    Meet(first, barrier.warps * kWarp);
                                },
                                [&](const WarpSync& sync) {
                                  for (uint32_t first = 0; first < kAll; first += sync.lanes)
                                    Meet(first, sync.lanes);
                                },
                                [&](const HandOver& hand_over) {
                                  if (hand_over.Orders())
                                    Join(clocks_[hand_over.to], clocks_[hand_over.from]);
                                  ++clocks_[hand_over.from][hand_over.from];
                                  // A flag that has too narrow a scope is a race itself.
                                  if (hand_over.from / kThreads != hand_over.to / kThreads &&
                                      (hand_over.release == HandOver::kBlockOrder ||
                                       hand_over.acquire == HandOver::kBlockOrder)) {
                                    racy_.insert("flags");
                                  }
                                },
                                [](const Delay&) {}};
    for (const Step& step : steps) std::visit(run, step);
    for (const auto& [place, events] : bytes_) {
      const char* array = kArrays[std::get<0>(place)];
      if (!racy_.contains(array) && HasRace(events)) racy_.insert(array);
    }
  }

  const std::set<std::string>& racy_arrays() const { return racy_; }

 private:
  using Clock = std::array<uint8_t, kAll>;
  struct Event {
    bool stores() const { return access->writes && !access->is_atomic(); }
    uint8_t value() const { return access->ValueOf(thread); }

    const Access* access;
    uint32_t thread;
    Clock clock;
  };

  static void Join(Clock& to, const Clock& from) {
    std::ranges::transform(to, from, to.begin(), std::ranges::max);
  }

  void Meet(uint32_t first, uint32_t count) {
    Clock all{};
    for (uint32_t thread = first; thread < first + count; ++thread) Join(all, clocks_[thread]);
    for (uint32_t thread = first; thread < first + count; ++thread) {
      clocks_[thread] = all;
      ++clocks_[thread][thread];
    }
  }

  void Record(const Access& access) {
    for (uint32_t thread = 0; thread < kAll; ++thread) {
      if (!access.threads.Has(thread)) continue;
      const Event& event = events_.emplace_back(Event{&access, thread, clocks_[thread]});
      ++clocks_[thread][thread];
      const uint32_t block = IsShared(access.array) ? thread / kThreads : 0;
      for (uint32_t byte = 0; byte < access.size; ++byte)
        bytes_[{access.array, block, access.OffsetOf(thread) + byte}].push_back(&event);
    }
  }

  static bool HappensBefore(const Event* a, const Event* b) {
    return a->clock[a->thread] <= b->clock[a->thread];
  }
  static bool AreConcurrent(const Event* a, const Event* b) {
    return !HappensBefore(a, b) && !HappensBefore(b, a);
  }

  static bool Race(const Event* write, const Event* other, const std::vector<const Event*>& all) {
    if (!write->access->writes || !AreConcurrent(write, other)) return false;
    const auto agrees = [&](const Event* event) {
      return write->stores() && event->stores() && write->value() == event->value();
    };
    if (agrees(other)) return false;
    // Such a load may belong to an atomic on another byte of the word.
    if (other->access->is_atomic() && !other->access->writes && write->access->size < 4)
      return false;
    const auto& [weaker, stronger] = std::minmax(write->access->way, other->access->way);
    if (weaker == Way::kWeak) {
      return other->access->writes || std::ranges::none_of(all, [&](const Event* own) {
               return agrees(own) && AreConcurrent(own, write) && HappensBefore(own, other);
             });
    }
    if (stronger == Way::kVolatile) return write->thread / kWarp == other->thread / kWarp;
    return (weaker == Way::kAtomicInBlock || stronger == Way::kAtomicInBlock) &&
           write->thread / kThreads != other->thread / kThreads;
  }

  static bool HasRace(const std::vector<const Event*>& events) {
    return std::ranges::any_of(events, [&](const Event* a) {
      return a->access->writes &&
             std::ranges::any_of(events, [&](const Event* b) { return Race(a, b, events); });
    });
  }

  std::vector<Clock> clocks_{kAll};
  std::deque<Event> events_;
  // By array, block and offset.
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, std::vector<const Event*>> bytes_;
  std::set<std::string> racy_;
};

class Machine {
 public:
  explicit Machine(uint64_t workers)
      : rig_({.detect_uninitialized = false, .cpu_threads = workers}) {}

  std::set<std::string> RacyArrays(const std::string& text) {
    rig_.faults.clear();
    for (const Address buffer : buffers_) rig_.memory->Set(buffer, 0, kStructArrayBytes);
    EXPECT_EQ(rig_.Run(text, "k", kBlocks, kThreads, buffers_), Outcome::kDone) << text;
    std::set<std::string> racy;
    for (const KernelFault& fault : rig_.faults) {
      const auto& race = std::get<DataRace>(fault);
      racy.insert(race.object                       ? (race.object->name == "shared0" ? "s0" : "s1")
                  : race.object_base == buffers_[2] ? "flags"
                                                    : kArrays[race.object_base == buffers_[1]]);
    }
    return racy;
  }

 private:
  Rig rig_;
  const std::vector<Address> buffers_{rig_.Zeros(kStructArrayBytes / 4),
                                      rig_.Zeros(kStructArrayBytes / 4),
                                      rig_.Zeros(kStructArrayBytes / 4)};
};

// Fails at a race that the reference does not have, and gives the share of kernels in which the
// engine misses one. RACE_SEEDS asks for a longer run.
double ShareOfMisses(Mix mix) {
  const char* chosen = std::getenv("RACE_SEEDS");
  const uint32_t seeds = chosen != nullptr ? std::stoul(chosen) : 200 / kSeedDivisor;
  Machine alone(1);
#ifdef UNDER_THREAD_SANITIZER  // the kernel's race is the host's too
  Machine several(1);
#else
  Machine several(3);
#endif
  uint32_t clean_kernels = 0, racy_arrays = 0;
  std::vector<uint32_t> seeds_with_misses;
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    const std::vector<Step> steps = Generator(seed, mix).Steps();
    const std::set<std::string> expected = Reference(Unrolled(steps, TurnsOf(mix))).racy_arrays();
    const std::string text = TextOf(steps, TurnsOf(mix));
    bool missed = false;
    for (Machine* machine : {&alone, &several}) {
      const std::set<std::string> found = machine->RacyArrays(text);
      EXPECT_THAT(found, testing::IsSubsetOf(expected)) << "seed " << seed << "\n" << text;
      missed |= found != expected;
    }
    clean_kernels += expected.empty();
    racy_arrays += expected.size();
    if (missed) seeds_with_misses.push_back(seed);
  }
  std::cout << seeds << " kernels, " << clean_kernels << " without a race, misses at seeds {"
            << absl::StrJoin(seeds_with_misses, " ") << "}\n";
  EXPECT_GT(clean_kernels, seeds / 16);
  EXPECT_GT(racy_arrays, seeds / 4);
  return double(seeds_with_misses.size()) / seeds;
}

// A byte remembers only two accesses of a class, which now and then are the wrong two.
constexpr double kRarely = 0.001;

TEST(RaceReference, AgreesOnBarriers) { EXPECT_LT(ShareOfMisses(Mix::kBarriers), kRarely); }

TEST(RaceReference, AgreesOnBarriersOfSomeLanesOrWarps) {
  EXPECT_LT(ShareOfMisses(Mix::kPartialBarriers), kRarely);
}

TEST(RaceReference, AgreesOnArraysOfStructs) { EXPECT_LT(ShareOfMisses(Mix::kStructs), kRarely); }

TEST(RaceReference, AgreesOnRowsThatFillNoLines) { EXPECT_LT(ShareOfMisses(Mix::kRows), kRarely); }

TEST(RaceReference, AgreesOnLoopsInOwnRows) {
  EXPECT_LT(ShareOfMisses(Mix::kOwnRows), 2 * kRarely);
}

TEST(RaceReference, AgreesOnLoops) { EXPECT_LT(ShareOfMisses(Mix::kLoops), 2 * kRarely); }

TEST(RaceReference, AgreesOnHandOvers) { EXPECT_LT(ShareOfMisses(Mix::kHandOvers), kRarely); }

// Here the engine orders more than PTX does, as run/race_order.h says.
TEST(RaceReference, InventsNoRaceInAnyHandOver) {
  EXPECT_LT(ShareOfMisses(Mix::kAnyHandOvers), 0.1);
}

}  // namespace
}  // namespace cudacheck::engine
