// The watch is driven by real page faults.
#include "device/watch/sync_watch.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>
#include <span>

#include "device/watch/polling_x86.h"

// Loops as compilers write them. They are only decoded, with the flag's address in rdi.
asm(R"(
  .text
tight_poll:       movl (%rdi), %eax; testl %eax, %eax; je tight_poll; ret
rotated_poll:     cmpl $0, (%rdi); jne 2f; movq %rdi, %rbx
               1: call library_entry; cmpl $0, (%rbx); je 1b
               2: ret
array_search:     cmpl $0, (%rdi); leaq 4(%rdi), %rdi; je array_search; ret
single_test:      cmpl $0, (%rdi); je 1f; incl %eax
               1: ret
launch_loop:      movq %rdi, %rbx; cmpl $0, (%rbx); je 1f; call single_test; movq %rbx, %rdi
                  jmp launch_loop
               1: ret
scaling_loop:     movl (%rdi), %eax; movl %eax, (%rsi); decl %ecx; jne scaling_loop; ret
library_entry:    jmp *0(%rip)
)");
extern "C" const char tight_poll[], rotated_poll[], array_search[], single_test[], launch_loop[],
    scaling_loop[];

// As in the product, the handler may allocate: its fault never interrupts the heap that it uses.
extern "C" const char* __tsan_default_options() { return "report_signal_unsafe=0"; }

namespace cudacheck {
namespace {

constexpr size_t kPage = 4096, kSize = 3 * kPage, kUnallocated = 100;

bool Polls(const char* code) {
  ucontext_t context{};
  context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(code);
  context.uc_mcontext.gregs[REG_RSP] = reinterpret_cast<greg_t>(&context);
  context.uc_mcontext.gregs[REG_RDI] = 0x1000;
  return IsPolling(context, 0x1000);
}

TEST(Polling, KnowsLoopsThatOnlyWait) {
  EXPECT_TRUE(Polls(tight_poll));
  EXPECT_TRUE(Polls(rotated_poll));
  EXPECT_FALSE(Polls(array_search));
  EXPECT_FALSE(Polls(single_test));
  EXPECT_FALSE(Polls(launch_loop));
  EXPECT_FALSE(Polls(scaling_loop));
}

class SyncWatchTest : public testing::Test, public GapSink {
 protected:
  SyncWatchTest() {
    self_ = this;
    watch_.Track({At(0), kSize - kUnallocated}, {At(0), kSize});
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = OnSignal;
    sigaction(SIGSEGV, &action, &old_fault_);
  }
  ~SyncWatchTest() override {
    sigaction(SIGSEGV, &old_fault_, nullptr);
    munmap(memory_, kSize);
  }

  static void OnSignal(int, siginfo_t* info, void* raw) {
    auto& context = *static_cast<ucontext_t*>(raw);
    bool is_write = (context.uc_mcontext.gregs[REG_ERR] & 2) != 0;
    PageFault fault = self_->watch_.OnPageFault({{AddressOf(info->si_addr), 1}, is_write}, context);
    if (!fault.handled) abort();
    ++self_->faults_;
    if (fault.unsynced) self_->found_ = fault.unsynced->address;
  }

  Address At(size_t offset) const { return reinterpret_cast<Address>(memory_) + offset; }

  // These say whether the access was reported.
  [[gnu::noinline]] bool Read(size_t offset) {
    sum_ += static_cast<volatile char*>(memory_)[offset];
    return found_.exchange(0) == At(offset);
  }
  [[gnu::noinline]] bool Write(size_t offset) {
    static_cast<volatile char*>(memory_)[offset] = 1;
    return found_.exchange(0) == At(offset);
  }

  using Watched = SyncWatch::Watched;
  Watched Add(WorkId task, std::vector<Range> read, std::vector<Range> written) {
    return watch_.Add(task, {std::move(read), std::move(written)});
  }

  void ReportGap(const Gap&) override {}
  void ReportLapse(const Lapse&) override { ++lapses_; }
  void Note(std::string_view) override {}

  static inline SyncWatchTest* self_ = nullptr;
  void* memory_ = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  SyncWatch watch_{*this};
  int lapses_ = 0;
  std::atomic<int> faults_ = 0;
  std::atomic<Address> found_ = 0;
  int sum_ = 0;
  struct sigaction old_fault_ = {};
};

TEST_F(SyncWatchTest, OnlyPagesThatWorkWritesWholeAreClosed) {
  ASSERT_EQ(Add(1, {}, {{At(100), 2 * kPage}}), Watched::kBytes);
  EXPECT_FALSE(Write(99));
  EXPECT_FALSE(Read(2 * kPage + 100));
  EXPECT_EQ(faults_, 0);
  EXPECT_TRUE(Read(kPage));
  EXPECT_FALSE(Read(kPage)) << "one mistake is reported once";
}

TEST_F(SyncWatchTest, TheRestOfTheLastPageDoesNotCount) {
  Add(1, {}, {{At(2 * kPage), kPage - kUnallocated}});
  EXPECT_TRUE(Read(2 * kPage));
}

TEST_F(SyncWatchTest, APageThatOtherAllocationsShareStaysOpen) {
  const Range allocation{At(512), 2 * kPage};
  watch_.Forget(At(0));
  watch_.Track(allocation, allocation);
  Add(1, {}, {allocation});
  EXPECT_FALSE(Write(0));
  EXPECT_FALSE(Write(2 * kPage + 512));
  EXPECT_EQ(faults_, 0);
  EXPECT_TRUE(Read(kPage));
}

TEST_F(SyncWatchTest, WhatWorkReadsMayBeReadButNotWritten) {
  Add(1, {{At(0), 10}}, {{At(10), kPage}});
  EXPECT_FALSE(Read(5));
  EXPECT_EQ(faults_, 0);
  EXPECT_TRUE(Write(5));
}

TEST_F(SyncWatchTest, SeveralPiecesOfWorkCloseAPageTogether) {
  Add(1, {}, {{At(0), 80}, {At(kPage), 80}});
  Add(2, {}, {{At(80), kPage - 80}});
  Add(3, {}, {{At(kPage + 80), kPage - 80}});
  EXPECT_TRUE(watch_.Remove(3));
  EXPECT_FALSE(Write(kPage + 80));
  EXPECT_EQ(faults_, 0);
  EXPECT_TRUE(Read(79));
}

TEST_F(SyncWatchTest, AWordThatCanBePolledUnseenMayBeAFlag) {
  EXPECT_EQ(Add(1, {}, {{At(8), 4}}), Watched::kBytesAndFlag);
  Add(2, {}, {{At(0), kPage}});
  EXPECT_EQ(Add(3, {}, {{At(8), 4}}), Watched::kBytes);
}

TEST_F(SyncWatchTest, SystemCallsAreJudgedToTheByte) {
  Add(1, {}, {{At(100), kSize - 100}});
  int zeros = open("/dev/zero", O_RDONLY);
  EXPECT_EQ(read(zeros, memory_, 100), 100);
  EXPECT_FALSE(watch_.OnSystemCall({{At(0), 100}, true}));
  EXPECT_TRUE(watch_.OnSystemCall({{At(0), 101}, true}));
  EXPECT_EQ(read(zeros, memory_, kSize), kSize);
  close(zeros);
}

TEST_F(SyncWatchTest, PagesTooScatteredToProtectAreALapse) {
  constexpr size_t kPages = 20'000;
  void* large =
      mmap(nullptr, kPages * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const Range all{AddressOf(large), kPages * kPage};
  watch_.Track(all, all);
  std::vector<Range> written;
  for (size_t page = 0; page < kPages; page += 2) {
    written.push_back({AddressOf(large) + page * kPage, kPage});
  }
  Add(1, {}, written);
  EXPECT_EQ(lapses_, 1);
  watch_.Remove(1);
  EXPECT_EQ(*static_cast<volatile char*>(large), 0);
  EXPECT_EQ(faults_, 0);
  munmap(large, kPages * kPage);
}

TEST(StepFunction, AgreesWithAnArray) {
  std::mt19937 random(1);
  StepFunction<int> function;
  std::array<int, 40> values{};
  for (int i = 0; i < 2000; ++i) {
    const uint64_t begin = random() % 30, size = 1 + random() % 9;
    function.Update({begin, size}, [](int& value) { value = (value + 1) % 3; });
    for (int& value : std::span(values).subspan(begin, size)) value = (value + 1) % 3;
    std::vector<int> listed;
    size_t parts = 0;
    function.ForEach({0, values.size()}, [&](Range part, int value) {
      listed.insert(listed.end(), part.size, value);
      ++parts;
    });
    ASSERT_TRUE(std::ranges::equal(listed, values));
    ASSERT_EQ(parts, std::unique(listed.begin(), listed.end()) - listed.begin());
  }
}

TEST_F(SyncWatchTest, LeavesAProtectionOfTheProgramsOwnToIt) {
  ucontext_t context{};
  EXPECT_TRUE(watch_.OnPageFault({{At(1), 1}, true}, context).handled) << "it may have been ours";
  EXPECT_FALSE(watch_.OnPageFault({{At(1), 1}, true}, context).handled);
  EXPECT_FALSE(watch_.OnPageFault({{At(kSize), 1}, true}, context).handled);
  EXPECT_EQ(Add(1, {{At(kSize), 8}}, {}), Watched::kNothing);
}

}  // namespace
}  // namespace cudacheck
