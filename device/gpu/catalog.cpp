#include "device/gpu/catalog.h"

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
  if (!kernel.module->loaded) return nullptr;
  const Library& runtime = *kernel.module->runtime;
  auto* find = CUDACHECK_ORIGINAL(runtime, cudaGetFuncBySymbol);
  const LastErrorKeeper keeper(runtime);
  CUfunction function = nullptr;
  return find != nullptr && find(&function, kernel.stub) == cudaSuccess ? function : nullptr;
}

const KnownKernel* Catalog::FindKernel(const Registration& module, const std::string& name) {
  for (const RegisteredKernel& registered : module.kernels) {
    KnownKernel* kernel = name == registered.name ? registry_.FindKernel(registered.stub) : nullptr;
    if (kernel == nullptr) continue;
    Describe(*kernel);
    return kernel;
  }
  return nullptr;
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
  CUfunction function = OriginalFunction(kernel);  // it also makes the runtime pick its context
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
