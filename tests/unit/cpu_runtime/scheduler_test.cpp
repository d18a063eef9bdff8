// The order of work, with host functions as the work.
#include "device/cpu/runtime/scheduler.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <semaphore>

#include "analyzer/finding.h"
#include "device/cpu/runtime/runtime.h"

namespace cudacheck::cpu::cudart {
namespace {

using testing::ElementsAre;

class Silence final : public DeviceObserver, public FindingSink {
  void OnKernelFault(const KernelFault&) override {}
  void OnVariable(std::string_view, MemoryKind, Range, Address, int) override {}
  void OnHeapAllocation(const KernelSite&, Range) override {}
  void OnHeapFree(const HeapFree&) override {}
  void OnAddressReleased(Address) override {}
  void Report(const Finding&) override {}
  void ReportGap(const Gap&) override {}
  void Record(const TimelineEvent&) override {}
  void Note(std::string_view) override {}
};

class SchedulerTest : public testing::Test {
 protected:
  // Holds a stream up until the gate opens.
  void Block(cudaStream_t stream) {
    auto wait = [](void* gate) { static_cast<std::binary_semaphore*>(gate)->acquire(); };
    runtime_.Submit(stream, HostWork{wait, &gate_});
  }
  void Mark(cudaStream_t stream, size_t index) {
    runtime_.Submit(stream, SetWork{{AddressOf(&marks_.at(index))}, {1}, 1});
  }
  void OpenGate() {
    gate_.release();
    runtime_.AwaitDevice();
  }

  // Whether the host may write the byte without having waited for something.
  bool IsPending(Address address) {
    return runtime_.watch.OnSystemCall({address, 1}, true).has_value();
  }
  Address Pinned() { return runtime_.allocations.Allocate({1, MemoryKind::kPinned}).value_or(0); }
  void Await(cudaStream_t stream) {
    runtime_.Await(runtime_.streams.Order(*runtime_.streams.Find(stream)));
  }

  Options options_;
  StackDepot stacks_;
  Silence silence_;
  std::binary_semaphore gate_{0};
  std::array<char, 3> marks_{};
  Runtime runtime_{{options_, stacks_, silence_, silence_},
                   engine::DeviceMemory::Create({}, silence_).value()};
  std::lock_guard<std::mutex> lock_{runtime_.mutex};
  cudaStream_t blocking_ = runtime_.streams.Create(cudaStreamDefault, 0);
  cudaStream_t other_ = runtime_.streams.Create(cudaStreamDefault, 0);
  cudaStream_t non_blocking_ = runtime_.streams.Create(cudaStreamNonBlocking, 0);
};

TEST_F(SchedulerTest, TheLegacyStreamAndBlockingStreamsWaitForEachOther) {
  Block(blocking_);
  Mark(cudaStreamLegacy, 0);
  Mark(other_, 1);
  Mark(non_blocking_, 2);
  EXPECT_THAT(marks_, ElementsAre(0, 0, 1));
  OpenGate();
  EXPECT_THAT(marks_, ElementsAre(1, 1, 1));
}

TEST_F(SchedulerTest, BlockingStreamsDoNotWaitForEachOther) {
  Block(blocking_);
  Mark(blocking_, 0);
  Mark(other_, 1);
  EXPECT_THAT(marks_, ElementsAre(0, 1, 0));
  EXPECT_FALSE(runtime_.scheduler.IsIdle());
  OpenGate();
  EXPECT_TRUE(runtime_.scheduler.IsIdle());
}

TEST_F(SchedulerTest, WorkIsPendingUntilItsOwnStreamIsAwaited) {
  Address awaited = Pinned(), forgotten = Pinned();
  runtime_.Submit(blocking_, SetWork{{awaited}, {1}});
  runtime_.Submit(other_, SetWork{{forgotten}, {1}});
  Await(blocking_);
  EXPECT_FALSE(IsPending(awaited));
  EXPECT_TRUE(IsPending(forgotten));
}

TEST_F(SchedulerTest, OnlyTheLatestWorkStaysPending) {
  Address oldest = Pinned(), latest = Pinned();
  runtime_.Submit(other_, SetWork{{oldest}, {1}});
  for (int i = 0; i < 2000; ++i) runtime_.Submit(blocking_, SetWork{{latest}, {1}});
  EXPECT_FALSE(IsPending(oldest));
  EXPECT_TRUE(IsPending(latest));
}

}  // namespace
}  // namespace cudacheck::cpu::cudart
