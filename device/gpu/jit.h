// Has the driver compile PTX. It keeps the results in its own cache, from run to run.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "device/gpu/driver.h"
#include "device/gpu/instrument/instrumenter.h"
#include "device/gpu/wait_notice.h"

namespace cudacheck::gpu {

// Compiles for the current context on a thread of its own. It loads nothing there: a load waits for
// the context's kernels, and holds up the program's next launches meanwhile.
class BackgroundCompile {
 public:
  // `instrument` runs on that thread too.
  BackgroundCompile(const Driver& driver, std::function<InstrumentedModule()> instrument);
  ~BackgroundCompile() { Join(); }
  BackgroundCompile(const BackgroundCompile&) = delete;
  BackgroundCompile& operator=(const BackgroundCompile&) = delete;

  bool IsDone() const { return done_; }
  // The driver cannot be interrupted.
  void Join();

  // Once it is done.
  bool HasCompiled(std::string_view ptx) const;
  // Without its PTX.
  InstrumentedModule TakeCode();
  // Into the current context.
  absl::StatusOr<CUmodule> Load() const;

 private:
  const Driver& driver_;
  // The thread's, until it is done.
  InstrumentedModule code_;
  absl::StatusOr<std::vector<std::byte>> cubin_;
  std::atomic<bool> done_ = false;
  std::optional<pthread_t> thread_;
};

// Compiles while the program waits, and says so once that takes long. The caller serialises calls.
class Compiler {
 public:
  Compiler(const Driver& driver, GapSink& sink) : driver_(driver), sink_(sink) {}

  // Loads it into the current context, linked with `library` (a fatbinary) unless that is empty.
  // `ahead`, if set, may have compiled the same.
  absl::StatusOr<CUmodule> Load(const std::string& ptx, std::span<const std::byte> library,
                                std::string_view kernel, std::unique_ptr<BackgroundCompile> ahead);
  // How long the program has waited for that so far.
  WaitNotice::Duration waited() const { return waited_; }
  // Ends one whose result is no longer wanted.
  void Await(std::unique_ptr<BackgroundCompile> compile);

 private:
  const Driver& driver_;
  GapSink& sink_;
  WaitNotice::Duration waited_{};
};

}  // namespace cudacheck::gpu
