#include "device/cpu/runtime/modules.h"

#include <algorithm>

#include "device/cpu/runtime/card.h"
#include "device/cpu/runtime/work.h"
#include "ptx/fatbinary.h"

namespace cudacheck::cpu::cudart {
namespace {

Gap GapFor(const absl::Status& status, const std::string& path) {
  Gap gap;
  if (absl::IsNotFound(status)) {
    gap.cause = path + " holds no PTX for its device code, and the CPU device runs only PTX";
    gap.way_out =
        "compile with -arch=sm_XX, or add code=compute_XX to -gencode (`cudacheck build` does so); "
        "or run on a GPU.";
  } else {
    gap.cause =
        "the device code of " + path + " cannot be loaded: " + std::string(status.message());
    gap.way_out = "run this program on a GPU, with device=gpu.";
  }
  if (Call* call = Call::Current()) gap.traces.push_back({Role::kHere, call->Stack()});
  return gap;
}

// Newer runtimes take an unknown address for a cudaKernel_t.
cudaError_t NotAKernel(const void* stub) {
  return stub != nullptr && Call::Current()->entry().library->RuntimeVersion() >= 12080
             ? cudaErrorInvalidResourceHandle
             : cudaErrorInvalidDeviceFunction;
}

}  // namespace

LaunchLimits Function::Limits() const {
  LaunchLimits limits;
  limits.kernel_threads_per_block = facts.max_threads;
  limits.static_shared_bytes = facts.static_shared_bytes;
  limits.dynamic_shared_bytes = dynamic_shared_limit;
  limits.opt_in_shared_bytes = card::kOptInSharedBytes;
  return limits;
}

Modules::Modules(const DeviceContext& context, engine::Engine& engine, Allocations& allocations,
                 std::function<void()> await_engine)
    : context_(context),
      engine_(engine),
      allocations_(allocations),
      await_engine_(std::move(await_engine)) {}

void Modules::Add(const Registration& registration) {
  unindexed_.push_back(&modules_.emplace_back(Module{&registration}));
}

void Modules::Remove(const Registration& registration, bool unload) {
  auto module = std::ranges::find(modules_, &registration, &Module::registration);
  if (module == modules_.end()) return;
  // Destructors that run later may still use a managed variable.
  if (unload && !module->has_managed) {
    Unload(*module);
  } else {
    kept_programs_.push_back(std::move(module->program));
  }
  absl::erase_if(symbols_, [&](const auto& entry) { return entry.second.module == &*module; });
  modules_.erase(module);
  // A template's stub is registered by every module that instantiates it; another now takes over.
  unindexed_.clear();
  for (Module& other : modules_) unindexed_.push_back(&other);
}

Modules::Symbol* Modules::Find(const void* symbol, bool is_kernel) {
  for (Module* module : unindexed_) {
    for (const RegisteredKernel& kernel : module->registration->kernels) {
      symbols_.try_emplace(kernel.stub, Symbol{module, kernel.name, true});
    }
    for (const RegisteredVariable& variable : module->registration->variables) {
      symbols_.try_emplace(variable.stand_in, Symbol{module, variable.name});
    }
  }
  unindexed_.clear();
  auto found = symbols_.find(symbol);
  return found == symbols_.end() || found->second.is_kernel != is_kernel ? nullptr : &found->second;
}

bool Modules::IsKernel(const void* stub) { return Find(stub, true) != nullptr; }

cudaError_t Modules::FindFunction(const void* stub, Function*& function) {
  Symbol* symbol = Find(stub, true);
  if (symbol == nullptr) return NotAKernel(stub);
  if (symbol->function == nullptr || symbol->function->kernel == nullptr) {
    Module& module = *symbol->module;
    if (cudaError_t status = Load(module)) return status;
    symbol = Find(stub, true);  // loading may have waited, and the table grown meanwhile
    engine::Kernel* kernel = module.program->FindKernel(symbol->name);
    if (kernel == nullptr) {
      context_.sink.ReportGap(GapFor(absl::NotFoundError(""), module.registration->module_path));
      return cudaErrorNoKernelImageForDevice;
    }
    if (symbol->function == nullptr) {
      symbol->function = &functions_.emplace_back(Function{stub, kernel->facts()});
      module.functions.push_back(symbol->function);
    }
    Function& found = *symbol->function;
    found.kernel = kernel;
    found.dynamic_shared_limit =
        card::kSharedBytes - std::min(card::kSharedBytes, found.facts.static_shared_bytes);
    found.carveout = -1;
  }
  function = symbol->function;
  return cudaSuccess;
}

cudaError_t Modules::Refresh(const Function& function) {
  if (function.kernel != nullptr) return cudaSuccess;
  Function* current = nullptr;
  if (cudaError_t status = FindFunction(function.stub, current)) return status;
  return current == &function ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t Modules::FindVariable(const void* stand_in, Range& range) {
  Symbol* symbol = Find(stand_in, false);
  if (symbol == nullptr) return cudaErrorInvalidSymbol;
  Module& module = *symbol->module;
  if (cudaError_t status = Load(module)) return status;
  auto variable = module.variables.find(stand_in);
  if (variable == module.variables.end()) return cudaErrorInvalidSymbol;
  range = variable->second;
  return cudaSuccess;
}

cudaError_t Modules::Initialize(void** handle) {
  for (Module& module : modules_) {
    if (module.registration->handle != handle) continue;
    bool needed = std::ranges::any_of(module.registration->variables, &RegisteredVariable::managed);
    return needed ? Load(module) : cudaSuccess;
  }
  return cudaErrorInvalidResourceHandle;
}

cudaError_t Modules::Load(Module& module) {
  if (module.program == nullptr) await_engine_();
  if (module.program != nullptr || module.failure != cudaSuccess) return module.failure;
  if (absl::Status status = Build(module); !status.ok()) {
    context_.sink.ReportGap(GapFor(status, module.registration->module_path));
    module.failure =
        absl::IsNotFound(status) ? cudaErrorNoKernelImageForDevice : cudaErrorNotSupported;
    return module.failure;
  }
  PublishVariables(module);
  return cudaSuccess;
}

absl::Status Modules::Build(Module& module) {
  absl::StatusOr<ptx::DeviceCode> code = ptx::ReadDeviceCode(
      module.registration->wrapper, card::kArchitecture, ptx::PtxChoice::kNearest);
  if (!code.ok()) return code.status();
  auto program = engine_.Load(std::move(code->modules), module.registration->module_path);
  if (!program.ok()) return absl::InvalidArgumentError(program.status().message());
  module.program = *std::move(program);
  return absl::OkStatus();
}

void Modules::PublishVariables(Module& module) {
  absl::flat_hash_map<std::string, const RegisteredVariable*> registered;
  for (const RegisteredVariable& variable : module.registration->variables) {
    registered.emplace(variable.name, &variable);
  }
  for (const engine::ProgramVariable& variable : module.program->variables()) {
    auto found = registered.find(variable.name);
    void* stand_in = found == registered.end() ? nullptr : found->second->stand_in;
    if (stand_in != nullptr) module.variables.emplace(stand_in, variable.range);
    if (stand_in != nullptr && found->second->managed) {
      // The program names a managed variable by its own address.
      void* address = PointerTo(variable.range.begin);
      *static_cast<void**>(stand_in) = address;
      stand_in = address;
      symbols_.try_emplace(address, Symbol{&module, found->second->name});
      module.variables.emplace(address, variable.range);
      module.has_managed = true;
      allocations_.AddManagedVariable(variable.range);
    }
    context_.observer.OnVariable(variable.name, variable.kind, variable.range, AddressOf(stand_in),
                                 /*device=*/0);
  }
}

void Modules::Unload(Module& module) {
  for (Function* function : module.functions) function->kernel = nullptr;
  module.variables.clear();
  module.program.reset();
}

void Modules::Reset() {
  for (Module& module : modules_) {
    // The host asks for a managed variable's address only once.
    if (!module.has_managed) Unload(module);
  }
}

}  // namespace cudacheck::cpu::cudart
