// The rest of the runtime: calls that are passed on, and judged by their status alone.
#include <array>

#include "preload/hooked_call.h"

namespace cudacheck {
namespace {

cudaError_t ShareMemory(HookedCall& call, void* handle, void* pointer) {
  Session::NoteUnseenWriter();
  return call.Forward(handle, pointer);
}

}  // namespace

std::span<const HookRow> OtherRuntimeHooks() {
  static const std::array rows{
      Row<PassOn>("cudaGetErrorName", kNoStatus),
      Row<PassOn>("cudaGetErrorString", kNoStatus),
      Row<PassOn>("cudaCreateChannelDesc", kNoStatus),

      Row<PassOn>("cudaGetLastError", kProbe),
      Row<PassOn>("cudaPeekAtLastError", kProbe),
      Row<PassOn>("cudaGetDevice*", kProbe),
      Row<PassOn>("cudaDeviceGet*", kProbe),
      Row<PassOn>("cudaDeviceCanAccessPeer", kProbe),
      Row<PassOn>("cudaPointerGetAttributes", kProbe),
      Row<PassOn>("cudaHostGetFlags", kProbe),
      Row<PassOn>("cudaMemRangeGet*", kProbe),
      Row<PassOn>("cudaFuncGet*", kProbe),
      Row<PassOn>("cudaGetDriverEntryPoint*", kProbe),
      Row<PassOn>("cudaStreamIsCapturing", kProbe),
      Row<PassOn>("cudaStreamGetCaptureInfo*", kProbe),
      Row<PassOn>("cudaGraphExecUpdate", kProbe),

      // Copies from arrays, batches, and memory that is handed to others.
      Row<PassOn>("cudaMemcpy*", kWrites),
      Row<PassOn>("cudaLaunchCooperativeKernelMultiDevice", kWrites),
      Row<ShareMemory>("cudaIpcGetMemHandle"),
      Row<ShareMemory>("cudaMemPoolExportPointer"),

      Row<PassOn>("cuda*"),
  };
  return rows;
}

}  // namespace cudacheck
