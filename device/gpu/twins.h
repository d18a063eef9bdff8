// The families of checked twins in all contexts, the variables that they share with the originals,
// and their faults.
#pragma once

#include <cstdint>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/container/node_hash_set.h"
#include "device/device.h"
#include "device/gpu/catalog.h"
#include "device/gpu/context_state.h"

#include "device/gpu/object_table.h"
#include "device/gpu/twin_family.h"

namespace cudacheck::gpu {

// The caller serialises calls.
class Twins {
 public:
  Twins(const Driver& driver, const DeviceContext& context, Catalog& catalog, ObjectTable& table);

  // For the current context. It lives until that or its module goes. Null if no twin is wanted.
  const absl::StatusOr<TwinFamily*>& FamilyOf(const KnownKernel& kernel);
  // Tells the user why a launch goes without a twin.
  void NoteUnchecked(const KnownKernel& kernel, const absl::Status& why);
  // Null unless the function is a twin.
  const KnownKernel* KernelOf(CUfunction twin) const;
  // The program has changed a kernel's attributes or a limit.
  void OnSettingsChanged() { ++tools_.settings; }
  // The program gives the GPU work that may wait for the host or for later work.
  void OnWaitingWork() { tools_.work_may_wait = true; }
  // Waits for those in the background, and starts no more.
  void EndCompiles();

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
  struct OwnedFamily {
    const Registration* owner;
    uint64_t context;
    std::unique_ptr<TwinFamily> family;
  };
  struct Variable {
    const Registration* registration;
    uint64_t context;
  };

  bool IsWanted(const std::string& kernel) const;
  absl::StatusOr<TwinFamily*> MakeFamily(const KnownKernel& kernel, uint64_t context);
  void CompileOtherInstances(const TwinFamily& family, const InstrumentOptions& options);
  absl::Status LinkVariables(const Registration& owner, CUfunction original,
                             TwinFamily::Source& source);
  bool IsInGap(const FaultRecord& record) const;
  bool IsOrdinaryHostMemory(Address address) const;

  const Driver& driver_;
  const DeviceContext context_;
  Catalog& catalog_;
  ObjectTable& table_;
  TwinTools tools_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<ContextState>> states_;  // by context
  std::vector<OwnedFamily> families_;
  absl::node_hash_map<std::pair<const KnownKernel*, uint64_t>, absl::StatusOr<TwinFamily*>>
      family_of_;  // by kernel and context
  absl::flat_hash_map<Address, Variable> variables_;
  absl::flat_hash_set<std::string> noted_;
  absl::node_hash_set<std::string> names_;  // of kernels and variables: events hold views of them
};

}  // namespace cudacheck::gpu
