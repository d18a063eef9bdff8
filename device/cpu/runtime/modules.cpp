#include "device/cpu/runtime/modules.h"

#include <algorithm>

#include "base/assertion.h"
#include "device/cpu/runtime/card.h"
#include "device/module_code.h"
#include "engine/calls/grid_barrier.h"

namespace cudacheck::cpu::cudart {
namespace {

Gap GapFor(const absl::Status& status, const std::string& path) {
  Gap gap;
  if (absl::IsNotFound(status)) {
    gap.cause = path + " holds no PTX for its device code, and the CPU device runs only PTX";
    gap.way_out =
        "compile with -lineinfo or -arch=sm_XX (`cudacheck build` does so), or run on a GPU.";
  } else {
    gap.cause =
        "the device code of " + path + " cannot be loaded: " + std::string(status.message());
    gap.way_out = kRunOnGpu;
  }
  return gap;
}

// The program lists its variables in the order of their symbols.
engine::PlacedVariables ManagedVariablesOf(const ptx::LinkedProgram& code,
                                           const engine::Program& program) {
  engine::PlacedVariables managed;
  auto symbol = code.symbols().begin();
  for (const engine::ProgramVariable& variable : program.variables()) {
    if (variable.kind != MemoryKind::kManaged) continue;
    symbol = std::find_if(symbol, code.symbols().end(), [&](const ptx::Symbol& each) {
      return each.variable != nullptr && each.variable->managed &&
             ptx::SourceName(each.name()) == variable.name;
    });
    CHECK(symbol != code.symbols().end());
    managed.emplace_back(&*symbol++, variable.range.begin);
  }
  return managed;
}

}  // namespace

LaunchLimits Function::Limits() const {
  LaunchLimits limits;
  limits.kernel_threads_per_block = facts.max_threads;
  limits.static_shared_bytes = facts.static_shared_bytes;
  limits.dynamic_shared_bytes = dynamic_shared_limit;
  limits.opt_in_shared_bytes = card::kOptInSharedBytes;
  limits.shape = facts.info.shape;
  return limits;
}

cudaError_t Modules::FindFunction(const void* stub, int runtime_version, int device,
                                  Function*& function) {
  KnownKernel* known = context_.modules.FindKernel(stub);
  if (known == nullptr) {
    // Newer runtimes take an unknown address for a cudaKernel_t.
    return stub != nullptr && runtime_version >= 12080 ? cudaErrorInvalidResourceHandle
                                                       : cudaErrorInvalidDeviceFunction;
  }
  Function& found = functions_[std::pair<const KnownKernel*, int>(known, device)];
  if (found.kernel == nullptr) {
    Instance* instance = nullptr;
    if (cudaError_t status = Load(*known->module, device, instance)) return status;
    engine::Kernel* kernel = instance->program->FindKernel(known->info.name);
    if (kernel == nullptr) {
      context_.sink.ReportGap(GapFor(absl::NotFoundError(""), known->module->binary));
      return cudaErrorNoKernelImageForDevice;
    }
    if (!known->described.exchange(true)) known->info = kernel->facts().info;
    const uint64_t static_bytes = std::min(card::kSharedBytes, kernel->facts().static_shared_bytes);
    found = {known, kernel->facts(), kernel, card::kSharedBytes - static_bytes};
    found.device = device;
    instance->functions.push_back(&found);
  }
  function = &found;
  return cudaSuccess;
}

const Function* Modules::FunctionOf(const KnownKernel* kernel, int device) const {
  const auto found = functions_.find(std::pair(kernel, device));
  return found != functions_.end() && found->second.known != nullptr ? &found->second : nullptr;
}

cudaError_t Modules::Refresh(const Function& function) {
  if (function.kernel != nullptr) return cudaSuccess;
  Function* current = nullptr;
  if (cudaError_t status = FindFunction(function.known->stub, 0, function.device, current))
    return status;
  return current == &function ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t Modules::FindVariable(const void* stand_in, int device, Range& range) {
  const absl::flat_hash_map<const void*, Range>* variables = &managed_variables_;
  if (const Registration* owner = context_.modules.FindVariable(stand_in).module) {
    Instance* instance = nullptr;
    if (cudaError_t status = Load(*owner, device, instance)) return status;
    if (instance->variables.contains(stand_in)) variables = &instance->variables;
  }
  const auto variable = variables->find(stand_in);
  if (variable == variables->end()) return cudaErrorInvalidSymbol;
  range = variable->second;
  return cudaSuccess;
}

cudaError_t Modules::FindKernel(const Registration& registration, std::string_view name,
                                int device) {
  Instance* instance = nullptr;
  if (cudaError_t status = Load(registration, device, instance)) return status;
  return instance->program->FindKernel(name) != nullptr ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t Modules::FindVariable(const Registration& registration, std::string_view name,
                                  int device, Range& range) {
  Instance* instance = nullptr;
  if (cudaError_t status = Load(registration, device, instance)) return status;
  const std::span<const engine::ProgramVariable> variables = instance->program->variables();
  const auto found = std::ranges::find(variables, name, &engine::ProgramVariable::name);
  if (found == variables.end()) return cudaErrorSymbolNotFound;
  range = found->range;
  return cudaSuccess;
}

cudaError_t Modules::Initialize(const Registration& registration, int device) {
  const bool needed = std::ranges::count(registration.variables, MemoryKind::kManaged,
                                         &RegisteredVariable::kind) > 0;
  Instance* instance = nullptr;
  return needed ? Load(registration, device, instance) : cudaSuccess;
}

cudaError_t Modules::Load(const Registration& registration, int device, Instance*& instance) {
  Module& module = modules_[&registration];
  instance = &module.instances[device];
  if (instance->program != nullptr) return cudaSuccess;
  if (module.failure != cudaSuccess) return module.failure;
  const absl::Status status = Instantiate(registration, module, *instance);
  if (status.ok()) {
    PublishVariables(registration, device, *instance);
    return cudaSuccess;
  }
  context_.sink.ReportGap(GapFor(status, registration.binary));
  return module.failure =
             absl::IsNotFound(status) ? cudaErrorNoKernelImageForDevice : cudaErrorNotSupported;
}

absl::Status Modules::Instantiate(const Registration& registration, Module& module,
                                  Instance& instance) {
  if (module.code == nullptr) {
    absl::StatusOr<ptx::DeviceCode> code =
        ReadCodeOf(registration, card::kArchitecture, ptx::PtxChoice::kNearest);
    if (!code.ok()) return code.status();
    engine::SupplyGridBarrier(code->modules);
    module.code = std::make_unique<ptx::LinkedProgram>(std::move(code->modules));
  }
  const bool shares_managed = !module.managed.empty();
  std::vector<const ptx::Symbol*> own;
  for (const ptx::Symbol& symbol : module.code->symbols()) {
    if (!shares_managed || symbol.variable == nullptr || !symbol.variable->managed)
      own.push_back(&symbol);
  }
  auto program = engine_.Borrow(*module.code, registration.binary, own, module.managed);
  if (!program.ok()) return absl::InvalidArgumentError(program.status().message());
  instance.program = *std::move(program);
  if (!shares_managed) {
    module.managed = ManagedVariablesOf(*module.code, *instance.program);
    instance.holds_managed = !module.managed.empty();
  }
  return absl::OkStatus();
}

void Modules::PublishVariables(const Registration& registration, int device, Instance& instance) {
  absl::flat_hash_map<std::string, const RegisteredVariable*> registered;
  for (const RegisteredVariable& variable : registration.variables) {
    registered.emplace(variable.name, &variable);
  }
  for (const engine::ProgramVariable& variable : instance.program->variables()) {
    auto found = registered.find(variable.name);
    void* stand_in = found == registered.end() ? nullptr : found->second->stand_in;
    if (stand_in != nullptr && found->second->kind == MemoryKind::kManaged) {
      void* address = PointerTo(variable.range.begin);
      *static_cast<void**>(stand_in) = address;
      managed_variables_.emplace(stand_in, variable.range);
      managed_variables_.emplace(address, variable.range);
      stand_in = address;
      allocations_.Watch(variable.range);
    } else if (stand_in != nullptr) {
      instance.variables.emplace(stand_in, variable.range);
    }
    allocations_.AddVariable(variable, device);
    context_.observer.OnVariable(variable.name, variable.kind, variable.range, AddressOf(stand_in),
                                 device);
  }
}

void Modules::Unload(Instance& instance) {
  // The host asks for a managed variable's address only once, and late destructors may use it.
  if (instance.program == nullptr || instance.holds_managed) return;
  for (const engine::ProgramVariable& variable : instance.program->variables())
    allocations_.RemoveVariable(variable.range.begin);
  for (Function* function : instance.functions) function->kernel = nullptr;
  instance = {};
}

void Modules::Unload(const Registration& registration) {
  const auto found = modules_.find(&registration);
  if (found == modules_.end()) return;
  Module& module = found->second;
  for (auto& [device, instance] : module.instances) Unload(instance);
  if (module.managed.empty()) module.code.reset();
}

void Modules::Reset(int device) {
  for (auto& [registration, module] : modules_) Unload(module.instances[device]);
}

}  // namespace cudacheck::cpu::cudart
