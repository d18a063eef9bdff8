// The checked twins of the program's kernels: made at first use, loaded beside the originals.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/container/node_hash_set.h"
#include "device/device.h"
#include "device/gpu/catalog.h"
#include "device/gpu/context_state.h"
#include "device/gpu/fault_decoder.h"
#include "device/gpu/object_table.h"
#include "engine/code/program.h"

namespace cudacheck::gpu {

// One kernel in one context. It lives until that context or its module goes.
struct Twin {
  const KnownKernel* kernel = nullptr;
  CUfunction original = nullptr;
  CUfunction checked = nullptr;  // null if the original has to do
  const CheckedKernel* layout = nullptr;
  const InstrumentedModule* module = nullptr;
  const engine::PlacedVariables* variables = nullptr;  // those that stay in the original module
  ContextState* state = nullptr;
  int most_threads = 0;  // of the original
  uint64_t settings = 0;
  absl::Status failure;  // why there is no checked function, unless none was wanted
};

// Whether a twin may keep its faults until its threads end, which is faster.
enum class Deferral : uint8_t { kAllowed, kForbidden };

// The caller serialises calls.
class Twins {
 public:
  Twins(const Driver& driver, const DeviceContext& context, Catalog& catalog, ObjectTable& table);

  // For the current context, with the original's attributes.
  const Twin& Find(const KnownKernel& kernel, Deferral deferral);
  // Tells the user why a launch goes without this twin.
  void NoteUnchecked(const Twin& twin);
  // Null unless the function is a checked one.
  const Twin* FindByChecked(CUfunction function) const;
  // The program has changed a kernel's attributes or a limit.
  void OnSettingsChanged() { ++settings_; }

  // Tells the table and the observer where a variable is.
  void Announce(const Registration& module, const std::string& name, MemoryKind kind, Range range);
  // Before the host reads a variable, its function pointers must be those of the checked kernels.
  void PrepareVariable(const Registration& module, const std::string& name);
  // Unloads the twins of one module, or if that is null those in one context. No kernel of theirs
  // may be running.
  void Unload(const Registration* owner, uint64_t context);
  bool HasTwins(const Registration& owner) const;
  // For a context that is about to go.
  std::unique_ptr<ContextState> ForgetContext(uint64_t context);

  // Of all contexts that have checked kernels.
  std::vector<ContextState*> States() const;
  ContextState* CurrentState() const;
  std::vector<KernelFault> TakeFaults(Collection when);

 private:
  struct Context {
    std::unique_ptr<ContextState> state;
    size_t stack_bytes = 0;  // the limit as we last set it
  };
  struct CheckedModule {
    const Registration* owner;
    uint64_t context;
    InstrumentedModule code;
    CUmodule loaded = nullptr;
    engine::PlacedVariables variables;
  };
  struct Variable {
    const Registration* registration;
    uint64_t context;
  };

  bool IsWanted(const std::string& kernel) const;
  absl::Status Load(const KnownKernel& kernel, uint64_t context, Deferral deferral);
  absl::Status Link(CheckedModule& made, CUmodule original, ContextState& state);
  absl::Status ApplySettings(const Twin& twin, Context& context);
  bool IsInGap(const FaultRecord& record) const;
  bool IsOrdinaryHostMemory(Address address) const;

  const Driver& driver_;
  const DeviceContext context_;
  Catalog& catalog_;
  ObjectTable& table_;
  FaultDecoder decoder_;
  std::list<CheckedModule> modules_;
  absl::node_hash_map<std::tuple<const KnownKernel*, uint64_t, Deferral>, Twin>
      twins_;  // as Load takes them
  absl::flat_hash_map<CUfunction, const Twin*> by_checked_;
  absl::flat_hash_map<uint64_t, Context> contexts_;
  absl::flat_hash_map<Address, Variable> variables_;
  absl::flat_hash_set<std::string> noted_;
  absl::node_hash_set<std::string> names_;  // of kernels and variables: events hold views of them
  uint64_t settings_ = 1;
};

}  // namespace cudacheck::gpu
