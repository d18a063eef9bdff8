// The limits of the order of work. tests/random_order/ holds its rules to an oracle.
#include <malloc.h>

#include "absl/base/config.h"
#include "tests/unit/analyzer/fixture.h"

namespace cudacheck {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class OrderTest : public AnalyzerTest {
 protected:
  OrderTest() { sees_every_access = true; }

  cudaStream_t NewStream() {
    auto* stream = static_cast<cudaStream_t>(PointerTo(kHost + ++handles_));
    analyzer.order().CreateStream({stream}, /*is_blocking=*/true, Site().stack);
    return stream;
  }
  void RunIn(cudaStream_t stream, Operation operation) {
    operation.stream = stream;
    operation.synchronous = false;
    Run(std::move(operation));
  }
  void Set(cudaStream_t stream, Address first, uint64_t size, CallSite site = {}) {
    RunIn(stream, {.action = Fill{{first, {size}}}, .call = site});
  }
  void LaunchUsing(cudaStream_t stream, const std::vector<std::pair<UseKind, Range>>& uses) {
    Operation launch = Launching(buffer_);
    kernels.back().info.may_signal = false;
    WorkEffect& effect = launch.effects.emplace_back();
    for (const auto& [kind, range] : uses) effect.footprint.push_back({kind, ByteRuns(range)});
    RunIn(stream, std::move(launch));
  }
  void Await(cudaStream_t stream) {
    Run({.action = HostWait{HostWait::Target::kStream}, .stream = stream});
  }

  uint64_t handles_ = 0;
  const Address buffer_ = Allocate(1 << 28);
  cudaStream_t one_ = NewStream(), other_ = NewStream();
};

TEST_F(OrderTest, NamesTheBytesAndBothStreams) {
  Set(one_, buffer_, 100);
  Set(other_, buffer_ + 96, 100);
  EXPECT_THAT(Taken(), ElementsAre("stream-race"));
  EXPECT_THAT(LastText(), HasSubstr("bytes 96 to 99"));
  EXPECT_THAT(LastText(), HasSubstr("cudaEventRecord(event, stream 1) after the other work and "
                                    "cudaStreamWaitEvent(stream 2, event)"));
  EXPECT_THAT(findings.back().traces, Contains(testing::Field(&Trace::role, Role::kOtherStream)));
}

TEST_F(OrderTest, OneMissingWaitIsOneFindingUntilTheHostWaits) {
  const Address second = Allocate(64);
  LaunchUsing(one_, {{UseKind::kWrite, {buffer_, 64}}, {UseKind::kWrite, {second, 64}}});
  Set(other_, buffer_, 4);
  Set(other_, second, 4);
  Set(one_, buffer_, 4);
  EXPECT_THAT(Taken(), ElementsAre("stream-race"));
  Await(one_);
  Set(one_, buffer_, 4);
  EXPECT_THAT(Taken(), ElementsAre("stream-race"));
}

TEST_F(OrderTest, ALoopDoesNotPushAnOldUseOut) {
  Set(one_, buffer_, 4);
  const CallSite loop = Site();
  for (int round = 0; round < 5000; ++round) Set(one_, buffer_ + 8 + round % 4 * 4, 4, loop);
  Set(other_, buffer_, 4);
  EXPECT_THAT(Taken(), ElementsAre("stream-race"));
  EXPECT_THAT(lapses, IsEmpty());
}

TEST_F(OrderTest, AForgottenUseIsALapseOnlyWhereItCouldHaveRaced) {
  for (uint64_t chunk = 0; chunk < 2000; ++chunk) Set(one_, buffer_ + 4 * chunk, 4);
  Set(other_, buffer_ + 8000, 4);
  EXPECT_THAT(lapses, IsEmpty());
  Set(other_, buffer_, 4);
  EXPECT_THAT(Taken(), IsEmpty());
  EXPECT_THAT(lapses, ElementsAre("stream-race"));
}

TEST_F(OrderTest, MemoryStaysBoundedWithoutAnyWait) {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  GTEST_SKIP() << "mallinfo2 does not see a sanitizer's heap";
#endif
  const CallSite loop = Site();
  uint64_t next = 0;
  const auto bytes_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      cudaStream_t own = NewStream();
      for (cudaStream_t stream : {one_, other_, own}) Set(stream, buffer_ + 4 * next++, 4, loop);
      analyzer.order().DestroyStream(own);
      lapses.clear();
    }
    return mallinfo2().uordblks + mallinfo2().hblkhd;
  };
  const size_t settled = bytes_after(5'000);
  EXPECT_LT(bytes_after(50'000), settled + (1 << 20));
  EXPECT_THAT(Taken(), IsEmpty());
}

TEST_F(OrderTest, AFlagHandsOverAllThatCameBeforeIt) {
  const Range data{buffer_, 64}, flag{buffer_ + 64, 4};
  LaunchUsing(one_, {{UseKind::kWrite, data}});
  Set(one_, flag.begin, flag.size);
  LaunchUsing(other_, {{UseKind::kRead, data}, {UseKind::kPoll, flag}});
  EXPECT_THAT(Taken(), IsEmpty());
  LaunchUsing(NewStream(), {{UseKind::kRead, data}, {UseKind::kPoll, {buffer_ + 68, 4}}});
  EXPECT_THAT(Taken(), ElementsAre("stream-race"));
}

TEST_F(OrderTest, NothingIsSaidOfWorkBehindAWaiterUntilThatIsAwaited) {
  Set(one_, buffer_, 4);
  RunIn(other_, {.action = HostFunction{}, .effects = {{.is_unfinished = true}}});
  Set(other_, buffer_, 4);
  EXPECT_THAT(Taken(), IsEmpty());
  EXPECT_THAT(lapses, Contains("stream-race"));
  Await(other_);
  Set(one_, buffer_, 4);
  Set(other_, buffer_, 4);
  EXPECT_THAT(Taken(), ElementsAre("stream-race"));
}

TEST_F(OrderTest, ALibrarysOwnWaitCounts) {
  Set(one_, buffer_, 4);
  analyzer.OnLibraryWork({.action = HostWait{HostWait::Target::kStream},
                          .call = {.from_library = true, .from_driver = true},
                          .stream = one_});
  Set(other_, buffer_, 4);
  EXPECT_THAT(Taken(), IsEmpty());
  EXPECT_THAT(lapses, IsEmpty());
}

TEST_F(OrderTest, WorkIsWatchedUntilItsOwnStreamIsAwaited) {
  const Address awaited = Allocate(64, MemoryKind::kPinned);
  const Address forgotten = Allocate(64, MemoryKind::kPinned);
  Set(one_, awaited, 64);
  Set(other_, forgotten, 64);
  Await(one_);
  ASSERT_EQ(watched.size(), 1);
  EXPECT_THAT(watched.begin()->second.written, ElementsAre(Range{forgotten, 64}));
}

TEST_F(OrderTest, OnlyTheLatestWorkIsWatched) {
  const Address pinned = Allocate(1 << 20, MemoryKind::kPinned);
  for (uint64_t chunk = 0; chunk < 2000; ++chunk) Set(one_, pinned + 16 * chunk, 16);
  EXPECT_EQ(watched.size(), 1024);
  EXPECT_EQ(watched.rbegin()->second.written.at(0).begin, pinned + 16 * uint64_t{1999});
}

}  // namespace
}  // namespace cudacheck
