// nvcc's start-up code registers each fatbinary. The real runtime hears all of it, unchanged. No
// public header declares these functions.
#include "preload/decoders/forms.h"
#include "preload/modules.h"

namespace cudacheck {
namespace {

using RegisterCall = void**(void*);
using HandleCall = void(void**);
using InitializeCall = char(void**);
using FunctionCall = void(void**, const void*, char*, const char*, int, void*, void*, void*, void*,
                          int*);
using VariableCall = void(void**, void*, char*, const char*, int, size_t, int, int);

void** RegisterFatBinary(HookedCall& call, RegisterCall* original, void* wrapper) {
  void** handle = original(wrapper);
  Registration& module = call.session().modules().Module(handle);
  module.runtime = call.binding().entry.library;
  module.wrapper = wrapper;
  module.binary = ModulePathOf(AddressOf(wrapper));
  call.session().reporter().RememberModules();
  return handle;
}

constexpr auto kRegisterFunction = [](HookedCall& call, FunctionCall* original, void** handle,
                                      const void* stub, char* device_function, const char* name,
                                      auto... rest) {
  original(handle, stub, device_function, name, rest...);
  call.session().modules().Module(handle).kernels.push_back({stub, name});
};

template <MemoryKind kKind>
void RegisterVariable(HookedCall& call, VariableCall* original, void** handle, void* stand_in,
                      char* device_address, const char* name, int external, size_t size,
                      int constant, int global) {
  original(handle, stand_in, device_address, name, external, size, constant, global);
  const bool is_constant = kKind != MemoryKind::kManaged && constant != 0;
  call.session().modules().Module(handle).variables.push_back(
      {stand_in, name, size, is_constant ? MemoryKind::kConstantVariable : kKind});
}

void RegisterFatBinaryEnd(HookedCall& call, HandleCall* original, void** handle) {
  original(handle);
  Registration& module = call.session().modules().Module(handle);
  call.session().modules().Publish(module);
  call.session().analyzer().OnModuleRegistered(module);
}

char InitializeModule(HookedCall& call, InitializeCall* original, void** handle) {
  const auto forward = [&] { return original(handle) != 0 ? cudaSuccess : cudaErrorUnknown; };
  call.set_forward(forward);
  return static_cast<char>(call.Run({LoadModule{&call.session().modules().Module(handle)}}) ==
                           cudaSuccess);
}

void UnregisterFatBinary(HookedCall& call, HandleCall* original, void** handle) {
  if (const Registration* module = call.session().modules().Remove(handle)) {
    const auto forward = [] { return cudaSuccess; };
    call.set_forward(forward);
    if (Session::Running() != nullptr) call.Run({UnloadModule{module}});
    call.session().analyzer().OnModuleUnregistered(*module);
  }
  original(handle);
}

}  // namespace

HookRows RegistrationHooks() {
  using enum Trait;
  using enum MemoryKind;
  return {
      RowAs<RegisterCall, RegisterFatBinary>("__cudaRegisterFatBinary").With(kStartUp),
      RowAs<FunctionCall, kRegisterFunction>("__cudaRegisterFunction").With(kStartUp),
      RowAs<VariableCall, RegisterVariable<kGlobalVariable>>("__cudaRegisterVar").With(kStartUp),
      RowAs<VariableCall, RegisterVariable<kManaged>>("__cudaRegisterManagedVar").With(kStartUp),
      RowAs<HandleCall, RegisterFatBinaryEnd>("__cudaRegisterFatBinaryEnd").With(kStartUp),
      RowAs<InitializeCall, InitializeModule>("__cudaInitModule").With(kNoStatus),
      RowAs<HandleCall, UnregisterFatBinary>("__cudaUnregisterFatBinary").With(kStartUp),
  };
}

}  // namespace cudacheck
