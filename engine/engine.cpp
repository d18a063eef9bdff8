// Runs a launch from start to end: its grid, its children, and the reports.
#include "engine/engine.h"

#include <unistd.h>

#include "base/assertion.h"
#include "base/exhaustion.h"
#include "engine/decode/loaded_program.h"
#include "engine/instructions/instructions.h"
#include "engine/run/launch_state.h"
#include "engine/run/worker_pool.h"

namespace cudacheck::engine {
namespace {

class WarpEngine final : public Engine {
 public:
  WarpEngine(const EngineSettings& settings, DeviceMemory& memory, StackDepot& stacks,
             DeviceObserver& observer, GapSink& sink)
      : services_{settings, memory, stacks, observer, sink}, pool_(settings.cpu_threads) {
    memory.on_exhaustion = [this] { DieOfExhaustion(); };
  }
  ~WarpEngine() override { services_.memory.on_exhaustion = nullptr; }

  absl::StatusOr<std::unique_ptr<Program>> Load(std::vector<ptx::Module> modules,
                                                std::string_view binary) override {
    return LoadedProgram::Load(std::move(modules), binary, services_.memory, LowerInstruction);
  }

  RunResult Run(Kernel& kernel, const Launch& launch, std::span<const std::byte> parameters,
                bool cooperative) override {
    RunResult result;
    RunGrid(kernel.code(), launch, parameters, cooperative ? FreshWorkspace() : 0, result);
    RunChildren(result);
    services_.children.Finish();
    MergeRanges(result.footprint.read);
    MergeRanges(result.footprint.written);
    return result;
  }

  EngineLimits& limits() override { return services_.limits; }
  bool WaitsForHost() const override { return services_.waits_for_host; }
  bool HeapWasUsed() const override { return services_.heap.was_used(); }
  void Reset() override { services_.heap.Reset(); }

 private:
  [[noreturn]] void DieOfExhaustion() {
    const MutexLock lock(dying_);  // workers tend to run out together, and only one should speak
    Gap gap{"the CPU device ran out of memory", std::string(WayOutOfShortage(Resource::kMemory))};
    if (LaunchState* launch = running_) {
      launch->faults.ReportSoFar();
      gap.traces = {{Role::kLaunched, launch->config.stack}};
    }
    services_.sink.ReportGap(gap);
    std::fflush(stdout);
    _exit(kIncompleteStatus);  // the preload interposes this, and writes the summary
  }

  void RunGrid(const KernelCode& code, const Launch& launch, std::span<const std::byte> parameters,
               Address workspace, RunResult& result) {
    LaunchState state(services_, code, launch, parameters, workspace);
    running_ = &state;
    pool_.Run(state);
    running_ = nullptr;
    services_.waits_for_host = false;
    state.printed.Flush();
    result.outcome = state.faults.Report();
    state.footprint.Finish(result.footprint);
  }

  // A grid's children run after it, each with all its own descendants, and its tail launches last.
  void RunChildren(RunResult& result) {
    std::vector<ChildWork> pending;
    uint32_t grids = 0;
    while (true) {
      std::vector<ChildWork> children = services_.children.Take();
      pending.insert(pending.end(), std::move_iterator(children.rbegin()),
                     std::move_iterator(children.rend()));
      if (pending.empty() || result.outcome != Outcome::kDone) return;
      ChildWork child = std::move(pending.back());
      pending.pop_back();
      if (child.kernel != nullptr) {
        child.launch.child_grid = ++grids;
        RunGrid(*child.kernel, child.launch, child.parameters, /*workspace=*/0, result);
      } else {
        child.transfer();
      }
    }
  }

  // Cooperative groups keep their grid barrier in memory that the driver provides.
  Address FreshWorkspace() {
    constexpr uint64_t kBytes = 64;
    if (!workspace_) workspace_ = services_.memory.Allocate(kBytes, MemoryKind::kGlobalVariable);
    if (!workspace_) DieOfExhaustion();
    services_.memory.Set(*workspace_, 0, kBytes);
    return *workspace_;
  }

  Services services_;
  WorkerPool pool_;
  Mutex dying_;
  std::atomic<LaunchState*> running_ = nullptr;
  std::optional<Address> workspace_;
};

}  // namespace

std::unique_ptr<Engine> Engine::Create(const EngineSettings& settings, DeviceMemory& memory,
                                       StackDepot& stacks, DeviceObserver& observer,
                                       GapSink& sink) {
  return std::make_unique<WarpEngine>(settings, memory, stacks, observer, sink);
}

}  // namespace cudacheck::engine
