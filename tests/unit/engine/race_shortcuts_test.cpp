// The race check's short cuts must leave its verdicts as they are. Each test takes one to its edge.
#include "absl/strings/str_cat.h"
#include "engine/run/element_shadow.h"
#include "engine/run/line_lists.h"
#include "gmock/gmock.h"
#include "tests/unit/engine/fixture.h"

namespace cudacheck::engine {
namespace {

class RaceShortcuts : public EngineTest {
 protected:
  // The body finds the number of its turn in z.
  static std::string Loop(int turns, const std::string& body, const std::string& label = "again") {
    return absl::StrCat("mov.u32 z, 0;", label, ":", body, "add.u32 z, z, 1; setp.lt.u32 p, z, ",
                        turns, "; @p bra ", label, ";");
  }

  const std::string own_store = "st.shared.u32 [st], t;";
  const std::string other_warps_load = "xor.b32 y, st, 128; ld.shared.u32 x, [y];";
};

TEST_F(RaceShortcuts, AStoreBehindABranchEndsAnIntervalOfLoads) {
  const std::string start = own_store + "bar.sync 0; ld.shared.u32 x, [s];";
  const std::string store = "setp.ne.u32 p, t, 40; @p bra over; st.shared.u32 [s], 7; over:";
  EXPECT_EQ(OnlyFault<DataRace>(start + store).other_access, AccessKind::kRead);
  EXPECT_TRUE(IsClean(start + "bar.sync 0;" + store));
}

TEST_F(RaceShortcuts, TheLoadsAtALoopsEndMeetTheStoresAtItsStart) {
  const std::string turn = own_store + "bar.sync 0;" + other_warps_load;
  EXPECT_TRUE(IsClean(Loop(1, turn)));
  EXPECT_EQ(LastRace(Loop(2, turn)).space, Space::kShared);
  EXPECT_TRUE(IsClean(Loop(2, turn + "bar.sync 0;")));
}

TEST_F(RaceShortcuts, AGenericAddressOrACalleeMayReachSharedMemory) {
  const std::string start = own_store + "bar.sync 0; ld.shared.u32 x, [s]; cvta.shared.u64 q, s;";
  const std::string call = R"({ .param .b64 place; .param .b32 old; st.param.b64 [place], q;
      call (old), count, (place); })";
  const std::string either = "setp.eq.u32 p, t, 40; selp.b64 q, q, at, p; st.u32 [q], 1;";
  for (const std::string& change : {call, either}) {
    EXPECT_EQ(LastRace(start + change).space, Space::kShared) << change;
    EXPECT_TRUE(IsClean(absl::StrCat(start, "bar.sync 0;", change))) << change;
  }
}

TEST_F(RaceShortcuts, ElementsKeepTheirAccessesWhenTheSizeChanges) {
  const std::string own_byte = "ld.shared.u8 x, [st+3];";
  EXPECT_TRUE(IsClean(own_store + own_byte));
  const auto race =
      OnlyFault<DataRace>(own_store + "setp.eq.u32 p, t, 40; @p ld.shared.u8 x, [s+7];");
  EXPECT_EQ(race.other_access, AccessKind::kWrite);
  EXPECT_EQ(race.other.thread.x, 1u);
}

TEST_F(RaceShortcuts, AThreadsOwnLoadDoesNotHideAnotherWarps) {
  const std::string start = own_store + "bar.sync 0; st.shared.u32 [beside], 0;";
  const std::string loads = Loop(3, "ld.shared.u32 x, [s+160]; bar.warp.sync -1;");
  const std::string store = "setp.eq.u32 p, t, 40; @p st.shared.u32 [st], 1;";
  EXPECT_LT(OnlyFault<DataRace>(start + loads + store).other.thread.x, 32u);
  EXPECT_TRUE(IsClean(start + loads + store, 1, 32));
}

// The store's site is high, so that the stamps have few bits and soon run out.
TEST_F(RaceShortcuts, ElementsOutlastTheirStamps) {
  std::string sites = "setp.lt.u32 p, t, 64; @p bra start;";
  for (int i = 0; i < 4100; ++i) sites += own_store;
  sites += "start:";
  const std::string turn = own_store + "bar.sync 0;" + other_warps_load + own_store;
  const std::string meetings = Loop(600, own_store + "bar.warp.sync -1;");
  const std::string barriers = Loop(600, "xor.b32 st, st, 128;" + own_store + "bar.sync 0;");
  for (const std::string& many : {meetings, barriers}) {
    EXPECT_TRUE(IsClean(sites + many));
    EXPECT_EQ(LastRace(absl::StrCat(sites, many, turn)).space, Space::kShared);
  }
  EXPECT_EQ(LastRace(sites + meetings + other_warps_load).space, Space::kShared);
}

// With 64 threads in each block, thread 360 is thread 40 of the last of six.
TEST_F(RaceShortcuts, ALateBlockThatLeavesItsTraceMeetsTheStepsThatItFollowed) {
  const auto load_of_360 = [&](const std::string& place) {
    return own_store + "mov.u32 y, s; setp.eq.u32 p, t, 360; selp.u32 y, " + place +
           ", st, p; ld.shared.u32 x, [y]; st.global.u32 [bt], x;";
  };
  EXPECT_TRUE(IsClean(load_of_360("st"), 6));
  EXPECT_EQ(rig.Read(unwritten, 384)[383], 383u);
  const auto race = OnlyFault<DataRace>(load_of_360("y"), 6);
  EXPECT_EQ(race.site.block.x, 5u);
  EXPECT_EQ(race.other.block.x, 5u);
  EXPECT_EQ(race.other.thread.x, 0u);
  EXPECT_EQ(rig.Read(unwritten, 384)[360], 320u);
}

TEST_F(RaceShortcuts, ATraceHoldsOnlyWithTheSameLanesAndMeetings) {
  const std::string neighbours = "xor.b32 y, st, 4; ld.shared.u32 x, [y];";
  const auto meeting_below = [&](int threads) {
    return absl::StrCat(own_store, "setp.lt.u32 p, t, ", threads, "; @p bar.warp.sync -1;",
                        neighbours);
  };
  EXPECT_TRUE(IsClean(meeting_below(384), 6));
  EXPECT_EQ(OnlyFault<DataRace>(meeting_below(352), 6).site.block.x, 5u);
  const std::string first = "mov.u32 y, %tid.x; setp.eq.u32 p, y, 0;";
  const std::string store = "@p st.shared.u32 [s], t;";
  EXPECT_TRUE(IsClean(first + store, 6));
  EXPECT_FALSE(IsClean(first + "setp.eq.or.u32 p, t, 321, p;" + store, 6));
}

TEST_F(RaceShortcuts, ALateTurnOfALoopMayLeaveItsTrace) {
  const auto turns = [&](int count) {
    return Loop(count, own_store +
                           "setp.eq.u32 p, z, 5; selp.u32 y, 128, 0, p; xor.b32 y, y, st;"
                           "ld.shared.u32 x, [y]; bar.sync 0;");
  };
  EXPECT_TRUE(IsClean(turns(5)));
  EXPECT_EQ(LastRace(turns(6)).space, Space::kShared);
}

TEST_F(RaceShortcuts, NoTraceExcusesStoresThatAgreedInEarlierBlocks) {
  EXPECT_FALSE(IsClean("setp.eq.u32 p, t, 360; selp.u32 x, 2, 1, p; st.shared.u32 [s], x;", 6));
  const auto twice = [](int first) {
    return absl::StrCat("st.shared.u32 [st], ", first, "; st.shared.u32 [st], 1;",
                        "setp.eq.u32 p, t, 360; @p st.shared.u32 [s], 1;");
  };
  EXPECT_TRUE(IsClean(twice(1), 6));
  EXPECT_FALSE(IsClean(twice(2), 6));
}

TEST(ElementCellFormat, SaysWhenItsStampsBeginAnew) {
  ElementCellFormat format;
  format.Reserve(/*sites=*/5000);
  format.NextInterval();
  int restarts = 0;
  for (int interval = 0; interval < 1000; ++interval) {
    ASSERT_TRUE(format.HasRoomFor(2));
    const ElementCell cell = format.Pack(/*age=*/2, /*site=*/4999, /*thread=*/1023);
    EXPECT_EQ(format.AgeOf(cell), 2u);
    EXPECT_EQ(format.SiteOf(cell), 4999u);
    if (format.NextInterval()) {
      EXPECT_LT(cell, format.Stamp(0));
    } else {
      ++restarts;
    }
  }
  EXPECT_GT(restarts, 0);
}

TEST_F(RaceShortcuts, ALoopsLateTurnIsNoRepeatIfAnyLaneMoves) {
  const auto sum = [](const std::string& last_place) {
    return Loop(9, "setp.eq.u32 p, z, 8; setp.eq.and.u32 p, t, 20, p; selp.b64 q, " + last_place +
                       ", at, p; ld.global.u32 x, [q]; add.u32 x, x, t; st.global.u32 [q], x;");
  };
  EXPECT_TRUE(IsClean(sum("at")));
  EXPECT_EQ(rig.Read(zeros, 64)[63], 9u * 63);
  EXPECT_EQ(LastRace(sum("a")).address, zeros);
}

TEST_F(RaceShortcuts, ALaneThatJoinsALoopLateIsNoRepeat) {
  const auto turns = [](int count) {
    return "and.b32 y, t, 15; mad.wide.u32 q, y, 4, a;" +
           Loop(count, "add.u32 y, z, 10; setp.lt.u32 p, t, y; @p st.global.u32 [q], t;");
  };
  EXPECT_TRUE(IsClean(turns(7)));
  EXPECT_EQ(OnlyFault<DataRace>(turns(8)).site.thread.x, 16u);
}

TEST_F(RaceShortcuts, FieldsOfStructsKeepTheirOwnersAtEverySize) {
  const std::string fields = R"(mad.wide.u32 q, t, 24, a; ld.global.v2.u32 {x, y}, [q];
    st.global.v2.u32 [q+8], {t, t}; st.global.u32 [q+16], t; st.global.u16 [q+20], t;
    st.global.u8 [q+22], t; st.global.u32 [q+8], 1; setp.eq.u32 p, t, 100;)";
  EXPECT_TRUE(IsClean(fields + "@p ld.global.u8 x, [a+95]; @p ld.global.u32 x, [a+72];", 2));
  for (int byte = 0; byte < 23; ++byte) {
    const auto race =
        LastRace(absl::StrCat(fields, "@p st.global.u8 [a+", 72 + byte, "], 200;"), 2);
    EXPECT_EQ(race.other.thread.x, 3u) << byte;
    EXPECT_EQ(race.other_access, byte < 8 ? AccessKind::kRead : AccessKind::kWrite) << byte;
  }
}

// Each of two blocks has the chunks of its own 64 structs, until thread 100 reaches into the first.
TEST_F(RaceShortcuts, AClaimGivesUpTheThreadAndTheKindOfItsAccesses) {
  const Address structs = rig.Zeros(128 * 16);
  const auto last_race = [&](const std::string& own, const std::string& foreign) {
    rig.faults.clear();
    rig.Run(KernelWith(
                absl::StrCat("mad.wide.u32 q, t, 64, a;", own, "setp.eq.u32 p, t, 100;", foreign)),
            "k", 2, 64, {structs, zeros});
    return rig.faults.empty() ? std::nullopt : std::optional(std::get<DataRace>(rig.faults.back()));
  };
  const std::string own = "ld.global.u32 x, [q]; st.global.u32 [q+4], 1;";
  const std::optional<DataRace> with_load = last_race(own, "@p st.global.u32 [a+320], 1;");
  ASSERT_TRUE(with_load);
  EXPECT_EQ(with_load->other_access, AccessKind::kRead);
  EXPECT_EQ(with_load->other.thread.x, 5u);
  EXPECT_TRUE(last_race(own, "@p st.global.u32 [a+324], 2;"));
  EXPECT_FALSE(last_race(own, "@p st.global.u32 [a+324], 1;"));
  EXPECT_FALSE(last_race(own, "@p st.global.u32 [a+328], 2;"));
  EXPECT_TRUE(last_race("st.global.u32 [q+4], 7;" + own, "@p st.global.u32 [a+324], 1;"));
}

// Each thread walks along a row of its own, up or down the matrix, for longer than a time slice.
TEST_F(RaceShortcuts, ALongClaimKeepsEveryRowsOwner) {
  constexpr int kRows = 128, kLength = 6000, kRowBytes = 4 * kLength + 12;
  const Address rows = rig.Zeros(kRows * kRowBytes / 4);
  for (const bool reversed : {false, true}) {
    const std::string walk = absl::StrCat(
        "xor.b32 y, t, ", reversed ? kRows - 1 : 0, "; mad.wide.u32 at, y, ", kRowBytes, ", a;",
        Loop(kLength, R"(mad.wide.u32 q, z, 4, at; ld.global.u32 x, [q];
                     mad.lo.u32 x, x, 3, z; mad.lo.u32 x, x, 3, z; mad.lo.u32 x, x, 3, z;
                     mad.lo.u32 x, x, 3, z; mad.lo.u32 x, x, 3, z; st.global.u32 [q], x;)"));
    const auto owner_met_by = [&](const std::string& last) -> std::optional<uint32_t> {
      rig.faults.clear();
      rig.Run(KernelWith(walk + last), "k", 2, kRows / 2, {rows, zeros});
      if (rig.faults.empty()) return std::nullopt;
      return std::get<DataRace>(rig.faults.front()).other.thread.x;
    };
    const auto load = [&](int thread, int owner, int column) {
      const int row = reversed ? kRows - 1 - owner : owner;
      return absl::StrCat("setp.eq.u32 p, t, ", thread, "; @p ld.global.u32 x, [a+",
                          row * kRowBytes + 4 * column, "];");
    };
    for (const int column : {0, 3333, kLength - 1}) {
      EXPECT_EQ(owner_met_by(load(100, 31, column)), 31u) << column;
      EXPECT_EQ(owner_met_by(load(63, 32, column)), 32u) << column;
    }
    EXPECT_EQ(owner_met_by(load(100, 31, kLength)), std::nullopt);
    EXPECT_EQ(owner_met_by(load(31, 31, 3333)), std::nullopt);
    // A whole warp, with the claim's stride, reads the rows of the other.
    EXPECT_TRUE(owner_met_by(
        absl::StrCat("xor.b32 y, y, 32; mad.wide.u32 at, y, ", kRowBytes, ", a;",
                     Loop(2, "mad.wide.u32 q, z, 4, at; ld.global.u32 x, [q+4000];", "swapped"))));
  }
}

TEST_F(RaceShortcuts, TheFirstWriteToAFieldMeetsTheReadsThatWereOnlyListed) {
  const std::string walk =
      "xor.b32 y, t, 5; mad.wide.u32 q, y, 16, a; ld.global.u32 x, [q]; st.global.u32 [q+4], x; "
      "setp.eq.u32 p, t, 100;";
  EXPECT_TRUE(IsClean(walk + "@p st.global.u32 [q], 1;", 2));
  const auto race = OnlyFault<DataRace>(walk + "@p st.global.u32 [a+32], 1;", 2);
  EXPECT_EQ(race.other_access, AccessKind::kRead);
  EXPECT_EQ(race.other.block.x, 0u);
  EXPECT_EQ(race.other.thread.x, 2u ^ 5u);
}

TEST_F(RaceShortcuts, AnAccessAfterABarrierIsNoRepeat) {
  const std::string turn = "st.global.u32 [at], z; setp.eq.u32 p, z, 6; @p bar.sync 0;";
  const std::string load = "setp.eq.u32 p, t, 40; @p ld.global.u32 x, [a];";
  EXPECT_TRUE(IsClean(Loop(7, turn) + load));
  EXPECT_EQ(OnlyFault<DataRace>(Loop(8, turn) + load).other_access, AccessKind::kWrite);
}

TEST_F(RaceShortcuts, ARepeatedStoreMayStopAgreeing) {
  const auto stores = [](const std::string& late_value) {
    return Loop(9,
                "setp.eq.u32 p, z, 8; selp.u32 x, " + late_value + ", 1, p; st.global.u32 [a], x;");
  };
  EXPECT_TRUE(IsClean(stores("1"), 2));
  EXPECT_FALSE(IsClean(stores("t"), 2));
}

TEST_F(RaceShortcuts, OnlyStoresOfOneConstantNeedNoShadow) {
  const std::string mark = "st.global.u32 [a], 1; setp.eq.u32 p, t, 100;";
  EXPECT_TRUE(IsClean(mark + "@p st.global.u32 [a], 1;", 2));
  for (const char* other :
       {"st.global.u32 [a], 2;", "st.global.u32 [a], t;", "st.global.u8 [a+1], 1;",
        "st.global.v2.u32 [a], {2, 1};", "red.global.add.u32 [a], 1;"}) {
    EXPECT_FALSE(IsClean(absl::StrCat(mark, "@p ", other), 2)) << other;
  }
  EXPECT_FALSE(IsClean("st.global.u32 [at], 1; ld.global.u32 x, [a];", 2));
}

TEST_F(RaceShortcuts, WholeLinesKeepTheirOwners) {
  const std::string update = "ld.global.u32 x, [at]; add.u32 x, x, 1; st.global.u32 [at], x;";
  EXPECT_TRUE(IsClean(update + update, 3));
  EXPECT_EQ(rig.Read(zeros, 192)[191], 2u);
  const auto race =
      OnlyFault<DataRace>(update + "setp.ge.u32 p, t, 160; @p ld.global.u32 x, [at+-64];", 3);
  EXPECT_EQ(race.other.thread.x, 16u);
  const std::string stores = "st.global.u32 [at], 1; st.global.u32 [at], 2;";
  EXPECT_FALSE(IsClean(stores + "setp.eq.u32 p, t, 100; @p st.global.u32 [a], 2;", 3));
}

TEST_F(RaceShortcuts, AListGivesUpTheThreadAndTheKindOfItsAccesses) {
  for (const int stride : {3, -3}) {
    const std::string pixel = absl::StrCat("mad.wide.s32 q, t, ", stride, R"(, a;
      ld.global.u8 x, [q+500]; ld.global.u8 y, [q+501]; st.global.u8 [q+501], 9;
      st.global.u8 [q+502], 9; setp.eq.u32 p, t, 100;)");
    const auto foreign = [&](int colour, int value) {
      return absl::StrCat(pixel, "@p st.global.u8 [a+", 500 + 37 * stride + colour, "], ", value,
                          ";");
    };
    EXPECT_TRUE(IsClean(foreign(2, 9), 2));
    const auto with_load = OnlyFault<DataRace>(foreign(0, 7), 2);
    EXPECT_EQ(with_load.other.thread.x, 37u);
    EXPECT_EQ(with_load.other_access, AccessKind::kRead);
    const auto with_store = OnlyFault<DataRace>(foreign(2, 7), 2);
    EXPECT_EQ(with_store.other.thread.x, 37u);
    EXPECT_EQ(with_store.other_access, AccessKind::kWrite);
    // Only the odd threads change what they have stored.
    const std::string again = pixel + "and.b32 x, t, 1; add.u32 x, x, 9; st.global.u8 [q+502], x;";
    const auto agrees = [&](int owner) {
      return IsClean(absl::StrCat(again, "@p st.global.u8 [a+", 502 + owner * stride, "], ",
                                  9 + owner % 2, ";"),
                     2);
    };
    EXPECT_TRUE(agrees(36));
    EXPECT_FALSE(agrees(37));
  }
}

TEST_F(RaceShortcuts, EveryKindOfAccessMeetsThoseOfAList) {
  const std::string listed = "mad.wide.u32 q, t, 8, a; ld.global.u32 x, [q];";
  for (const char* later :
       {"st.global.u32 [at], 1;", "st.global.u32 [at+4], 1;", "st.global.u32 [q+8], 1;",
        "st.global.u32 [a+8], 1;", "st.volatile.global.u32 [at], 1;",
        "xor.b32 y, t, 5; mad.wide.u32 q, y, 8, a; st.global.u32 [q], 1;"}) {
    EXPECT_EQ(OnlyFault<DataRace>(listed + later, 1, 32).other_access, AccessKind::kRead) << later;
    EXPECT_TRUE(IsClean(absl::StrCat(listed, "bar.sync 0;", later), 1, 32)) << later;
  }
}

TEST_F(RaceShortcuts, AFullListKeepsItsAccesses) {
  std::string loads = "mad.wide.u32 q, t, 8, a; ld.global.u32 x, [q];";
  for (uint32_t i = 0; i < LineList::kLongest; ++i) loads += "ld.global.u32 x, [q+4];";
  EXPECT_TRUE(IsClean(loads + "st.global.u32 [q], 1;"));
  EXPECT_EQ(OnlyFault<DataRace>(loads + "setp.eq.u32 p, t, 60; @p st.global.u32 [a+24], 1;")
                .other.thread.x,
            3u);
}

// Odd threads change between two elements, so no turn repeats the last for the whole warp.
TEST_F(RaceShortcuts, AThreadThatComesBackToAnElementIsStillSeen) {
  const std::string own = R"(xor.b32 y, t, 5; mad.wide.u32 q, y, 8, a; and.b32 y, t, z;
    and.b32 y, y, 1; mad.wide.u32 q, y, 4, q;)";
  const std::string last = "setp.eq.u32 p, t, 63;";
  const auto agreeing_until = [&](int turn) {
    return Loop(9, absl::StrCat(own, "setp.lt.u32 p, z, ", turn,
                                "; selp.u32 x, 1, 2, p; st.global.u32 [q], x;")) +
           last + "@p st.global.u32 [a+40], 2;";
  };
  EXPECT_TRUE(IsClean(agreeing_until(0)));
  EXPECT_EQ(OnlyFault<DataRace>(agreeing_until(8)).other.thread.x, 0u);

  const std::string turn = own + "st.global.u32 [q], z; setp.eq.u32 p, z, 7; @p bar.sync 0;";
  const std::string load = last + "@p ld.global.u32 x, [a+40];";
  EXPECT_TRUE(IsClean(Loop(8, turn) + load));
  EXPECT_EQ(rig.Read(zeros, 11)[10], 7u);
  EXPECT_EQ(OnlyFault<DataRace>(Loop(9, turn) + load).other_access, AccessKind::kWrite);
}

// Each thread copies its right neighbour's element, through the first pointers of two tables.
class PointerTables : public RaceShortcuts {
 protected:
  bool IsCleanWith(Address from, Address to, const std::string& first = "") {
    rig.faults.clear();
    const std::string copy = R"(.reg .b64 in, out; ld.global.u64 in, [a]; ld.global.u64 out, [b];
      mad.wide.u32 in, t, 4, in; ld.u32 x, [in+4]; mad.wide.u32 out, t, 4, out; st.u32 [out], x;)";
    return rig.Run(KernelWith(first + copy), "k", 3, 64, {from, to}) == Outcome::kDone &&
           rig.faults.empty();
  }
  Address TableOf(const std::vector<Address>& pointers) {
    return rig.Allocate(pointers.size(), pointers);
  }
};

TEST_F(PointerTables, AnObjectInBothTablesHasRaces) {
  EXPECT_TRUE(IsCleanWith(TableOf({zeros, 7}), TableOf({unwritten})));
  EXPECT_FALSE(IsCleanWith(TableOf({zeros, 7}), TableOf({zeros})));
  EXPECT_EQ(std::get<DataRace>(rig.faults.at(0)).object_base, zeros);
}

TEST_F(PointerTables, EachFieldOfAStructHasItsOwnUses) {
  const auto copy = [&](const std::vector<Address>& fields) {
    rig.faults.clear();
    rig.Run(
        KernelWith(R"(.reg .b64 in, out; ld.global.v2.u64 {q, in}, [a]; ld.global.u64 out, [a+16];
      mad.wide.u32 in, t, 4, in; ld.u32 x, [in+4]; mad.wide.u32 out, t, 4, out; st.u32 [out], x;)"),
        "k", 3, 64, {TableOf(fields), 0});
    return rig.faults.size();
  };
  EXPECT_EQ(copy({unwritten, zeros, unwritten}), 0u);
  EXPECT_NE(copy({unwritten, zeros, zeros}), 0u);
}

TEST_F(PointerTables, ATableThatTheKernelChangesSaysNothing) {
  EXPECT_FALSE(IsCleanWith(TableOf({zeros}), TableOf({unwritten}),
                           "ld.global.u64 q, [a]; st.global.u64 [b], q;"));
  EXPECT_EQ(std::get<DataRace>(rig.faults.at(0)).object_base, zeros);
}

TEST_F(PointerTables, APointerMayBeShiftedFromOneObjectIntoAnother) {
  rig.Run(KernelWith(absl::StrCat("ld.global.u64 q, [a]; st.u32 [q+", int64_t(zeros - unwritten),
                                  "], t;")),
          "k", 1, 64, {TableOf({unwritten}), 0});
  ASSERT_EQ(rig.faults.size(), 1u);
  EXPECT_EQ(std::get<DataRace>(rig.faults[0]).object_base, zeros);
}

TEST_F(RaceShortcuts, AStoreRacesWithBytesThatManyBlocksHaveRead) {
  const auto read_and_store = [](int offset) {
    return absl::StrCat("ld.global.u32 x, [a]; setp.eq.u32 p, t, 9; @p st.global.u32 [a+", offset,
                        "], 1;");
  };
  EXPECT_TRUE(IsClean(read_and_store(4), 10, 1));
  EXPECT_EQ(OnlyFault<DataRace>(read_and_store(0), 10, 1).other_access, AccessKind::kRead);
  // What the last launch has covered says nothing about the next.
  EXPECT_FALSE(
      IsClean("setp.eq.u32 p, t, 0; @p st.global.u32 [a], 1; ld.global.u32 x, [a];", 2, 1));
}

// The store comes after the first blocks' loads, by their fences, and races only with the last's.
TEST_F(RaceShortcuts, EveryBlocksLoadCountsOnceFencesOrderBlocks) {
  const auto signalled_by = [](int blocks) {
    return absl::StrCat(
        "setp.eq.u32 p, t, 5; @p bra last; ld.global.u32 x, [a]; setp.ge.u32 p, t, ", blocks,
        "; @p ret; membar.gl; red.global.add.u32 [a+4], 1; ret;"
        "last: ld.acquire.gpu.global.u32 x, [a+4]; st.global.u32 [a], x;");
  };
  EXPECT_TRUE(IsClean(signalled_by(5), 6, 1));
  EXPECT_EQ(OnlyFault<DataRace>(signalled_by(4), 6, 1).other.block.x, 4u);
}

}  // namespace
}  // namespace cudacheck::engine
