#include "operations/module_registry.h"

#include "base/assertion.h"

namespace cudacheck {
namespace {

template <typename Index>
void EraseIfOwned(Index& index, const void* key, const Registration* owner) {
  const auto entry = index.find(key);
  if (entry != index.end() && entry->second.module == owner) index.erase(entry);
}

}  // namespace

Registration& ModuleRegistry::Module(void** handle) {
  const MutexLock lock(mutex_);
  Registration*& module = by_handle_[handle];
  if (module == nullptr) module = &registrations_.emplace_back();
  return *module;
}

void ModuleRegistry::Publish(Registration& module) {
  CHECK(module.runtime != nullptr);
  const MutexLock lock(mutex_);
  if (!module.loaded.exchange(true)) published_.push_back(&module);
}

Registration* ModuleRegistry::Remove(const void* handle) {
  const MutexLock lock(mutex_);
  const auto entry = by_handle_.extract(handle);
  if (entry.empty()) return nullptr;
  Registration* module = entry.mapped();
  module->loaded = false;
  if (module->runtime == nullptr) {
    absl::erase_if(by_handle_, [&](const auto& each) { return each.second == module; });
    absl::erase_if(loaded_kernels_,
                   [&](const auto& each) { return each.second->module == module; });
    absl::erase_if(loaded_names_, [&](const auto& each) { return each.second->module == module; });
    return module;
  }
  std::erase(published_, module);
  for (const RegisteredKernel& kernel : module->kernels) EraseIfOwned(stubs_, kernel.stub, module);
  for (const RegisteredVariable& variable : module->variables) {
    EraseIfOwned(stand_ins_, variable.stand_in, module);
  }
  // Every module that instantiates a template registers the same stub, and another now takes over.
  indexed_ = 0;
  return module;
}

void ModuleRegistry::AddLoaded(LoadedCode code, std::string binary) {
  const MutexLock lock(mutex_);
  Registration& module = registrations_.emplace_back();
  module.code = std::move(code);
  module.binary = std::move(binary);
  module.loaded = true;
  by_handle_[module.code.handle] = &module;
}

void ModuleRegistry::AddModuleHandle(const void* handle, const void* known) {
  const MutexLock lock(mutex_);
  if (const auto found = by_handle_.find(known); found != by_handle_.end()) {
    Registration* module = found->second;
    by_handle_[handle] = module;
  }
}

const Registration* ModuleRegistry::FindLoaded(const void* handle) {
  const MutexLock lock(mutex_);
  const auto found = by_handle_.find(handle);
  return found != by_handle_.end() && found->second->runtime == nullptr ? found->second : nullptr;
}

KnownKernel& ModuleRegistry::KernelIn(const Registration& loaded, std::string_view name) {
  CHECK(loaded.runtime == nullptr);
  const MutexLock lock(mutex_);
  KnownKernel*& kernel = loaded_names_[std::pair(&loaded, std::string(name))];
  if (kernel == nullptr) {
    kernel = &kernels_.emplace_back();
    kernel->module = &loaded;
    kernel->stub = kernel;
    kernel->info.name = name;
    loaded_kernels_[kernel] = kernel;
  }
  return *kernel;
}

void ModuleRegistry::Index() {
  for (; indexed_ < published_.size(); ++indexed_) {
    const Registration* module = published_[indexed_];
    for (const RegisteredKernel& kernel : module->kernels) {
      stubs_.try_emplace(kernel.stub, Stub{module, kernel.name});
    }
    for (const RegisteredVariable& variable : module->variables) {
      stand_ins_.try_emplace(variable.stand_in, Variable{module, &variable});
    }
  }
}

void ModuleRegistry::AddKernelHandle(const void* handle, const void* stub) {
  const MutexLock lock(mutex_);
  if (const auto loaded = loaded_kernels_.find(stub); loaded != loaded_kernels_.end()) {
    KnownKernel* kernel = loaded->second;
    loaded_kernels_[handle] = kernel;
    return;
  }
  // The driver reuses the handles of a context that has ended.
  loaded_kernels_.erase(handle);
  if (const auto known = kernel_handles_.find(stub); known != kernel_handles_.end())
    stub = known->second;
  kernel_handles_[handle] = stub;
}

KnownKernel* ModuleRegistry::FindKernel(const void* function) {
  const MutexLock lock(mutex_);
  if (const auto loaded = loaded_kernels_.find(function); loaded != loaded_kernels_.end())
    return loaded->second;
  Index();
  const auto handle = kernel_handles_.find(function);
  const auto found = stubs_.find(handle != kernel_handles_.end() ? handle->second : function);
  if (found == stubs_.end()) return nullptr;
  Stub& stub = found->second;
  if (stub.kernel == nullptr) {
    stub.kernel = &kernels_.emplace_back();
    stub.kernel->module = stub.module;
    stub.kernel->stub = found->first;
    stub.kernel->info.name = stub.name;
  }
  return stub.kernel;
}

ModuleRegistry::Variable ModuleRegistry::FindVariable(const void* stand_in) {
  const MutexLock lock(mutex_);
  Index();
  const auto found = stand_ins_.find(stand_in);
  return found != stand_ins_.end() ? found->second : Variable{};
}

}  // namespace cudacheck
