#include "device/gpu/catalog.h"

#include <utility>

#include "device/gpu/last_error.h"
#include "device/module_code.h"
#include "engine/kernel_description.h"

namespace cudacheck::gpu {

namespace {

// Those that the host may name. In a module that the program has loaded, that is any of the user's.
absl::flat_hash_set<std::string> VariablesOfHost(const Registration& registration,
                                                 const std::vector<ptx::Module>& modules) {
  absl::flat_hash_set<std::string> names;
  for (const RegisteredVariable& variable : registration.variables) names.insert(variable.name);
  if (registration.runtime != nullptr) return names;
  for (const ptx::Module& module : modules) {
    for (const auto& item : module.items) {
      const auto* variable = std::get_if<ptx::Variable>(&item);
      if (variable != nullptr && !IsCompilersConstant(variable->name)) names.insert(variable->name);
    }
  }
  return names;
}

CUfunction LoadedFunction(const Driver& driver, const LoadedCode& code, const std::string& name) {
  CUfunction function = nullptr;
  if (!code.is_library) {
    driver.module_function(&function, static_cast<CUmodule>(code.handle), name.c_str());
  } else if (void* kernel = nullptr;
             driver.library_kernel(&kernel, code.handle, name.c_str()) == CUDA_SUCCESS) {
    driver.kernel_function(&function, kernel);
  }
  return function;
}

}  // namespace

absl::StatusOr<ModuleCode> ReadModule(const Registration& registration, uint32_t architecture) {
  absl::StatusOr<ptx::DeviceCode> code =
      ReadCodeOf(registration, architecture, ptx::PtxChoice::kAsTheGpuRuns);
  if (!code.ok()) return code.status();
  absl::flat_hash_set<std::string> registered = VariablesOfHost(registration, code->modules);
  return ModuleCode{std::make_unique<Excerpter>(std::move(code->modules), std::move(registered)),
                    code->device_runtime};
}

bool IsOfOtherContext(const Driver& driver, const Registration& module) {
  return module.runtime == nullptr && !module.code.is_library &&
         module.code.context != CurrentContextId(driver);
}

CUfunction OriginalFunction(const Driver& driver, const KnownKernel& kernel) {
  const Registration& module = *kernel.module;
  if (!module.loaded || IsOfOtherContext(driver, module)) return nullptr;
  if (module.runtime == nullptr) return LoadedFunction(driver, module.code, kernel.info.name);
  auto* find = CUDACHECK_ORIGINAL(*module.runtime, cudaGetFuncBySymbol);
  const LastErrorKeeper keeper(*module.runtime);
  CUfunction function = nullptr;
  return find != nullptr && find(&function, kernel.stub) == cudaSuccess ? function : nullptr;
}

const KnownKernel* Catalog::FindKernel(const Registration& module, const std::string& name) {
  KnownKernel* kernel = module.runtime == nullptr ? &registry_.KernelIn(module, name) : nullptr;
  for (const RegisteredKernel& registered : module.kernels) {
    if (kernel == nullptr && name == registered.name)
      kernel = registry_.FindKernel(registered.stub);
  }
  if (kernel != nullptr) Describe(*kernel);
  return kernel;
}

const absl::StatusOr<ModuleCode>& Catalog::CodeOf(const Registration& module) {
  const uint32_t architecture = CurrentArchitecture(driver_);
  const auto [code, is_new] = code_[&module].try_emplace(architecture);
  if (is_new) code->second = ReadModule(module, architecture);
  return code->second;
}

void Catalog::Describe(KnownKernel& kernel) {
  if (kernel.described) return;
  kernel.info = ReadParameters(kernel);
  kernel.described = true;
}

KernelInfo Catalog::ReadParameters(const KnownKernel& kernel) {
  KernelInfo info{kernel.info.name};
  CUfunction function =
      OriginalFunction(driver_, kernel);  // it also makes the runtime pick its context
  if (function == nullptr) return info;
  if (reads_ptx_) {
    const absl::StatusOr<ModuleCode>& code = CodeOf(*kernel.module);
    const ptx::Symbol* symbol = code.ok() ? code->program->FindKernel(kernel.info.name) : nullptr;
    if (symbol != nullptr) return DescribeKernel(*symbol);
  }
  if (driver_.parameter_info == nullptr) return info;
  std::vector<KernelParameter>& parameters = info.parameters;
  size_t offset = 0, size = 0;
  while (driver_.parameter_info(function, parameters.size(), &offset, &size) == CUDA_SUCCESS) {
    parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
  }
  info.parameters_known = true;
  return info;
}

}  // namespace cudacheck::gpu
