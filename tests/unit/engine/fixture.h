// A kernel around a few lines of PTX, and a test fixture that runs it.
#pragma once

#include "tests/unit/engine/rig.h"

namespace cudacheck::engine {

// The body finds its thread's number in t, and in a and b two pointers; at and bt are &a[t], &b[t].
inline std::string KernelWith(const std::string& body) {
  return R"(.version 8.0 .target sm_80 .address_size 64
    .const .align 4 .b8 table[256];
    .func (.param .b32 old) count(.param .b64 place) {
      .reg .b64 q; .reg .b32 x;
      ld.param.u64 q, [place]; atom.add.u32 x, [q], 1; st.param.b32 [old], x; ret; }
    .extern .func (.param .b64 block) malloc(.param .b64 size);
    .extern .func free(.param .b64 block);
    .extern .func (.param .b64 buffer) __cudaCDP2GetParameterBufferV2(
      .param .b64 kernel, .param .b8 grid[12], .param .b8 block[12], .param .b32 shared);
    .extern .func (.param .b32 status) __cudaCDP2LaunchDeviceV2(.param .b64 buffer, .param .b64 s);
    .extern .func (.param .b32 status) __cudaCDP2GetLastError();
    .visible .entry child(.param .u64 counter) {
      .reg .b64 q; ld.param.u64 q, [counter]; red.add.u32 [q], 1; ret; }
    .visible .entry k(.param .u64 first, .param .u64 second) {
    .reg .b64 a, b, at, bt, q; .reg .b32 t, x, y, z, st; .reg .pred p;
    .shared .align 4 .b8 s[256]; .shared .align 4 .b8 beside[256];
    ld.param.u64 a, [first]; ld.param.u64 b, [second];
    mov.u32 x, %ctaid.x; mov.u32 y, %ntid.x; mov.u32 t, %tid.x;
    mov.u32 st, s; mad.lo.u32 st, t, 4, st; mad.lo.u32 t, x, y, t;
    mad.wide.u32 at, t, 4, a; mad.wide.u32 bt, t, 4, b;
  )" + body +
         "\nret; }";
}

class EngineTest : public testing::Test {
 protected:
  Outcome Run(const std::string& body, uint32_t blocks = 1, uint32_t threads = 64) {
    rig.faults.clear();
    return rig.Run(KernelWith(body), "k", blocks, threads, {zeros, unwritten});
  }
  bool IsClean(const std::string& body, uint32_t blocks = 1, uint32_t threads = 64) {
    return Run(body, blocks, threads) == Outcome::kDone && rig.faults.empty();
  }
  template <typename Fault>
  Fault OnlyFault(const std::string& body, uint32_t blocks = 1, uint32_t threads = 64) {
    Run(body, blocks, threads);
    const Fault* fault = rig.faults.size() == 1 ? std::get_if<Fault>(&rig.faults.front()) : nullptr;
    EXPECT_NE(fault, nullptr) << rig.faults.size() << " faults in " << body;
    return fault != nullptr ? *fault : Fault{};
  }
  // The race that is met last, for code in which several instructions race and nothing else is
  // wrong.
  DataRace LastRace(const std::string& body, uint32_t blocks = 1, uint32_t threads = 64) {
    Run(body, blocks, threads);
    EXPECT_FALSE(rig.faults.empty()) << body;
    DataRace last;
    for (const KernelFault& fault : rig.faults) last = std::get<DataRace>(fault);
    return last;
  }

  Rig rig{{.instruction_budget = 50'000'000, .cpu_threads = 1}};
  const Address zeros = rig.Zeros(1000), unwritten = rig.Allocate(1000);
};

}  // namespace cudacheck::engine
