// The watch is driven by real page faults and traps.
#include "device/cpu/runtime/sync_watch.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "device/cpu/runtime/polling_x86.h"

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

namespace cudacheck::cpu::cudart {
namespace {

constexpr size_t kPage = 4096, kSize = 3 * kPage;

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

class SyncWatchTest : public testing::Test {
 protected:
  SyncWatchTest() {
    self_ = this;
    watch_.Track({At(0), kSize});
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = OnSignal;
    sigaction(SIGSEGV, &action, &old_fault_);
    sigaction(SIGTRAP, &action, &old_trap_);
  }
  ~SyncWatchTest() override {
    sigaction(SIGSEGV, &old_fault_, nullptr);
    sigaction(SIGTRAP, &old_trap_, nullptr);
    munmap(memory_, kSize);
  }

  static void OnSignal(int signal, siginfo_t* info, void* raw) {
    auto& context = *static_cast<ucontext_t*>(raw);
    if (signal == SIGTRAP) {
      if (!self_->watch_.OnTrap(context)) abort();
      return;
    }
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

  bool Add(TaskId task, std::vector<Range> read, std::vector<Range> written) {
    return watch_.Add(task, {std::move(read), std::move(written)}, "", StackId::kNone);
  }

  static inline SyncWatchTest* self_ = nullptr;
  void* memory_ = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  SyncWatch watch_;
  std::atomic<int> faults_ = 0;
  std::atomic<Address> found_ = 0;
  int sum_ = 0;
  struct sigaction old_fault_ = {}, old_trap_ = {};
};

// ThreadSanitizer's own code would run in single steps, inside its signal handling.
#ifndef UNDER_THREAD_SANITIZER

TEST_F(SyncWatchTest, IsExactToTheByte) {
  ASSERT_TRUE(Add(1, {}, {{At(100), 10}}));
  EXPECT_FALSE(Write(99));
  EXPECT_FALSE(Read(110));
  EXPECT_TRUE(Read(109));
  EXPECT_FALSE(Read(100)) << "one mistake is reported once";
}

TEST_F(SyncWatchTest, WhatWorkReadsMayBeReadButNotWritten) {
  Add(1, {{At(0), kSize}}, {});
  EXPECT_FALSE(Read(5));
  EXPECT_EQ(faults_, 0);
  EXPECT_TRUE(Write(2 * kPage));
}

TEST_F(SyncWatchTest, APageStaysWatchedUntilItsLastWorkIsRemoved) {
  Add(1, {}, {{At(0), 8}, {At(kPage), 8}});
  Add(2, {}, {{At(8), 8}});
  watch_.Remove(1);
  EXPECT_FALSE(Write(kPage));
  EXPECT_EQ(faults_, 0);
  EXPECT_FALSE(Write(7));
  EXPECT_TRUE(Write(8));
}

TEST_F(SyncWatchTest, GivesUpOnAPageThatTheHostKeepsUsing) {
  Add(1, {}, {{At(0), 1}, {At(kPage), 1}});
  for (int i = 0; i < 100'000; ++i) Write(1);
  EXPECT_LT(faults_, 10'000);
  EXPECT_TRUE(Write(kPage));
}

TEST_F(SyncWatchTest, LetsSystemCallsReachOtherBytes) {
  Add(1, {}, {{At(100), kSize - 100}});
  int zeros = open("/dev/zero", O_RDONLY);
  EXPECT_FALSE(watch_.OnSystemCall({{At(0), 100}, true}));
  Add(2, {}, {{At(100), kSize - 100}});
  EXPECT_EQ(read(zeros, memory_, 100), 100);
  EXPECT_TRUE(watch_.OnSystemCall({{At(0), 101}, true}));
  EXPECT_EQ(read(zeros, memory_, kSize), kSize);
  close(zeros);
}

#endif

TEST_F(SyncWatchTest, LeavesAProtectionOfTheProgramsOwnToIt) {
  ucontext_t context{};
  EXPECT_TRUE(watch_.OnPageFault({{At(1), 1}, true}, context).handled) << "it may have been ours";
  EXPECT_FALSE(watch_.OnPageFault({{At(1), 1}, true}, context).handled);
  EXPECT_FALSE(watch_.OnPageFault({{At(kSize), 1}, true}, context).handled);
  EXPECT_FALSE(Add(1, {{At(kSize), 8}}, {}));
}

}  // namespace
}  // namespace cudacheck::cpu::cudart
