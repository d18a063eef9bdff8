#include "device/cpu/runtime/modules.h"

#include <algorithm>

#include "device/cpu/runtime/card.h"
#include "ptx/fatbinary.h"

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

cudaError_t Modules::FindFunction(const void* stub, int runtime_version, Function*& function) {
  KnownKernel* known = context_.modules.FindKernel(stub);
  if (known == nullptr) {
    // Newer runtimes take an unknown address for a cudaKernel_t.
    return stub != nullptr && runtime_version >= 12080 ? cudaErrorInvalidResourceHandle
                                                       : cudaErrorInvalidDeviceFunction;
  }
  Function& found = functions_[known];
  if (found.kernel == nullptr) {
    Module& module = modules_[known->module];
    if (cudaError_t status = Load(*known->module, module)) return status;
    engine::Kernel* kernel = module.program->FindKernel(known->info.name);
    if (kernel == nullptr) {
      context_.sink.ReportGap(GapFor(absl::NotFoundError(""), known->module->binary));
      return cudaErrorNoKernelImageForDevice;
    }
    if (!known->described.exchange(true)) known->info = kernel->facts().info;
    const uint64_t static_bytes = std::min(card::kSharedBytes, kernel->facts().static_shared_bytes);
    found = {known, kernel->facts(), kernel, card::kSharedBytes - static_bytes};
    module.functions.push_back(&found);
  }
  function = &found;
  return cudaSuccess;
}

const Function* Modules::FunctionOf(const KnownKernel* kernel) const {
  const auto found = functions_.find(kernel);
  return found != functions_.end() && found->second.known != nullptr ? &found->second : nullptr;
}

cudaError_t Modules::Refresh(const Function& function) {
  if (function.kernel != nullptr) return cudaSuccess;
  Function* current = nullptr;
  if (cudaError_t status = FindFunction(function.known->stub, 0, current)) return status;
  return current == &function ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t Modules::FindVariable(const void* stand_in, Range& range) {
  const absl::flat_hash_map<const void*, Range>* variables = &managed_variables_;
  if (const Registration* owner = context_.modules.FindVariable(stand_in).module) {
    Module& module = modules_[owner];
    if (cudaError_t status = Load(*owner, module)) return status;
    variables = &module.variables;
  }
  const auto variable = variables->find(stand_in);
  if (variable == variables->end()) return cudaErrorInvalidSymbol;
  range = variable->second;
  return cudaSuccess;
}

cudaError_t Modules::Initialize(const Registration& registration) {
  const bool needed = std::ranges::count(registration.variables, MemoryKind::kManaged,
                                         &RegisteredVariable::kind) > 0;
  return needed ? Load(registration, modules_[&registration]) : cudaSuccess;
}

cudaError_t Modules::Load(const Registration& registration, Module& module) {
  if (module.program != nullptr || module.failure != cudaSuccess) return module.failure;
  absl::StatusOr<ptx::DeviceCode> code =
      ptx::ReadDeviceCode(registration.wrapper, card::kArchitecture, ptx::PtxChoice::kNearest);
  absl::Status status = code.status();
  if (code.ok()) {
    auto program = engine_.Load(std::move(code->modules), registration.binary);
    if (program.ok()) {
      module.program = *std::move(program);
      PublishVariables(registration, module);
      return cudaSuccess;
    }
    status = absl::InvalidArgumentError(program.status().message());
  }
  context_.sink.ReportGap(GapFor(status, registration.binary));
  return module.failure =
             absl::IsNotFound(status) ? cudaErrorNoKernelImageForDevice : cudaErrorNotSupported;
}

void Modules::PublishVariables(const Registration& registration, Module& module) {
  absl::flat_hash_map<std::string, const RegisteredVariable*> registered;
  for (const RegisteredVariable& variable : registration.variables) {
    registered.emplace(variable.name, &variable);
  }
  for (const engine::ProgramVariable& variable : module.program->variables()) {
    auto found = registered.find(variable.name);
    void* stand_in = found == registered.end() ? nullptr : found->second->stand_in;
    if (stand_in != nullptr) module.variables.emplace(stand_in, variable.range);
    if (stand_in != nullptr && found->second->kind == MemoryKind::kManaged) {
      void* address = PointerTo(variable.range.begin);
      *static_cast<void**>(stand_in) = address;
      stand_in = address;
      managed_variables_.emplace(address, variable.range);
      module.has_managed = true;
      allocations_.Watch(variable.range);
    }
    context_.observer.OnVariable(variable.name, variable.kind, variable.range, AddressOf(stand_in),
                                 /*device=*/0);
  }
}

void Modules::Unload(const Registration& registration) {
  const auto found = modules_.find(&registration);
  // The host asks for a managed variable's address only once, and late destructors may use it.
  if (found == modules_.end() || found->second.has_managed) return;
  Module& module = found->second;
  for (Function* function : std::exchange(module.functions, {})) function->kernel = nullptr;
  module.variables.clear();
  module.program.reset();
}

void Modules::Reset() {
  for (const auto& [registration, module] : modules_) Unload(*registration);
}

}  // namespace cudacheck::cpu::cudart
