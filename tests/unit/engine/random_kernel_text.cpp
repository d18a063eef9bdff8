// In a kernel's text, t is the thread's number in the grid and u that in the block.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/overloaded.h"
#include "tests/unit/engine/random_kernel.h"

namespace cudacheck::engine::random_kernel {
namespace {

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

}  // namespace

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

}  // namespace cudacheck::engine::random_kernel
