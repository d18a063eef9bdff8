#include "device/gpu/catalog.h"

#include <algorithm>
#include <utility>

#include "device/gpu/last_error.h"
#include "engine/kernel_description.h"
#include "ptx/fatbinary.h"

namespace cudacheck::gpu {
namespace {

uint32_t CurrentArchitecture(const Driver& driver) {
  return DeviceAttribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
         DeviceAttribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

}  // namespace

absl::StatusOr<ModuleCode> ReadModule(const Registration& registration, uint32_t architecture) {
  absl::StatusOr<ptx::DeviceCode> code =
      ptx::ReadDeviceCode(registration.wrapper, architecture, ptx::PtxChoice::kAsTheGpuRuns);
  if (!code.ok()) return code.status();
  absl::flat_hash_set<std::string> registered;
  for (const RegisteredVariable& variable : registration.variables)
    registered.insert(variable.name);
  return ModuleCode{std::make_unique<Excerpter>(std::move(code->modules), std::move(registered)),
                    code->device_runtime};
}

CUfunction OriginalFunction(const KnownKernel& kernel) {
  if (kernel.module->registration == nullptr) return nullptr;
  const Library& runtime = *kernel.module->registration->runtime;
  auto* find = runtime.Original<cudaError_t(CUfunction*, const void*)>("cudaGetFuncBySymbol");
  const LastErrorKeeper keeper(runtime);
  CUfunction function = nullptr;
  return find != nullptr && find(&function, kernel.stub) == cudaSuccess ? function : nullptr;
}

void Catalog::Add(const Registration& registration) { modules_.push_back({&registration}); }

void Catalog::Remove(const Registration& registration) {
  // Modules leave in the reverse order of their coming.
  const auto module = std::ranges::find(modules_.rbegin(), modules_.rend(), &registration,
                                        &KnownModule::registration);
  if (module == modules_.rend()) return;
  module->registration = nullptr;
  for (const RegisteredKernel& kernel : registration.kernels) {
    if (const auto found = stubs_.find(kernel.stub);
        found != stubs_.end() && found->second.first == &*module) {
      stubs_.erase(found);
      described_.erase(kernel.stub);
    }
  }
  absl::erase_if(handles_, [&](const auto& entry) { return !stubs_.contains(entry.second); });
  for (const RegisteredVariable& variable : registration.variables)
    stand_ins_.erase(variable.stand_in);
}

void Catalog::AddHandle(const void* handle, const void* stub) {
  Index();
  handles_[handle] = stub;
}

void Catalog::Index() {
  for (; indexed_ < modules_.size(); ++indexed_) {
    KnownModule& module = modules_[indexed_];
    if (module.registration == nullptr) continue;
    const Registration& registration = *module.registration;
    for (size_t i = 0; i < registration.kernels.size(); ++i) {
      stubs_.try_emplace(registration.kernels[i].stub, &module, i);
    }
    for (size_t i = 0; i < registration.variables.size(); ++i) {
      stand_ins_.try_emplace(registration.variables[i].stand_in, &module, i);
    }
  }
}

KnownKernel* Catalog::FindKernel(const void* function) {
  if (const auto handle = handles_.find(function); handle != handles_.end())
    function = handle->second;
  if (const auto known = described_.find(function); known != described_.end()) return known->second;
  Index();
  const auto found = stubs_.find(function);
  if (found == stubs_.end()) return nullptr;
  const auto [module, index] = found->second;
  KnownKernel& kernel = kernels_.emplace_back(
      KnownKernel{module, function, {.name = module->registration->kernels[index].name}});
  Describe(kernel);
  return described_[function] = &kernel;
}

KnownKernel* Catalog::FindKernel(KnownModule& module, const std::string& name) {
  for (const RegisteredKernel& kernel : module.registration->kernels) {
    if (name == kernel.name) return FindKernel(kernel.stub);
  }
  return nullptr;
}

std::pair<KnownModule*, const RegisteredVariable*> Catalog::FindVariable(const void* stand_in) {
  Index();
  const auto found = stand_ins_.find(stand_in);
  if (found == stand_ins_.end()) return {};
  const auto [module, index] = found->second;
  return {module, &module->registration->variables[index]};
}

const absl::StatusOr<ModuleCode>& Catalog::CodeOf(KnownModule& module) {
  const uint32_t architecture = CurrentArchitecture(driver_);
  const auto [code, is_new] = module.code.try_emplace(architecture);
  if (is_new) code->second = ReadModule(*module.registration, architecture);
  return code->second;
}

void Catalog::Describe(KnownKernel& kernel) {
  CUfunction function = OriginalFunction(kernel);  // it also makes the runtime pick its context
  if (function == nullptr) return;
  if (reads_ptx_) {
    const absl::StatusOr<ModuleCode>& code = CodeOf(*kernel.module);
    const ptx::Symbol* symbol = code.ok() ? code->program->FindKernel(kernel.info.name) : nullptr;
    if (symbol != nullptr) {
      kernel.info = DescribeKernel(*symbol);
      return;
    }
  }
  if (driver_.parameter_info == nullptr) return;
  std::vector<KernelParameter>& parameters = kernel.info.parameters;
  size_t offset = 0, size = 0;
  while (driver_.parameter_info(function, parameters.size(), &offset, &size) == CUDA_SUCCESS) {
    parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
  }
  kernel.info.parameters_known = true;
}

}  // namespace cudacheck::gpu
