// The decoders and hooks that serve several families of calls, or both APIs.
#pragma once

#include "operations/parameters.h"
#include "preload/decoders/forms.h"

namespace cudacheck {

// Where an allocation stores its result: a void**, a CUdeviceptr* or an array's handle.
struct AnyResult {
  template <typename Pointer>
  AnyResult(Pointer* result) : place(reinterpret_cast<void**>(result)) {
    static_assert(std::is_pointer_v<Pointer> || std::is_same_v<Pointer, CUdeviceptr>);
  }

  void** place;
};

template <MemoryKind kKind>
Operation MallocWithFlags(AnyResult result, size_t& size, unsigned flags) {
  return {.action = Allocate{kKind, {0, size}, result.place, flags}, .size_argument = &size};
}

template <MemoryKind kKind>
Operation Malloc(AnyResult result, size_t& size) {
  return MallocWithFlags<kKind>(result, size, 0);
}

template <Free::Family kFamily>
Operation FreeOf(AnyPointer pointer) {
  return {Free{kFamily, pointer.address}};
}

Operation MallocPitch(AnyResult result, size_t* pitch, size_t width, size_t height);
Operation MallocInStream(AnyResult result, size_t size);
Operation MallocFromPool(AnyResult result, size_t size, cudaMemPool_t pool);
Operation HostRegister(void* host, size_t size, unsigned flags);

Operation Memcpy(AnyPointer to, AnyPointer from, size_t& size, cudaMemcpyKind kind);
Operation Memcpy3D(const cudaMemcpy3DParms* given);
Operation MemcpyToSymbol(const void* symbol, const void* from, size_t& size, size_t offset,
                         cudaMemcpyKind kind);
Operation MemcpyFromSymbol(void* to, const void* symbol, size_t& size, size_t offset,
                           cudaMemcpyKind kind);

Operation DriverCopy(const CUDA_MEMCPY3D* given);

Operation Kernel(const void* function, dim3 grid, dim3 block, void** arguments,
                 size_t shared_bytes);
Operation WithPackedArguments(Operation launch, void** extra);
inline Operation GraphLaunch(cudaGraphExec_t executable) { return {LaunchGraph{executable}}; }

// The call gives another handle for a kernel.
inline cudaError_t NoteKernelHandle(HookedCall& call, const void** handle, const void* known) {
  const cudaError_t status = call.Query(Arguments(handle, known));
  if (status == cudaSuccess) call.session().modules().AddKernelHandle(*handle, known);
  return status;
}

inline constexpr auto kGetDevicePointer = [](HookedCall& call, auto* result, void* host,
                                             unsigned flags) {
  call.session().analyzer().OnDevicePointerTaken(AddressOf(host));
  return call.Query(Arguments(result, host, flags));
};

// For a call that ends an executable graph, or changes it in a way that the analyzer cannot follow.
inline constexpr auto kForgetExecutable = [](HookedCall& call, cudaGraphExec_t executable,
                                             auto&... rest) {
  call.session().analyzer().ForgetExecutable(executable);
  return call.Query(Arguments(executable, rest...));
};

// For the driver's calls on an executable graph, none of which has arguments on the stack.
using AnyExecutableCall = cudaError_t(cudaGraphExec_t, Word, Word, Word, Word, Word);

}  // namespace cudacheck
