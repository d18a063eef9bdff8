// Instructions and modifiers that only steer caches and scheduling. They change no result.
#include "engine/instructions/instructions.h"

namespace cudacheck::engine {
namespace {

void TakeEvictionPriorities(Builder& b) {
  while (b.TakeOneOf({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
                      "L1::evict_last", "L1::no_allocate", "L2::evict_normal",
                      "L2::evict_unchanged", "L2::evict_first", "L2::evict_last"}) >= 0) {
  }
}

}  // namespace

bool TakeCacheHints(Builder& b) {
  TakeEvictionPriorities(b);
  b.TakeOneOf({"L2::64B", "L2::128B", "L2::256B"});
  if (!b.Take("L2::cache_hint")) return false;
  b.SkipOperandsFrom(b.operand_count() - 1);
  return true;
}

// One grid runs at a time, so griddepcontrol has nothing to wait for.
void LowerHint(Builder& b) {
  TakeCacheHints(b);
  b.TakeSpace();
  while (b.TakeOneOf({"L1", "L2", "prefetch", "tensormap", "mask", "launch_dependents", "wait",
                      "inc", "dec", "sync", "aligned", "u32"}) >= 0) {
  }
  b.SkipOperandsFrom(0);
}

// A policy is opaque, and only hints take it.
void LowerCreatePolicy(Builder& b) {
  b.TakeOneOf({"fractional", "range", "cvt"});
  b.Take("L2");
  b.TakeSpace();
  TakeEvictionPriorities(b);
  b.SkipOperandsFrom(1);
  b.Copy(b.Result(0, b.TakeType()), b.Constant(0, Width::k64));
}

}  // namespace cudacheck::engine
