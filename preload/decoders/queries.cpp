// The rest of the runtime and the driver. Calls that touch no memory and order no work are listed,
// and are judged by their status alone. Any other call is counted as undecoded.
#include <cuda.h>

#include "elf/loaded_modules.h"
#include "preload/decoders/forms.h"
#include "preload/modules.h"

namespace cudacheck {
namespace {

// These need no driver, and no device has anything to add to them.
constexpr std::string_view kLeftAlone = "cudaGetErrorName,cudaGetErrorString,cudaCreateChannelDesc";

constexpr std::string_view kProbes =
    "cudaGetLastError,cudaPeekAtLastError,cudaGetDevice*,cudaDeviceGet*,cudaDeviceCanAccessPeer,"
    "cudaPointerGetAttributes,cudaHostGetFlags,cudaMemRangeGet*,cudaFuncGet*,"
    "cudaGetDriverEntryPoint*,cudaStreamIsCapturing,cudaStreamGetCaptureInfo*";

constexpr std::string_view kDestructors = "cudaGraphDestroy*,cudaMemPoolDestroy";

constexpr std::string_view kOtherQueries =
    // Devices, versions and tools.
    "cudaChooseDevice,cudaInitDevice,cudaSetDevice*,cudaSetValidDevices,cudaDeviceSet*,"
    "cudaDevice*ablePeerAccess,cudaDeviceGraphMemTrim,cudaDevice*Notification,cudaThreadGet*,"
    "cudaThreadSet*,cudaCtxResetPersistingL2Cache,cuda*GetVersion,cudaProfiler*,cudaLogs*,"
    "cudaGetExportTable,cudaSetDoubleFor*,"
    // Kernels.
    "cudaFuncSet*,cudaKernelSetAttributeForDevice,cudaOccupancy*,cudaLibrary*,"
    // Streams and events.
    "cudaStreamGet*,cudaStreamSetAttribute,cudaStreamCopyAttributes,"
    "cudaStream*Capture*,cudaThreadExchangeStreamCaptureMode,cudaEventElapsedTime*,"
    // Pools, arrays and textures.
    "cudaMemGet*,cudaMemSetMemPool,cudaMemPoolCreate,cudaMemPoolGet*,cudaMemPoolSet*,"
    "cudaMemPoolTrimTo,cudaMemPool*ShareableHandle,cuda*ArrayGet*,cudaGetChannelDesc,"
    "cudaGet*ObjectResource*,"
    "cudaGetTextureObjectTextureDesc*,"
    // The shape of graphs.
    "cudaGraphCreate,cudaGraphClone,cudaGraphUpload,cudaGraphDebugDotPrint,cudaGraphGet*,"
    "cudaGraph*NodeGet*,cudaGraphExecGetFlags,cudaGraph*Dependencies*,cudaGraphNodeFindInClone,"
    "cudaGraphKernelNode*Attribute*,cudaGraph*UserObject,cudaUserObject*,"
    "cudaGraphConditionalHandleCreate";

cudaError_t AskAboutSymbol(HookedCall& call, void* result, const void* symbol) {
  return call.Query(Arguments(result, symbol), symbol);
}

// Another process may write the memory from now on.
cudaError_t ShareMemory(HookedCall& call, void* handle, void* pointer) {
  Session::NoteUnseenWriter();
  return call.Query(Arguments(handle, pointer));
}

// A runtime that is patched never gets as far as to ask for the driver's private tables.
cudaError_t AskForPrivateTable(HookedCall& call, const void** /*table*/, const CUuuid* /*name*/) {
  if (ModulePathOf(call.caller()) == ExecutablePath())
    call.session().NoteProgramAskedForPrivateTable();
  return call.PassOn();
}

}  // namespace

HookRows QueryHooks() {
  return {
      CUDACHECK_ROW(cudaGetSymbolAddress, AskAboutSymbol),
      CUDACHECK_ROW(cudaGetSymbolSize, AskAboutSymbol),
      CUDACHECK_ROW(cudaIpcGetMemHandle, ShareMemory),
      CUDACHECK_ROW(cudaMemPoolExportPointer, ShareMemory),
      // Frameworks ask hundreds of times in a step, and a row with its types is cheaper.
      CUDACHECK_ROW(cudaGetDevice, kQuery).With(Trait::kProbe),
      {kLeftAlone},
      RowAs<AnySignature, kQuery>(kProbes).With(Trait::kProbe),
      RowAs<AnySignature, kQuery>(kDestructors).With(Trait::kCleanUp),
      RowAs<AnySignature, kQuery>(kOtherQueries),
      RowAs<AnySignature, kUndecoded>("cudaFree*,cudaDestroy*,cuda*Unregister*")
          .With(Trait::kCleanUp),
      RowAs<AnySignature, kUndecoded>("cuda*"),
  };
}

HookRows DriverQueryHooks() {
  // These need no GPU, or are private. The hook of the last row would lose the floats of the
  // others.
  constexpr std::string_view kDriversLeftAlone =
      "cuGetError*,cuDriverGetVersion,cuGetProcAddress*,cudbg*,"
      "cuParamSetf,cuTexRefSetMipmapLevel*";
  return {
      CUDACHECK_ROW(cuInit, kQuery).With(Trait::kProbe),
      RowAs<AnySignature, kQuery>(
          "cuFuncSetAttribute,cuKernelSetAttribute,cuMemGetInfo_v2,cuMemGetAddressRange_v2,"
          "cuGraphKernelNodeGetParams*")
          .With(Trait::kProbe),
      CUDACHECK_ROW(cuGetExportTable, AskForPrivateTable).With(Trait::kCpuProbe),
      {kDriversLeftAlone},
      RowAs<AnySignature, kQuery>("cu*").With(Trait::kCpuProbe),
  };
}

}  // namespace cudacheck
