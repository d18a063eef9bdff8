// The order of work, with host functions as the work.
#include "device/cpu/runtime/scheduler.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <semaphore>

#include "device/cpu/runtime/runtime.h"

namespace cudacheck::cpu::cudart {
namespace {

using testing::ElementsAre;

class Silence final : public DeviceObserver, public GapSink {
  void OnKernelFaults(std::span<const KernelFault>) override {}
  void OnVariable(std::string_view, MemoryKind, Range, Address, int) override {}
  void OnHeapAllocation(const KernelSite&, Range) override {}
  void OnHeapFree(const HeapFree&) override {}
  void OnAddressReleased(Address) override {}
  void ReportGap(const Gap&) override {}
  void ReportLapse(const Lapse&) override {}
  void Note(std::string_view) override {}
};

class SchedulerTest : public testing::Test {
 protected:
  // Holds a stream up until the gate opens.
  void Block(cudaStream_t stream) {
    auto wait = [](void* gate) { static_cast<std::binary_semaphore*>(gate)->acquire(); };
    runtime_.Submit(*runtime_.streams.Find(stream), {HostFunction{wait, &gate_}}, operation_);
  }
  void Set(cudaStream_t stream, Address byte) {
    runtime_.Submit(*runtime_.streams.Find(stream), {Fill{{byte, {1}}, 1}}, operation_);
  }
  void Mark(cudaStream_t stream, size_t index) { Set(stream, AddressOf(&marks_.at(index))); }
  void OpenGate() {
    gate_.release();
    runtime_.AwaitDevice();
  }

  Options options_;
  StackDepot stacks_;
  ModuleRegistry modules_;
  Silence silence_;
  SyncWatch watch_{silence_};
  Operation operation_;
  std::binary_semaphore gate_{0};
  std::array<char, 3> marks_{};
  Runtime runtime_{{options_, stacks_, modules_, silence_, silence_, watch_},
                   engine::DeviceMemory::Create({}, silence_).value()};
  std::lock_guard<Mutex> lock_{runtime_.mutex};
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

TEST_F(SchedulerTest, SaysWhichWorkHasNotEndedInsideItsCall) {
  Mark(blocking_, 0);
  EXPECT_THAT(operation_.effects, testing::IsEmpty());
  Block(blocking_);
  Mark(blocking_, 1);
  Mark(other_, 2);
  const auto is_unfinished = testing::Field(&WorkEffect::is_unfinished, true);
  EXPECT_THAT(operation_.effects, ElementsAre(is_unfinished, is_unfinished));
  OpenGate();
}

}  // namespace
}  // namespace cudacheck::cpu::cudart
