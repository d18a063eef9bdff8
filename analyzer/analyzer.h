// Operations and faults in, findings out: keeps the shadow map current and runs the checks in order
// of cause. It asks the process and the device, and changes neither.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "analyzer/advisor.h"
#include "analyzer/checks/direction_checks.h"
#include "analyzer/checks/leak_checks.h"
#include "analyzer/checks/texture_checks.h"
#include "analyzer/consequences.h"
#include "analyzer/failures.h"
#include "analyzer/handles.h"
#include "analyzer/host_events.h"
#include "analyzer/order/sampling.h"
#include "analyzer/order/work_order.h"
#include "analyzer/shadow_map.h"
#include "analyzer/shortfalls.h"
#include "analyzer/surroundings.h"
#include "analyzer/texture_objects.h"
#include "operations/device_facts.h"

namespace cudacheck {

struct AnalyzerSettings {
  bool detect_leaks = true;
  bool detect_uninitialized = true;
  bool advice = false;
  bool timeline = false;
  bool detect_races = true;
  bool pedantic = false;
};

// CUDA lets only one thread at a time use a graph, so it needs no lock of its own.
struct ExecutableGraph {
  order::GraphPlan plan;
  bool has_memory_nodes = false;
  std::optional<uint64_t> sound_at;  // the count of freed operands when all were live
  // As of its latest launch that was followed in detail:
  std::vector<bool> precedes_host;  // the node, or one behind it, needs the host or may talk to it
  bool has_event_nodes = false, tells_host = false, may_wait = false;
};

// What is to be done with an operation that has been judged. It is handed back to After.
struct Verdict {
  enum class Action : uint8_t {
    kProceed,
    kReject,   // fail it, as the runtime would without padding and quarantine
    kShorten,  // it would corrupt memory: at most `safe_bytes` may be copied, and no routine run
  };
  Action action = Action::kProceed;
  uint64_t safe_bytes = 0;
  bool explained = false;  // a failing status would be the finding that has just been made
  // A suspicion that only the runtime can confirm, by failing the call.
  std::unique_ptr<Diagnosis> if_refused;
  Side destination, source;  // of a copy or fill; the source is also the memory under a new texture

  // Its place in the order of work.
  order::HostWaits host_waits = order::HostWaits::kNo;
  bool tells_host = false;
  Coverage coverage = Coverage::kHostVisible;
  order::VectorClock awaited;  // by a wait of the host
  struct Freed {
    uint64_t id;
    Owner owner;
  };
  std::optional<Freed> freed;
  std::shared_ptr<ExecutableGraph> graph;
  std::vector<Range> unwritten;  // as in LaunchKernel

  // For an operation whose mistake has been reported.
  void Reject() {
    action = Action::kReject;
    explained = true;
  }
  // Tells the device what it needs to know of this.
  void ApplyTo(Operation& operation) const;
};

// Thread-safe. It holds no lock while it calls the sink, the surroundings or the device.
class Analyzer final : public DeviceObserver {
 public:
  Analyzer(const AnalyzerSettings& settings, Surroundings& surroundings, PendingWatch& watch,
           FindingSink& sink);
  // Before the first operation.
  void SetDevice(DeviceFacts& device) { device_ = &device; }
  void MakeLaunchesBlock() { launches_block_ = true; }

  // analyzer.cpp: the pipeline, statuses, and faults of the host.
  void Before(const Operation& operation, Verdict& verdict);  // it starts as kProceed
  void After(const Operation& operation, const Verdict& verdict, const CallStatus& status);
  // For a call that is no operation. If it was given a symbol, that may be the cause.
  void OnFailedQuery(const CallSite& call, const CallStatus& status, Address symbol = 0);
  // For one that correct programs make fail.
  void OnFailedProbe(const CallSite& call, const CallStatus& status);
  // Says whether the fault was a misuse of CUDA, and has been reported.
  bool OnHostFault(const HostFault& fault, absl::FunctionRef<StackId()> stack);
  void OnUnsyncedAccess(const UnsyncedAccess& access, StackId stack);
  // From now on any allocation may be written at any time, by code that the analyzer cannot follow.
  void OnUnseenWriter() { has_unseen_writer_ = true; }

  // lifetimes.cpp: allocations, frees and modules.
  void OnModuleRegistered(const Registration& module);
  void OnModuleUnregistered(const Registration& module);
  void OnDevicePointerTaken(Address host);
  void OnExit(int program_status);
  bool Knows(Address pointer) const { return map_.Find(pointer).has_value(); }
  // The memory is no longer the checker's to follow.
  void Forget(Address base) { map_.Erase(base); }
  // What the C library's free must not be given. Safe inside the analyzer's own allocations.
  std::optional<Allocation> FindForLibc(Address pointer) const;
  void OnVariable(std::string_view name, MemoryKind kind, Range range, Address stand_in,
                  int device) override;
  void OnHeapAllocation(const KernelSite& site, Range range) override;
  void OnHeapFree(const HeapFree& free) override;
  void OnAddressReleased(Address base) override { map_.Release(base); }

  Handles& handles() { return handles_; }

  // routines.cpp: the numeric libraries.
  // False for what is known to be out of its reach. A wild pointer would crash the library too.
  bool HostCanRead(Address address) const;
  void OnLibraryRefusal(const CallSite& call, const LibraryRefusal& refusal);

  // textures.cpp: arrays, and texture and surface objects.
  void OnArrayLevel(Address mipmap, unsigned level, Address handle);

  // kernels.cpp: launches, and what devices see in kernels.
  void OnKernelFaults(std::span<const KernelFault> faults) override;
  void OnUncomputedResults() override { has_uncomputed_results_ = true; }
  void OnComputedWithUnwritten(const UndefinedOrigin& origin) override;
  bool has_uncomputed_results() const { return has_uncomputed_results_; }

  // ordering.cpp: the order of work.
  order::WorkOrder& order() { return order_; }
  // For a call that has waited for all work.
  void OnDeviceWait(const CallSite& call);
  // A library has made the call itself. It is not judged, but it may order the program's work.
  void OnLibraryWork(const Operation& operation);

  // graphs.cpp: executable graphs. Nothing is judged in the launch of one that is not known.
  void OnInstantiated(cudaGraphExec_t executable, cudaGraph_t graph);
  void OnUpdated(cudaGraphExec_t executable, cudaGraph_t graph);
  void OnNodeEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, bool enabled);
  void ForgetExecutable(cudaGraphExec_t executable);

 private:
  Locator locator() const { return {map_, surroundings_, device_}; }
  // The device cannot be asked from its own callbacks, nor from a signal handler.
  Locator fault_locator() const { return {map_, surroundings_, nullptr}; }

  // analyzer.cpp
  void OnSuccess(const Operation& operation, const Verdict& verdict);
  void OnFailure(const Operation& operation, const Verdict& verdict, const CallStatus& status);
  // Says whether the status is news: not routine, not explained, and no repeat of a sticky one.
  bool NoteFailure(const CallSite& call, const CallStatus& status, bool explained);
  Finding ExplainFailure(const CallSite& call, const CallStatus& status, Address symbol);
  // Adds what links a finding about this pointer to other findings about it.
  Diagnosis About(const Place& place, Finding finding) const;
  // For the start of a call. The one that handed the results over did not yet depend on them.
  void DoubtHostIfMisled() {
    if (has_uncomputed_results_.load(std::memory_order_relaxed)) consequences_.DoubtTheHost();
  }
  void OnUnseenWrite();
  bool MayBeWrittenUnseen(const History& history) const;
  void Record(std::string_view what, const CallSite& call, const Allocation& allocation);

  // lifetimes.cpp
  void OnAllocation(const Operation& operation, const Allocate& allocate);
  // At its first use an allocation has reached the variable in which the program keeps it.
  void NameByUse(const CallSite& call, Allocation& allocation);
  void ReportAll(const std::vector<Finding>& findings);
  void BeforeFree(const Operation& operation, const Free& free, Verdict& verdict);
  void BeforePoolFree(const CallSite& call, const Free& free, Verdict& verdict);
  // False for a handle of which only the runtime can tell whether it may be freed.
  bool CanJudge(const Free& free) const;
  // Where the allocation starts that the pointer or handle is meant for.
  Address BaseOf(const Free& free) const;
  void AfterFree(const Operation& operation, const Free& free);
  // Gives the damage that the refusal does.
  Damages UndoFree(const CallSite& call, const Free& free);
  std::optional<Verdict::Freed> TryFree(const CallSite& call, const Free& free);
  std::optional<Diagnosis> DiagnoseFree(const CallSite& call, const Free& free, Locator locator);
  void CheckBytesBehind(const Allocation& allocation);
  void OnContextEnd(const Operation& operation, const EndContext& end);
  void ForgetAll(absl::FunctionRef<bool(const Allocation&)> which);

  // transfers.cpp
  // A symbol stands for its variable on `device`.
  Side Locate(Side side, std::optional<int> device = std::nullopt);
  void BeforeCopy(const Operation& operation, const Copy& copy, Verdict& verdict);
  void BeforeFill(const Operation& operation, const Fill& fill, Verdict& verdict);
  void BeforePlacement(const CallSite& call, const PlaceManaged& placement, Verdict& verdict);
  std::optional<Diagnosis> CheckPointers(const Operation& operation, std::span<Side* const> sides,
                                         Verdict& verdict);
  std::optional<Diagnosis> CheckKind(const CallSite& call, CopyKind kind, Verdict& verdict);
  std::optional<Diagnosis> CheckExtent(const CallSite& call, const Side& side, uint64_t other_pitch,
                                       Verdict& verdict);
  void ReportTransfer(std::optional<Diagnosis> diagnosis, Verdict& verdict);
  DeviceContents ContentsOf(const Side& side);
  // Says whether it has reported the size.
  bool RejectOverflowedSize(const CallSite& call, const Box& box, Verdict& verdict);

  // transfer_effects.cpp
  void AfterCopy(const Operation& operation, const Verdict& verdict);
  void AfterFill(const CallSite& call, const Side& destination);
  void NoteFilled(const CallSite& call, const Side& destination,
                  std::optional<CopyKind> copy = std::nullopt);
  void CheckDownloaded(const CallSite& call, const Side& source);
  std::optional<Diagnosis> DiagnoseDownload(const CallSite& call, const Side& source,
                                            IsExcused is_excused);
  void Advise(const CallSite& call, const Verdict& verdict, CopyKind direction);

  // kernels.cpp
  void BeforeLaunch(const Operation& operation, const LaunchKernel& launch, Verdict& verdict);
  void FollowArguments(const Operation& operation, const LaunchKernel& launch, Verdict& verdict);
  void SuspectShortGrid(const Operation& operation, const LaunchKernel& launch);
  bool CanRun(const LaunchKernel& launch) const;
  uint64_t PitchOfTwin(const Allocation& allocation, StackId launch);
  // For a finding about this unwritten byte.
  void ExplainUnwritten(Address byte, Finding& finding);
  // Gives the finding if the configuration or the stream explains the failure, and the damage in
  // any case.
  std::optional<Finding> OnFailedLaunch(const Operation& operation, const LaunchKernel& launch,
                                        const CallStatus& status, Damages& causes);
  std::optional<Diagnosis> DiagnoseWrongDevice(const BadAccess& access) const;
  Diagnosis Diagnose(BadAccess access);
  // What would explain that a load found unwritten bytes.
  Damages DamagesBehind(const UndefinedOrigin& origin) const;

  // routines.cpp
  void BeforeRoutine(const Operation& operation, const Routine& routine, Verdict& verdict);
  // `index` is one of the operand's bases.
  std::optional<Diagnosis> CheckOperand(const Operation& operation, const Routine& routine,
                                        const Operand& operand, size_t index);
  Finding ExplainOverrunOf(const CallSite& call, const Routine& routine, const Operand& operand,
                           const Side& side) const;
  // Whether the allocation's history shows that none of the bytes has been written.
  bool IsUnwritten(const Side& side);
  void AddUnwritten(Address pointer, Damages& damages) const;
  void AfterRoutine(const Routine& routine);
  Footprint FootprintOf(const Routine& routine) const;

  // textures.cpp
  Side LocateArray(Side side) const;
  void SuspectArrayOverrun(const CallSite& call, const Copy& copy, Verdict& verdict) const;
  // Before the upload counts as written.
  void NoteArrayUpload(const CallSite& call, const Side& destination);
  TextureName TextureNameOf(TextureKind kind, uint64_t handle, int device) const;
  void BeforeTextureCreation(const Operation& operation, const CreateTexture& request,
                             Verdict& verdict);
  void AfterTextureCreation(const Operation& operation, const CreateTexture& request,
                            const Place& memory);
  void BeforeTextureDestruction(const Operation& operation, const DestroyTexture& request,
                                Verdict& verdict);
  void CheckTextureArguments(const Operation& operation, const LaunchKernel& launch,
                             std::span<const TextureArgument> uses);
  std::optional<Diagnosis> DiagnoseStaleTexture(const TextureUser& user,
                                                const TextureObject& object) const;
  std::optional<Diagnosis> DiagnoseUnwrittenTexture(const TextureUser& user,
                                                    const TextureObject& object);
  Diagnosis DiagnoseHandle(const TextureUser& user, uint64_t handle, int device) const;
  Diagnosis Diagnose(const KernelSite& site, const TexelFault& fault);

  // ordering.cpp
  void BeforeOrdering(const Operation& operation, Verdict& verdict);
  void BeforeOrderingGraph(const Operation& operation, const LaunchGraph& launch, Verdict& verdict);
  void AfterOrdering(const Operation& operation, const Verdict& verdict);
  bool WritesHostMemory(const LaunchKernel& launch) const;
  bool TellsHost(const Operation& operation) const;
  order::VectorClock ClockOf(const Operation& operation, const HostWait& wait);
  // `effect` may be null.
  order::Work WorkOf(const Operation& operation, const Side& destination, const Side& source,
                     const WorkEffect* effect);
  void AddUse(const Side& side, UseKind kind, order::Work& work) const;
  void AddFootprint(const Footprint& footprint, order::Work& work) const;
  // For a launch whose footprint, if it has one, is only a sample.
  void GuessAbout(const LaunchKernel& launch, order::Work& work);
  void Submit(const Operation& operation, const Verdict& verdict);
  void OnBlockingFree(const Operation& operation, const Free& free, const Verdict& verdict);
  void AwaitOnHost(const CallSite& call, const order::VectorClock& clock);
  void ReportRaces(const std::vector<order::Race>& races);
  void RecordWork(const Operation& operation, const Side& destination, const Side& source,
                  const order::Submission::Entry& entry);

  // graph_ordering.cpp
  // The destination and the source.
  std::pair<Side, Side> SidesOf(const Operation& node) const;
  void SurveyNodes(ExecutableGraph& graph);
  std::vector<order::Work> WorkOfNodes(const ExecutableGraph& graph,
                                       const std::vector<WorkEffect>& effects, Coverage coverage);
  void SubmitGraph(const Operation& operation, const LaunchGraph& launch, const Verdict& verdict);

  // graphs.cpp
  void RememberNodeStack(const Operation& node, const Verdict& verdict);
  std::shared_ptr<ExecutableGraph> FindExecutable(cudaGraphExec_t executable);
  void KeepNode(Operation& node);
  void OnExecutableNodeSet(const Operation& node);
  void BeforeReplay(const CallSite& call, const LaunchGraph& launch, Verdict& verdict);
  void AfterReplay(const CallSite& call, const LaunchGraph& launch);
  void CheckLastDownloads(const ExecutableGraph& graph);

  const AnalyzerSettings settings_;
  Surroundings& surroundings_;
  FindingSink& sink_;  // findings go through consequences_
  DeviceFacts* device_ = nullptr;
  bool launches_block_ = false;  // by CUDA_LAUNCH_BLOCKING
  ShadowMap map_;
  Handles handles_;
  Shortfalls shortfalls_;
  TextureObjects textures_;
  Failures failures_;
  Consequences consequences_;
  order::WorkOrder order_;
  order::Sampling sampling_;
  std::unique_ptr<Advisor> advisor_;  // null unless advice is asked for
  LeakTally leaks_;                   // under the shadow map's lock

  // Launches and other work that may have written any allocation.
  std::atomic<uint64_t> unseen_writes_ = 0;
  std::atomic<uint64_t> frees_of_operands_ = 0;  // of memory that an executable graph uses
  std::atomic<bool> has_unseen_writer_ = false, has_pool_blocks_ = false, has_graph_memory_ = false;
  std::atomic<bool> has_host_visible_memory_ = false, has_managed_variables_ = false;
  std::atomic<bool> has_unseen_array_writes_ = false;  // by calls that are not followed
  std::atomic<bool> has_uncomputed_results_ = false;   // within the host's reach
  std::atomic<StackId> last_launch_ = StackId::kNone;
  std::atomic<bool> has_pitched_memory_ = false;
  // The latest free of a null pointer, and the latest allocation then and now.
  std::atomic<StackId> null_free_ = StackId::kNone;
  std::atomic<uint64_t> id_at_null_free_ = 0, last_id_ = 0;

  Mutex graphs_mutex_;  // a leaf
  absl::flat_hash_map<cudaGraphExec_t, std::shared_ptr<ExecutableGraph>> graphs_
      ABSL_GUARDED_BY(graphs_mutex_);
  // A driver's graph does not say where its nodes were made, so they are known by what they do.
  absl::flat_hash_map<size_t, StackId> node_sites_ ABSL_GUARDED_BY(graphs_mutex_);
};

}  // namespace cudacheck
