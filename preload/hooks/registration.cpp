// nvcc's start-up code registers each fatbinary. The real runtime hears all of it, unchanged.
#include <array>

#include "preload/hooked_call.h"
#include "preload/modules.h"

namespace cudacheck {
namespace {

void** RegisterFatBinary(HookedCall& call, void* wrapper) {
  void** handle = call.Original<void**(void*)>()(wrapper);
  call.session().BeginModule(
      {call.entry().library, wrapper, handle, ModulePathOf(AddressOf(wrapper))});
  call.session().reporter().RememberModules();
  return handle;
}

void RegisterFatBinaryEnd(HookedCall& call, void** handle) {
  call.Original<void(void**)>()(handle);
  call.session().EndModule(handle);
}

void UnregisterFatBinary(HookedCall& call, void** handle) {
  if (!call.session().RemoveModule(handle)) call.Original<void(void**)>()(handle);
}

template <typename... Arguments>
void CallOriginal(HookedCall& call, Arguments... arguments) {
  call.Original<void(Arguments...)>()(arguments...);
}

void RegisterFunction(HookedCall& call, void** handle, const void* stub, char* device_function,
                      const char* name, int thread_limit, void* thread, void* block,
                      void* block_size, void* grid_size, int* warp_size) {
  CallOriginal(call, handle, stub, device_function, name, thread_limit, thread, block, block_size,
               grid_size, warp_size);
  call.session().AddKernel(handle, {stub, name, thread_limit});
}

template <bool kManaged>
void RegisterVariable(HookedCall& call, void** handle, void* stand_in, char* device_address,
                      const char* name, int external, size_t size, int constant, int global) {
  CallOriginal(call, handle, stand_in, device_address, name, external, size, constant, global);
  call.session().AddVariable(handle, {stand_in, name, size, external, constant, global, kManaged});
}

}  // namespace

std::span<const HookRow> RegistrationHooks() {
  static const std::array rows{
      Row<RegisterFatBinary>("__cudaRegisterFatBinary", kStartUp),
      Row<RegisterFatBinaryEnd>("__cudaRegisterFatBinaryEnd", kStartUp),
      Row<UnregisterFatBinary>("__cudaUnregisterFatBinary", kStartUp),
      Row<RegisterFunction>("__cudaRegisterFunction", kStartUp),
      Row<RegisterVariable<false>>("__cudaRegisterVar", kStartUp),
      Row<RegisterVariable<true>>("__cudaRegisterManagedVar", kStartUp),
  };
  return rows;
}

}  // namespace cudacheck
