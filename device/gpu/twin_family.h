// The checked twins of one excerpt in one context, and which of them a launch gets.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "device/gpu/context_state.h"
#include "device/gpu/fault_decoder.h"
#include "device/gpu/instrument/instrumenter.h"
#include "device/gpu/jit.h"
#include "engine/code/program.h"
#include "operations/module_registry.h"

namespace cudacheck::gpu {

class TwinFamily;

// What all families share.
struct TwinTools {
  bool MayCompileInBackground() const { return !work_may_wait && !is_exiting; }

  const Driver& driver;
  Compiler compiler;
  FaultDecoder decoder;
  uint64_t settings = 1;  // counts the program's changes of kernels' attributes and of limits
  // Loading a module waits for the GPU's work, so it could hang if that work waits for the program.
  bool work_may_wait = false;
  bool is_exiting = false;  // the driver's compiler may be torn down at any time
  // Called before the program has to wait long for a twin with these options.
  std::function<void(const TwinFamily&, const InstrumentOptions&)> before_long_compile;
};

struct TwinRequest {
  LaunchShape shape;
  bool may_defer = true;  // see InstrumentedModule::defers
  bool is_cooperative = false;
  bool is_for_graph = false;
};

// A twin is instrumented and compiled when a launch first needs it. It is fitted to the shape of
// that launch, and one more serves all other shapes. A large one starts with the checks that are
// fast to compile, and moves to the tuned ones if it turns out hot. The caller serialises calls,
// and all but the destructor need the context to be current.
class TwinFamily {
 public:
  struct Member {
    const KnownKernel* kernel = nullptr;  // null if the program does not register it
    CUfunction original = nullptr;
    uint64_t most_threads = 0;
  };
  struct Source {
    Excerpt excerpt;
    std::vector<Member> members;        // in the order of the excerpt's kernels
    engine::PlacedVariables variables;  // of its linked ones, in the original module
    std::vector<Range> reseeded;
    std::span<const std::byte> device_runtime;  // empty unless it is needed
    std::string binary;
  };

  TwinFamily(Source source, ContextState& state, TwinTools& tools)
      : source_(std::move(source)), state_(state), tools_(tools) {}
  // No kernel of its own may be running.
  ~TwinFamily();
  TwinFamily(const TwinFamily&) = delete;
  TwinFamily& operator=(const TwinFamily&) = delete;

  const Source& source() const { return source_; }
  ContextState& state() const { return state_; }
  size_t IndexOf(const KnownKernel& member) const;
  // Null unless the function is one of these twins.
  const KnownKernel* KernelOf(CUfunction twin) const;

  // The code of one twin, which says what a launch must pass to any. It need not be compiled.
  absl::StatusOr<const InstrumentedModule*> CodeFor(const TwinRequest& request);
  // Whether the tuned checks take the driver too long to be waited for.
  bool IsLarge(const TwinRequest& request) { return TiersFor(request).is_large; }
  // The function has the original's attributes.
  absl::StatusOr<CUfunction> FunctionFor(size_t member, const TwinRequest& request);

  // Compiles in the background the twin that a launch like the one of `other` would need. False if
  // this family has no use for that.
  bool CompileAhead(const TwinFamily& other, InstrumentOptions options);
  void AwaitCompiles();

 private:
  struct Twin {
    InstrumentOptions options;
    InstrumentedModule code;
    absl::Status failure;
    CUmodule loaded = nullptr;
    std::vector<CUfunction> functions;  // by member; none until it is ready
    uint64_t settings = 0;
  };
  // Two twins that find the same faults.
  struct Tiers {
    // The one that is there from the start.
    const Twin& first() const { return is_large ? *quick : *tuned; }

    bool is_large = false;
    std::optional<Twin> tuned, quick;
    uint64_t quick_launches = 0;
    std::chrono::steady_clock::time_point first_launch;
    std::unique_ptr<BackgroundCompile> compile;
  };

  Tiers& TiersFor(const TwinRequest& request);
  Tiers MakeTiers(const InstrumentOptions& options) const;
  absl::flat_hash_map<std::string, uint32_t> OriginalRegisters() const;
  Twin MakeTwin(InstrumentOptions options, Tuning tuning) const;
  bool MayWait() const;
  Twin& Choose(Tiers& tiers, const TwinRequest& request);
  void CountQuickLaunch(Tiers& tiers);
  absl::StatusOr<CUmodule> Load(Twin& twin);
  void Compile(Twin& twin);
  void CompileTuned(Tiers& tiers);
  bool Spills(const Twin& twin, CUmodule loaded) const;
  absl::Status Link(Twin& twin, const absl::StatusOr<CUmodule>& loaded);
  absl::Status ApplySettings(const Twin& twin);

  const Source source_;
  ContextState& state_;
  TwinTools& tools_;
  std::vector<std::unique_ptr<Tiers>> tiers_;
  std::unique_ptr<BackgroundCompile> ahead_;
  std::vector<CUmodule> replaced_;  // an unload at a launch could disturb a graph's capture
};

}  // namespace cudacheck::gpu
