#include "engine/calls/grid_barrier.h"

#include <algorithm>

#include "base/assertion.h"
#include "ptx/parser.h"

namespace cudacheck::engine {
namespace {

// It is PTX and no system call, so that the checks of races and deadlocks see it like any barrier
// that a program builds. The handle is the launch's workspace, whose first word is C++'s. The
// second counts the arrivals of blocks, and a block goes on when the count reaches the next
// multiple of the grid's size. A launch that is not cooperative has no workspace, and traps as it
// does in C++.
constexpr std::string_view kGridBarrier = R"(
.version 7.0
.target sm_70
.address_size 64

.visible .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 high, low;
  .reg .b64 workspace;
  mov.u32 high, %envreg1;
  mov.u32 low, %envreg2;
  mov.b64 workspace, {low, high};
  st.param.b64 [handle], workspace;
  ret;
}

.visible .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred test;
  .reg .b32 x, y, z;
  .reg .b64 workspace, blocks, depth, count, ahead, goal;
  ld.param.b64 workspace, [handle];
  setp.eq.u64 test, workspace, 0;
  @test trap;
  barrier.sync 0;
  mov.u32 x, %tid.x;
  mov.u32 y, %tid.y;
  mov.u32 z, %tid.z;
  or.b32 x, x, y;
  or.b32 x, x, z;
  setp.ne.u32 test, x, 0;
  @test bra ARRIVED;
  mov.u32 x, %nctaid.x;
  mov.u32 y, %nctaid.y;
  mov.u32 z, %nctaid.z;
  mul.wide.u32 blocks, x, y;
  cvt.u64.u32 depth, z;
  mul.lo.u64 blocks, blocks, depth;
  atom.add.release.gpu.u64 count, [workspace+8], 1;
  rem.u64 ahead, count, blocks;
  sub.u64 goal, count, ahead;
  add.u64 goal, goal, blocks;
WAIT:
  ld.acquire.gpu.u64 count, [workspace+8];
  setp.lt.u64 test, count, goal;
  @test bra WAIT;
ARRIVED:
  barrier.sync 0;
  st.param.b32 [status], 0;
  ret;
}
)";

bool DeclaresGridBarrier(const ptx::Module& module) {
  return std::ranges::any_of(module.items, [](const auto& item) {
    const auto* function = std::get_if<ptx::Function>(&item);
    return function != nullptr && !function->defined &&
           function->name == "cudaCGGetIntrinsicHandle";
  });
}

}  // namespace

void SupplyGridBarrier(std::vector<ptx::Module>& modules) {
  if (std::ranges::none_of(modules, DeclaresGridBarrier)) return;
  absl::StatusOr<ptx::Module> barrier = ptx::Parse(kGridBarrier);
  CHECK(barrier.ok());
  // The first definition wins, and the device runtime's own needs the driver.
  modules.insert(modules.begin(), *std::move(barrier));
}

}  // namespace cudacheck::engine
