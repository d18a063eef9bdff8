#include "device/gpu/last_error.h"
#include "device/gpu/parts.h"
#include "device/module_calls.h"

namespace cudacheck::gpu {
namespace {

// The runtime does not know a twin; the program sees its own kernel there.
cudaError_t GetKernelNode(Parts& parts, const Call& call, CUgraphNode node,
                          cudaKernelNodeParams* result) {
  Driver::KernelNode held{};
  const KnownKernel* kernel =
      result != nullptr && parts.driver.kernel_node(node, &held) == CUDA_SUCCESS
          ? parts.launcher.KernelOfTwin(held.function)
          : nullptr;
  if (kernel == nullptr) return call.forward();
  *result = {kernel->module->runtime != nullptr ? const_cast<void*>(kernel->stub)
                                                : OriginalFunction(parts.driver, *kernel),
             dim3(held.grid.x, held.grid.y, held.grid.z),
             dim3(held.block.x, held.block.y, held.block.z),
             held.shared_bytes,
             held.arguments,
             nullptr};
  return cudaSuccess;
}

cudaError_t GetDriverKernelNode(Parts& parts, const Call& call, CUgraphNode /*node*/,
                                DriverKernelNode* result) {
  const cudaError_t status = call.forward();
  const KnownKernel* kernel =
      status == cudaSuccess ? parts.launcher.KernelOfTwin(result->function) : nullptr;
  if (kernel == nullptr) return status;
  result->function = OriginalFunction(parts.driver, *kernel);
  parts.modules.AddKernelHandle(result->function, kernel->stub);
  return status;
}

cudaError_t LoadCode(Parts& parts, const Call& call, void** /*handle*/, LoadedCode* code,
                     const JitOptions* /*options*/) {
  code->context = CurrentContextId(parts.driver);
  return call.forward();
}

cudaError_t FindVariable(Parts& parts, const Call& call, Address* address, size_t* /*size*/,
                         void* handle, const char* name) {
  const cudaError_t status = call.forward();
  const Registration* module = parts.modules.FindLoaded(handle);
  if (status == cudaSuccess && address != nullptr && module != nullptr)
    parts.launcher.OnVariableFound(*module, name, *address);
  return status;
}

cudaError_t AskAboutSymbol(Parts& parts, const Call& call, void* /*result*/, const void* symbol) {
  parts.launcher.ResolveVariable(symbol);
  return call.forward();
}

cudaError_t AskAboutPointer(Parts& parts, const Call& call, void* /*result*/, const void* pointer) {
  const std::optional<ObjectBounds> bounds = parts.table.BoundsOf(AddressOf(pointer));
  if (bounds && (bounds->size & ObjectBounds::kFreed) != 0) parts.allocator.EmptyQuarantine();
  return call.forward();
}

// The program's allocation ends before its padding.
cudaError_t GetAddressRange(Parts& parts, const Call& call, Address* /*base*/, size_t* size,
                            Address pointer) {
  const cudaError_t status = call.forward();
  const std::optional<Object> object = parts.table.AllocationAt(pointer);
  if (status == cudaSuccess && size != nullptr && object && object->padded)
    *size = object->range.size;
  return status;
}

cudaError_t ChangeSetting(Parts& parts, const Call& call, const Arguments&) {
  const cudaError_t status = call.forward();
  parts.launcher.OnSettingsChanged();
  return status;
}

cudaError_t EnablePeerAccess(Parts& parts, const Call& call, int peer, unsigned /*flags*/) {
  const cudaError_t status = call.forward();
  if (status == cudaSuccess || status == cudaErrorPeerAccessAlreadyEnabled)
    parts.table.SetPeerAccess(CurrentDevice(parts.driver), peer, true);
  return status;
}

cudaError_t DisablePeerAccess(Parts& parts, const Call& call, int peer) {
  const cudaError_t status = call.forward();
  if (status == cudaSuccess) parts.table.SetPeerAccess(CurrentDevice(parts.driver), peer, false);
  return status;
}

cudaError_t WithoutQuarantine(Parts& parts, const Call& call, const Arguments&) {
  parts.allocator.EmptyQuarantine();
  return call.forward();
}

}  // namespace

std::vector<QueryRow<Parts>> Queries() {
  using GetDriverKernelNodeCall = cudaError_t(CUgraphNode, DriverKernelNode*);
  std::vector<QueryRow<Parts>> rows = {
      {"cuGraphKernelNodeGetParams", AnswerAs<GetDriverKernelNodeCall, GetDriverKernelNode>},
      {"cuGraphKernelNodeGetParams_v2", AnswerAs<GetDriverKernelNodeCall, GetDriverKernelNode>},
      {"cuFuncSetAttribute", ChangeSetting},
      {"cuKernelSetAttribute", ChangeSetting},
      {"cuCtxSetLimit", ChangeSetting},
      {"cuMemGetInfo_v2", WithoutQuarantine},
      {"cuMemGetAddressRange_v2",
       AnswerAs<cudaError_t(Address*, size_t*, Address), GetAddressRange>},
      {"cudaGraphKernelNodeGetParams",
       AnswerAs<decltype(cudaGraphKernelNodeGetParams), GetKernelNode>},
      {"cudaGetSymbolAddress", AnswerAs<decltype(cudaGetSymbolAddress), AskAboutSymbol>},
      {"cudaGetSymbolSize", AnswerAs<decltype(cudaGetSymbolSize), AskAboutSymbol>},
      {"cudaPointerGetAttributes", AnswerAs<decltype(cudaPointerGetAttributes), AskAboutPointer>},
      {"cudaDeviceEnablePeerAccess",
       AnswerAs<decltype(cudaDeviceEnablePeerAccess), EnablePeerAccess>},
      {"cudaDeviceDisablePeerAccess",
       AnswerAs<decltype(cudaDeviceDisablePeerAccess), DisablePeerAccess>},
      {"cudaFuncSetAttribute", ChangeSetting},
      {"cudaKernelSetAttributeForDevice", ChangeSetting},
      {"cudaDeviceSetLimit", ChangeSetting},
      {"cudaMemGetInfo", WithoutQuarantine},
      {"cudaMemPoolGetAttribute", WithoutQuarantine},
      {"cudaMemPoolTrimTo", WithoutQuarantine},
      {"cudaMemPoolDestroy", WithoutQuarantine},
      {"cudaGetLastError",
       [](Parts&, const Call& call, const Arguments&) { return TakeLastError(call); }},
      {"cudaPeekAtLastError",
       [](Parts&, const Call& call, const Arguments&) { return PeekAtLastError(call); }},
  };
  for (const std::string_view name : kLoadCalls)
    rows.push_back({name, AnswerAs<LoadCall, LoadCode>});
  for (const std::string_view name : kVariableCalls)
    rows.push_back({name, AnswerAs<FindVariableCall, FindVariable>});
  return rows;
}

}  // namespace cudacheck::gpu
