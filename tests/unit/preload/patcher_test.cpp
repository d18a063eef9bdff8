#include "preload/x86_64/patcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>

namespace cudacheck {
namespace {

using Function = int(int);

[[gnu::tls_model("initial-exec")]] thread_local const void* entered = nullptr;
Function* original = nullptr;

int Hook(int argument) { return 1000 + original(argument); }

// Puts the machine code in a page of its own, and redirects it. Bytes past `size` are its data.
absl::StatusOr<Function*> Patched(std::vector<uint8_t> code, size_t size) {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::ranges::copy(code, static_cast<uint8_t*>(page));
  const Range range{reinterpret_cast<Address>(page), size};
  const absl::StatusOr<void*> moved =
      Patcher(range, 1).Redirect(range, reinterpret_cast<void*>(&Hook), &original, &entered);
  if (!moved.ok()) return moved.status();
  original = reinterpret_cast<Function*>(*moved);
  return reinterpret_cast<Function*>(page);
}

TEST(Patcher, MovesAFramePrologueAndPassesTheTag) {
  // endbr64; push rbp; mov rbp, rsp; lea eax, [rdi + 1]; pop rbp; ret
  const auto function =
      Patched({0xF3, 0x0F, 0x1E, 0xFA, 0x55, 0x48, 0x89, 0xE5, 0x8D, 0x47, 0x01, 0x5D, 0xC3}, 13);
  EXPECT_EQ(function.value()(5), 1006);
  EXPECT_EQ(entered, &original);
}

TEST(Patcher, MovesALoadRelativeToRip) {
  // mov eax, [rip + 1]; ret; 42
  EXPECT_EQ(Patched({0x8B, 0x05, 1, 0, 0, 0, 0xC3, 42, 0, 0, 0}, 7).value()(0), 1042);
}

TEST(Patcher, WidensAShortBranch) {
  // test edi, edi; je +3; mov eax, edi; ret; mov eax, 7; ret
  Function* function =
      Patched({0x85, 0xFF, 0x74, 0x03, 0x89, 0xF8, 0xC3, 0xB8, 7, 0, 0, 0, 0xC3}, 13).value();
  EXPECT_EQ(function(0), 1007);
  EXPECT_EQ(function(3), 1003);
}

// CUDA 12.0 has such prologues.
TEST(Patcher, MovesACall) {
  // push rbx; call +4; pop rbx; inc eax; ret; mov eax, edi; ret
  EXPECT_EQ(
      Patched({0x53, 0xE8, 4, 0, 0, 0, 0x5B, 0xFF, 0xC0, 0xC3, 0x89, 0xF8, 0xC3}, 10).value()(5),
      1006);
}

TEST(Patcher, RefusesWhatItCannotMove) {
  const auto why = [](const std::vector<uint8_t>& code) {
    return std::string(Patched(code, code.size()).status().message());
  };
  EXPECT_THAT(why({0x31, 0xC0, 0xC3}), testing::HasSubstr("too short"));
  // xor eax, eax; inc eax; dec edi; jne -6; ret
  EXPECT_THAT(why({0x31, 0xC0, 0xFF, 0xC0, 0xFF, 0xCF, 0x75, 0xFA, 0xC3}),
              testing::HasSubstr("branches back"));
  EXPECT_THAT(why({0xE2, 3, 0x90, 0x90, 0x90, 0xC3}), testing::HasSubstr("starts with a loop"));
}

}  // namespace
}  // namespace cudacheck
