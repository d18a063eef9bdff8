// The race check beside a naive detector, on seeded random kernels.
#include <cstdlib>
#include <iostream>

#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "tests/unit/engine/random_kernel.h"
#include "tests/unit/engine/rig.h"

namespace cudacheck::engine::random_kernel {
namespace {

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
    const std::vector<Step> steps = StepsOf(seed, mix);
    const std::set<std::string> expected = RacyArraysOf(steps, TurnsOf(mix));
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
}  // namespace cudacheck::engine::random_kernel
