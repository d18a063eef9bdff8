// Modules that the program loads and links itself. A kernel's handle is its stub.
#include "device/module_calls.h"
#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"
#include "ptx/images.h"

namespace cudacheck::cpu::cudart {
namespace {

// Nothing is compiled, so that takes no time and leaves empty logs.
void WriteResults(const JitOptions& options) {
  if (options.keys == nullptr || options.values == nullptr) return;
  for (unsigned i = 0; i < options.count; ++i) {
    const CUjit_option key = options.keys[i];
    void*& value = options.values[i];
    if ((key == CU_JIT_INFO_LOG_BUFFER || key == CU_JIT_ERROR_LOG_BUFFER) && value != nullptr)
      *static_cast<char*>(value) = '\0';
    if (key == CU_JIT_WALL_TIME) value = nullptr;
  }
}

cudaError_t LoadCode(Runtime& runtime, const Call& call, void** handle, LoadedCode* code,
                     const JitOptions* options) {
  if (cudaError_t status = code->is_library ? cudaSuccess : RequireContext(runtime)) return status;
  const bool is_from_file = call.entry.name == "cuModuleLoad" || call.entry.name.ends_with("File");
  if (code->images.empty()) return is_from_file ? cudaErrorFileNotFound : cudaErrorInvalidValue;
  if (!ptx::IsImage(code->images.front())) return cudaErrorInvalidKernelImage;
  WriteResults(*options);
  return Give(handle, PointerTo(NextHandleValue()));
}

// The module has left the registry, and has been unloaded, before this is asked.
cudaError_t ConfirmUnload(Runtime&, void* handle, bool was_loaded) {
  if (handle == nullptr) return cudaErrorInvalidValue;
  return was_loaded ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t GetModuleOfLibrary(Runtime& runtime, void** module, void* library) {
  return runtime.context.modules.FindLoaded(library) != nullptr ? Give(module, library)
                                                                : cudaErrorInvalidResourceHandle;
}

cudaError_t FindKernel(Runtime& runtime, const void** kernel, void* handle, const char* name) {
  const Registration* module = runtime.context.modules.FindLoaded(handle);
  if (module == nullptr) return cudaErrorInvalidResourceHandle;
  if (name == nullptr) return cudaErrorInvalidValue;
  if (cudaError_t status = runtime.modules.FindKernel(*module, name, CurrentDevice()))
    return status;
  return Give(kernel, runtime.context.modules.KernelIn(*module, name).stub);
}

cudaError_t FindVariable(Runtime& runtime, Address* address, size_t* size, void* handle,
                         const char* name) {
  const Registration* module = runtime.context.modules.FindLoaded(handle);
  if (module == nullptr) return cudaErrorInvalidResourceHandle;
  if (name == nullptr || (address == nullptr && size == nullptr)) return cudaErrorInvalidValue;
  Range range;
  if (cudaError_t status = runtime.modules.FindVariable(*module, name, CurrentDevice(), range))
    return status;
  if (address != nullptr) *address = range.begin;
  if (size != nullptr) *size = range.size;
  return cudaSuccess;
}

cudaError_t GetLoadingMode(Runtime&, int* mode) { return Give(mode, CU_MODULE_LAZY_LOADING); }

cudaError_t CreateLink(Runtime& runtime, void** handle, const JitOptions* options) {
  if (cudaError_t status = RequireContext(runtime)) return status;
  WriteResults(*options);
  return Give(handle, runtime.links.Add(std::make_shared<std::string>()));
}

cudaError_t AddToLink(Runtime& runtime, void* handle, const std::vector<std::string>* images) {
  if (runtime.links.Find(handle) == nullptr) return cudaErrorInvalidResourceHandle;
  return images->empty() ? cudaErrorFileNotFound : cudaSuccess;
}

cudaError_t CompleteLink(Runtime& runtime, void* handle, void** image, size_t* size,
                         const std::vector<std::string>* inputs) {
  const std::shared_ptr<std::string> result = runtime.links.Find(handle);
  if (result == nullptr) return cudaErrorInvalidResourceHandle;
  const std::vector<std::string_view> images(inputs->begin(), inputs->end());
  absl::StatusOr<std::string> joined = ptx::JoinImages(images, card::kArchitecture);
  if (!joined.ok()) return runtime.Unsupported("linking code that has no PTX");
  *result = *std::move(joined);
  if (size != nullptr) *size = result->size() + 1;
  return Give(image, result->data());
}

cudaError_t DestroyLink(Runtime& runtime, void* handle) {
  return runtime.links.Remove(handle) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

}  // namespace

std::vector<Row> ModuleCalls() {
  using enum Needs;
  std::vector<Row> rows = {
      Versioned<ConfirmUnload, kNothing>("cuModuleUnload"),
      Versioned<ConfirmUnload, kNothing>("cuLibraryUnload"),
      Versioned<ConfirmUnload, kNothing>("cudaLibraryUnload"),
      Versioned<GetModuleOfLibrary>("cuLibraryGetModule"),
      Versioned<FindKernel>("cuModuleGetFunction"),
      Versioned<FindKernel>("cuLibraryGetKernel"),
      Versioned<FindKernel>("cudaLibraryGetKernel"),
      Versioned<GetLoadingMode, kNothing>("cuModuleGetLoadingMode"),
      RowAs<CreateLinkCall, CreateLink>("cuLinkCreate_v2"),
      RowAs<AddToLinkCall, AddToLink>("cuLinkAddData_v2"),
      RowAs<AddToLinkCall, AddToLink>("cuLinkAddFile_v2"),
      RowAs<CompleteLinkCall, CompleteLink>("cuLinkComplete"),
      Versioned<DestroyLink, kNothing>("cuLinkDestroy"),
  };
  for (const std::string_view name : kLoadCalls) rows.push_back(RowAs<LoadCall, LoadCode>(name));
  for (const std::string_view name : kVariableCalls)
    rows.push_back(RowAs<FindVariableCall, FindVariable>(name));
  return rows;
}

}  // namespace cudacheck::cpu::cudart
