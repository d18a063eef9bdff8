#include "device/gpu/launcher.h"

#include <chrono>
#include <cstring>
#include <future>
#include <thread>

#include "absl/container/inlined_vector.h"
#include "device/gpu/last_error.h"

namespace cudacheck::gpu {
namespace {

constexpr std::chrono::seconds kLongestWaitAtExit(10);

}  // namespace

Launcher::Launcher(const Driver& driver, const DeviceContext& context, ObjectTable& table)
    : driver_(driver),
      context_(context),
      table_(table),
      catalog_(driver, context.options.instrument),
      twins_(driver, context, catalog_, table) {}

void Launcher::AddModule(const Registration& module) {
  const std::lock_guard lock(mutex_);
  catalog_.Add(module);
}

void Launcher::RemoveModule(const Registration& module) {
  const std::lock_guard lock(mutex_);
  twins_.RemoveModule(module);
  catalog_.Remove(module);
}

void Launcher::AddHandle(const void* handle, const void* stub) {
  const std::lock_guard lock(mutex_);
  catalog_.AddHandle(handle, stub);
}

const KernelInfo* Launcher::FindKernel(const void* function) {
  const std::lock_guard lock(mutex_);
  const KnownKernel* kernel = catalog_.FindKernel(function);
  return kernel != nullptr ? &kernel->info : nullptr;
}

LaunchLimits Launcher::LimitsOf(const void* function) {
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
  const std::lock_guard lock(mutex_);
  const KnownKernel* kernel = catalog_.FindKernel(function);
  if (CUfunction original = kernel != nullptr ? OriginalFunction(*kernel) : nullptr) {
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
  const std::lock_guard lock(mutex_);
  const auto [module, variable] = catalog_.FindVariable(stand_in);
  if (variable == nullptr || variable->managed) return;
  const Library& runtime = *module->registration->runtime;
  void* address = nullptr;
  {
    const LastErrorKeeper keeper(runtime);
    const auto find = runtime.Original<cudaError_t(void**, const void*)>("cudaGetSymbolAddress");
    if (find(&address, stand_in) != cudaSuccess) return;
  }
  twins_.Announce(
      *module, variable->name,
      variable->constant != 0 ? MemoryKind::kConstantVariable : MemoryKind::kGlobalVariable,
      {reinterpret_cast<Address>(address), variable->size});
  twins_.PrepareVariable(*module, variable->name);
}

void Launcher::OnSettingsChanged() {
  const std::lock_guard lock(mutex_);
  twins_.OnSettingsChanged();
}

void Launcher::ForgetContext(uint64_t context) {
  const std::lock_guard lock(mutex_);
  twins_.ForgetContext(context);
}

ObjectBounds Launcher::BoundsOfArgument(Address pointer, uint32_t alignment) const {
  std::optional<ObjectBounds> bounds;
  if (pointer >= kLowestPointer) {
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

bool Launcher::Submit(const KernelCall& call,
                      absl::FunctionRef<CUresult(CUfunction, void**)> submit) {
  absl::InlinedVector<uint64_t, 33> added(1);
  absl::InlinedVector<void*, 16> arguments;
  CUfunction function = nullptr;
  {
    const std::lock_guard lock(mutex_);
    const KnownKernel* kernel = catalog_.FindKernel(call.function);
    if (kernel == nullptr) return false;
    const Twin& twin = twins_.Find(*kernel, true);
    if (twin.checked == nullptr ||
        (call.arguments == nullptr && twin.layout->parameter_count != 0) ||
        Dim3{call.block.x, call.block.y, call.block.z}.Volume() >
            static_cast<uint64_t>(twin.most_threads) ||
        call.shared_bytes > UINT32_MAX) {
      return false;
    }
    const LaunchWord word{table_.NextLaunch(), static_cast<uint32_t>(Call::Current()->Stack())};
    std::memcpy(added.data(), &word, sizeof word);
    bool needs_table = twin.module->needs_table, can_defer = true;
    for (const PointerArgument& argument : twin.layout->pointers) {
      Address pointer = 0;
      std::memcpy(&pointer,
                  static_cast<const char*>(call.arguments[argument.parameter]) + argument.offset,
                  sizeof pointer);
      const ObjectBounds bounds = BoundsOfArgument(pointer, argument.alignment);
      added.insert(added.end(), {bounds.low, bounds.size});
      can_defer &= CanDefer(bounds);
      needs_table |= (bounds.size & ObjectBounds::kUnknown) != 0;
    }
    if (needs_table && !twin.state->Upload(table_).ok()) return false;
    arguments.assign(call.arguments, call.arguments + twin.layout->parameter_count);
    function =
        twin.module->defers && !can_defer ? twins_.Find(*kernel, false).checked : twin.checked;
    twin.state->launched = true;
  }
  arguments.push_back(added.data());
  return function != nullptr && submit(function, arguments.data()) == CUDA_SUCCESS;
}

const void* Launcher::StubOf(CUfunction checked) {
  const std::lock_guard lock(mutex_);
  const Twin* twin = twins_.FindByChecked(checked);
  return twin != nullptr ? twin->kernel->stub : nullptr;
}

void Launcher::BeforeGraphLaunch() {
  const std::lock_guard lock(mutex_);
  // If this fails, so will the launch.
  if (ContextState* state = twins_.CurrentState()) state->Upload(table_).IgnoreError();
}

void Launcher::Collect(bool failed) {
  std::vector<BadAccess> accesses;
  {
    const std::lock_guard lock(mutex_);
    accesses = twins_.TakeFaults(failed);
  }
  for (const BadAccess& access : accesses) context_.observer.OnKernelFault(access);
}

void Launcher::Await(CUstream stream) {
  {
    const std::lock_guard lock(mutex_);
    ContextState* state = twins_.CurrentState();
    if (state == nullptr || !state->launched) return;
    // Other threads' streams may still have kernels that nobody has waited for.
    state->launched = stream == CU_STREAM_PER_THREAD;
  }
  Collect(driver_.synchronize_stream(stream) != CUDA_SUCCESS);
}

void Launcher::Drain(CUcontext only) {
  std::vector<CUcontext> contexts;
  {
    const std::lock_guard lock(mutex_);
    for (const ContextState* state : twins_.States()) {
      if (only == nullptr || state->context() == only) contexts.push_back(state->context());
    }
  }
  if (contexts.empty()) return;
  // Unchecked, a program may exit while an endless kernel runs.
  std::packaged_task<void()> wait([this, contexts] {
    for (CUcontext context : contexts) {
      driver_.set_context(context);
      driver_.synchronize();
    }
  });
  const std::future<void> done = wait.get_future();
  std::thread(std::move(wait)).detach();
  done.wait_for(kLongestWaitAtExit);
  Collect(true);
}

}  // namespace cudacheck::gpu
