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

const Registration* ModuleRegistry::Remove(void** handle) {
  const MutexLock lock(mutex_);
  const auto entry = by_handle_.extract(handle);
  if (entry.empty()) return nullptr;
  Registration* module = entry.mapped();
  module->loaded = false;
  std::erase(published_, module);
  for (const RegisteredKernel& kernel : module->kernels) EraseIfOwned(stubs_, kernel.stub, module);
  for (const RegisteredVariable& variable : module->variables) {
    EraseIfOwned(stand_ins_, variable.stand_in, module);
  }
  // Every module that instantiates a template registers the same stub, and another now takes over.
  indexed_ = 0;
  return module;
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
  kernel_handles_[handle] = stub;
}

KnownKernel* ModuleRegistry::FindKernel(const void* function) {
  const MutexLock lock(mutex_);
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
