// Gives a rehearsal the GPU's memory. Nothing here waits without a limit, since a kernel that is
// running may itself be waiting for this thread.
#pragma once

#include <chrono>

#include "device/gpu/context_state.h"
#include "engine/memory/mirrors.h"

namespace cudacheck::gpu {

class MemoryReader final : public engine::MirrorSource {
 public:
  // Unless the memory `is_current`, that is, as the kernel will find it, none of it is read.
  MemoryReader(const Driver& driver, const ObjectTable& table, ContextState::Window window,
               bool is_current)
      : driver_(driver), table_(table), window_(window), is_current_(is_current) {}

  std::optional<Original> Find(Address pointer) override;
  bool Read(Range range, MemoryKind kind, std::byte* to) override;

 private:
  const Driver& driver_;
  const ObjectTable& table_;
  const ContextState::Window window_;
  bool is_current_;
};

}  // namespace cudacheck::gpu
