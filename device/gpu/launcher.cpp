#include "device/gpu/launcher.h"

#include <bit>
#include <chrono>
#include <cstring>
#include <future>
#include <memory>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "base/own_threads.h"
#include "device/gpu/last_error.h"
#include "device/gpu/wait_notice.h"
#include "engine/kernel_description.h"

namespace cudacheck::gpu {
namespace {

constexpr std::chrono::seconds kLongestWaitAtExit(10);

TwinRequest RequestOf(const Operation& operation, const LaunchKernel& kernel) {
  const Dim3 block = kernel.kernel->info.shape.Apply(kernel.launch).block;
  return {.shape = {{block.x, block.y, block.z}, kernel.launch.dynamic_shared_bytes},
          .is_cooperative = kernel.cooperative,
          .is_for_graph = operation.is_node()};
}

}  // namespace

Launcher::Launcher(const Driver& driver, const DeviceContext& context, ObjectTable& table)
    : driver_(driver),
      context_(context),
      table_(table),
      catalog_(driver, context.modules, context.options.instrument),
      twins_(driver, context, catalog_, table) {}

const KnownKernel* Launcher::FindKernel(const void* function) {
  KnownKernel* kernel = context_.modules.FindKernel(function);
  if (kernel == nullptr || IsOfOtherContext(driver_, *kernel->module)) return nullptr;
  if (!kernel->described) {
    const MutexLock lock(mutex_);
    catalog_.Describe(*kernel);
  }
  return kernel;
}

const KnownKernel* Launcher::KernelOfTwin(CUfunction checked) {
  const MutexLock lock(mutex_);
  return twins_.KernelOf(checked);
}

const TwinFamily* Launcher::FamilyOf(const KnownKernel& kernel) {
  const MutexLock lock(mutex_);
  return twins_.FamilyOf(kernel).value_or(nullptr);
}

LaunchLimits Launcher::LimitsOf(const KnownKernel* kernel) {
  const auto of_device = [&](CUdevice_attribute attribute) -> uint32_t {
    return DeviceAttribute(driver_, attribute);
  };
  LaunchLimits limits{
      .grid = {of_device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
               of_device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
               of_device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
      .block = {of_device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                of_device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                of_device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
      .device_threads_per_block = of_device(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .opt_in_shared_bytes = of_device(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
  limits.dynamic_shared_bytes = limits.opt_in_shared_bytes;
  if (CUfunction original = kernel != nullptr ? OriginalFunction(driver_, *kernel) : nullptr) {
    limits.shape = kernel->info.shape;
    limits.shape.allows_large_clusters = true;  // the function's attribute is not asked for
    limits.kernel_threads_per_block =
        FunctionAttribute(driver_, original, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    limits.static_shared_bytes =
        FunctionAttribute(driver_, original, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    limits.dynamic_shared_bytes =
        FunctionAttribute(driver_, original, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  }
  return limits;
}

void Launcher::ResolveVariable(const void* stand_in) {
  const MutexLock lock(mutex_);
  const auto [module, variable] = context_.modules.FindVariable(stand_in);
  if (variable == nullptr || variable->kind == MemoryKind::kManaged) return;
  const Library& runtime = *module->runtime;
  void* address = nullptr;
  {
    const LastErrorKeeper keeper(runtime);
    if (CUDACHECK_ORIGINAL(runtime, cudaGetSymbolAddress)(&address, stand_in) != cudaSuccess)
      return;
  }
  twins_.Announce(*module, variable->name, variable->kind, {AddressOf(address), variable->size});
  twins_.PrepareVariable(*module, variable->name);
}

void Launcher::OnVariableFound(const Registration& module, const std::string& name,
                               Address address) {
  const MutexLock lock(mutex_);
  const absl::StatusOr<ModuleCode>& code = catalog_.CodeOf(module);
  const ptx::Variable* variable = code.ok() ? code->program->FindVariable(name) : nullptr;
  if (variable == nullptr) return;
  twins_.Announce(module, name, KindOf(*variable), {address, variable->Size()});
  twins_.PrepareVariable(module, name);
}

void Launcher::OnSettingsChanged() {
  const MutexLock lock(mutex_);
  twins_.OnSettingsChanged();
}

void Launcher::OnWaitingWork() {
  const MutexLock lock(mutex_);
  twins_.OnWaitingWork();
}

void Launcher::Unload(const Registration& module) {
  // At exit it would only cost time, and the driver may be gone.
  if (exiting_) return;
  bool has_twins = false;
  {
    const MutexLock lock(mutex_);
    has_twins = twins_.HasTwins(module);
  }
  // Their faults cannot be read without them.
  if (has_twins) Drain();
  const MutexLock lock(mutex_);
  twins_.Unload(&module, 0);
  catalog_.Forget(module);
}

void Launcher::UnloadTwinsOf(uint64_t context) {
  const MutexLock lock(mutex_);
  twins_.Unload(nullptr, context);
}

std::unique_ptr<ContextState> Launcher::ForgetContext(uint64_t context) {
  const MutexLock lock(mutex_);
  return twins_.ForgetContext(context);
}

ObjectBounds Launcher::BoundsOfArgument(Address pointer, uint32_t alignment, int device) const {
  std::optional<ObjectBounds> bounds;
  if (pointer >= kLowestPointer && !table_.IsHiddenFrom(device, pointer)) {
    bounds = table_.BoundsOf(pointer);
    // One that lies just outside an allocation is judged by where it leads.
    const bool near =
        !bounds && (table_.BoundsOf(pointer - kPadding) || table_.BoundsOf(pointer + kPadding));
    if (!bounds && !near && AskAbout(driver_, pointer)) bounds = {0, ObjectBounds::kEverything};
  }
  if (!bounds) return {pointer, ObjectBounds::kExamine | ObjectBounds::kUnknown};
  if (pointer % alignment != 0) bounds->size |= ObjectBounds::kExamine | ObjectBounds::kMisaligned;
  return *bounds;
}

CUresult Launcher::Submit(const Operation& operation, const LaunchKernel& kernel,
                          CUfunction function, void** arguments) const {
  const Dim3 &grid = kernel.launch.grid, &block = kernel.launch.block;
  const auto shared_bytes = static_cast<unsigned>(kernel.launch.dynamic_shared_bytes);
  const Driver::KernelNode node{function, grid, block, shared_bytes, arguments, nullptr};
  const NodeEdit& edit = operation.edit;
  if (edit.kind == NodeEdit::Kind::kAdd) return driver_.set_kernel_node(*edit.result, &node);
  if (edit.kind == NodeEdit::Kind::kSet) return driver_.set_kernel_node(edit.node, &node);
  if (edit.kind == NodeEdit::Kind::kSetInExecutable) {
    return driver_.set_executable_kernel_node(edit.executable, edit.node, &node);
  }
  if (!kernel.attributes.empty()) {
    static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
    auto* attributes = const_cast<cudaLaunchAttribute*>(kernel.attributes.data());
    const CUlaunchConfig config{grid.x,
                                grid.y,
                                grid.z,
                                block.x,
                                block.y,
                                block.z,
                                shared_bytes,
                                operation.stream,
                                reinterpret_cast<CUlaunchAttribute*>(attributes),
                                static_cast<unsigned>(kernel.attributes.size())};
    return driver_.launch_extended(&config, function, arguments, nullptr);
  }
  if (kernel.cooperative) {
    return driver_.launch_cooperative(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                      shared_bytes, operation.stream, arguments);
  }
  return driver_.launch(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                        operation.stream, arguments, nullptr);
}

absl::StatusOr<TwinLaunch> Launcher::ChooseTwin(const Operation& operation,
                                                const LaunchKernel& kernel) {
  const absl::StatusOr<TwinFamily*>& found = twins_.FamilyOf(*kernel.kernel);
  if (!found.ok()) return found.status();
  if (*found == nullptr) return TwinLaunch();
  TwinFamily& family = **found;
  const size_t member = family.IndexOf(*kernel.kernel);
  if (kernel.launch.block.Volume() > family.source().members[member].most_threads)
    return TwinLaunch();
  TwinRequest request = RequestOf(operation, kernel);
  const absl::StatusOr<const InstrumentedModule*> instrumented = family.CodeFor(request);
  if (!instrumented.ok()) return instrumented.status();
  const InstrumentedModule& code = **instrumented;

  TwinLaunch twin{.code = &code, .parameter_count = code.kernels[member].parameter_count};
  const LaunchWord word{table_.NextLaunch(), static_cast<uint32_t>(kernel.launch.stack)};
  twin.added.reserve(1 + 2 * code.kernels[member].pointers.size());
  twin.added.push_back(std::bit_cast<uint64_t>(word));
  bool can_defer = true;
  uint64_t flags = 0;
  for (const PointerArgument& argument : code.kernels[member].pointers) {
    Address pointer = 0;
    std::memcpy(&pointer,
                static_cast<const char*>(kernel.arguments[argument.parameter]) + argument.offset,
                sizeof pointer);
    const ObjectBounds bounds = BoundsOfArgument(pointer, argument.alignment, operation.device);
    twin.added.insert(twin.added.end(), {bounds.low, bounds.size});
    can_defer &= CanDefer(bounds);
    flags |= bounds.size;
  }
  if (code.needs_table || (flags & (ObjectBounds::kMayBeShifted | ObjectBounds::kUnknown)) != 0) {
    if (absl::Status status = family.state().Upload(table_); !status.ok()) return status;
  }

  // The large kernels of Thrust and CUB get pointers into the middle of their own storage.
  const bool may_be_shifted = (flags & ObjectBounds::kMayBeShifted) != 0 &&
                              !(kernel.kernel->info.is_of_library && family.IsLarge(request));
  request.may_defer = !code.defers || (can_defer && !may_be_shifted);
  absl::StatusOr<CUfunction> function = family.FunctionFor(member, request);
  if (!function.ok() && !request.may_defer && can_defer) {
    // Its calls can make a large kernel too much for the assembler. Few pointers are really
    // shifted, so it is better to hold them to their allocations than to check nothing.
    request.may_defer = true;
    function = family.FunctionFor(member, request);
  }
  if (!function.ok()) return function.status();
  if (code.defers && request.may_defer) {
    for (size_t size = 2; size < twin.added.size(); size += 2)
      twin.added[size] &= ~ObjectBounds::kMayBeShifted;
  }
  twin.function = *function;
  family.state().launched = true;
  return twin;
}

TwinLaunch Launcher::Prepare(const Operation& operation, const LaunchKernel& kernel) {
  if (kernel.kernel == nullptr || kernel.kernel->info.may_wait) OnWaitingWork();
  if (!kernel.HasAllArguments() || kernel.launch.dynamic_shared_bytes > UINT32_MAX) {
    return {};
  }
  const MutexLock lock(mutex_);
  absl::StatusOr<TwinLaunch> twin = ChooseTwin(operation, kernel);
  twins_.NoteUnchecked(*kernel.kernel, twin.status());
  return std::move(twin).value_or(TwinLaunch());
}

bool Launcher::SubmitTwin(const Operation& operation, const LaunchKernel& kernel, TwinLaunch twin) {
  if (twin.function == nullptr) return false;
  if (twin.code->has_unchecked_accesses)
    context_.sink.ReportLapse({"out-of-bounds", "in tensor copies and other rare instructions"});
  absl::InlinedVector<void*, 16> arguments(kernel.arguments,
                                           kernel.arguments + twin.parameter_count);
  arguments.push_back(twin.added.data());
  return Submit(operation, kernel, twin.function, arguments.data()) == CUDA_SUCCESS;
}

cudaError_t Launcher::Launch(const Operation& operation, const LaunchKernel& kernel,
                             TwinLaunch twin, const Call& call) {
  // The runtime makes a node from the program's own parameters, which is then switched to the twin.
  const bool edits_graph = operation.is_node() && operation.edit.kind != NodeEdit::Kind::kCapture;
  if (cudaError_t status = edits_graph ? call.forward() : cudaSuccess) return status;
  if (SubmitTwin(operation, kernel, std::move(twin))) return cudaSuccess;
  const cudaError_t status = edits_graph ? cudaSuccess : call.forward();
  if (status == cudaSuccess) ++unchecked_;
  return status;
}

cudaError_t Launcher::LaunchGraph(const Call& call) {
  {
    const MutexLock lock(mutex_);
    // If this fails, so will the launch.
    if (ContextState* state = twins_.CurrentState()) state->Upload(table_).IgnoreError();
  }
  return call.forward();
}

void Launcher::Collect(Collection when) {
  std::vector<KernelFault> faults;
  {
    const MutexLock lock(mutex_);
    faults = twins_.TakeFaults(when);
  }
  if (!faults.empty()) context_.observer.OnKernelFaults(faults);
}

void Launcher::Await(CUstream stream) {
  {
    const MutexLock lock(mutex_);
    ContextState* state = twins_.CurrentState();
    if (state == nullptr || !state->launched) return;
    // Other threads' streams may still have kernels that nobody has waited for.
    state->launched = stream == CU_STREAM_PER_THREAD;
  }
  const bool failed = driver_.synchronize_stream(stream) != CUDA_SUCCESS;
  Collect(failed ? Collection::kAfterFailure : Collection::kIfWritten);
}

void Launcher::Drain(CUcontext only) {
  std::vector<CUcontext> contexts;
  {
    const MutexLock lock(mutex_);
    for (const ContextState* state : twins_.States()) {
      if (only == nullptr || state->context() == only) contexts.push_back(state->context());
    }
  }
  if (contexts.empty()) return;
  // Unchecked, a program may exit while an endless kernel runs.
  const auto wait = std::make_shared<std::packaged_task<void()>>([this, contexts] {
    for (CUcontext context : contexts) {
      driver_.set_context(context);
      driver_.synchronize();
    }
  });
  const std::future<void> done = wait->get_future();
  StartThread("cudacheck-wait", [wait] { (*wait)(); });
  const bool ended = [&] {
    const WaitNotice notice(
        context_.sink, "waiting for kernels that are still running, to collect their findings");
    return done.wait_for(kLongestWaitAtExit) == std::future_status::ready;
  }();
  Collect(Collection::kAfterFailure);
  // A thread may report its faults only as it ends.
  if (!ended) context_.sink.ReportGap(WorkStillRunning());
}

void Launcher::DrainAtExit() {
  exiting_ = true;
  Drain();
  EndCompiles();
}

void Launcher::EndCompiles() {
  const MutexLock lock(mutex_);
  twins_.EndCompiles();
}

}  // namespace cudacheck::gpu
