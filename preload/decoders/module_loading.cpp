// The calls that load and link modules, and find their kernels and variables. Programs try these
// and fall back on something else, so a failure is no mistake.
#include <utility>

#include "device/module_calls.h"
#include "preload/decoders/common.h"
#include "preload/python/kernel_sources.h"
#include "report/user_frames.h"

namespace cudacheck {
namespace {

enum class Unit : uint8_t { kModule, kLibrary };
enum class From : uint8_t { kMemory, kFile };

cudaError_t LoadCode(HookedCall& call, Unit unit, From from, void** handle, const char* source,
                     const JitOptions& options) {
  if (call.is_librarys()) return call.Query(Arguments());
  const ImageOrigins& origins = call.session().origins();
  python::KernelSources sources = python::FindKernelSources();
  LoadedCode code{
      .images = from == From::kFile ? origins.ResolveFile(source) : origins.Resolve(source),
      .sources = std::move(sources.of_user),
      .is_library = unit == Unit::kLibrary};
  const cudaError_t status = call.Query(Arguments(handle, &code, &options));
  if (status != cudaSuccess) return status;
  code.handle = *handle;
  const char* name = from == From::kFile ? source : "a module that was loaded at run time";
  call.session().modules().AddLoaded(std::move(code),
                                     sources.are_frameworks ? report::kFrameworksModule : name);
  return status;
}

template <From kFrom>
cudaError_t LoadPlainModule(HookedCall& call, void** handle, const char* source) {
  return LoadCode(call, Unit::kModule, kFrom, handle, source, {});
}

cudaError_t LoadModuleWithOptions(HookedCall& call, void** handle, const char* image,
                                  unsigned count, CUjit_option* keys, void** values) {
  return LoadCode(call, Unit::kModule, From::kMemory, handle, image, {count, keys, values});
}

template <From kFrom>
cudaError_t LoadLibrary(HookedCall& call, void** handle, const char* source, CUjit_option* keys,
                        void** values, unsigned count, void* /*library_keys*/,
                        void* /*library_values*/, unsigned /*library_count*/) {
  return LoadCode(call, Unit::kLibrary, kFrom, handle, source, {count, keys, values});
}

cudaError_t Unload(HookedCall& call, void* handle) {
  ModuleRegistry& modules = call.session().modules();
  const Registration* known = modules.FindLoaded(handle);
  // A library's module goes only with the library.
  Registration* module =
      known != nullptr && known->code.handle == handle ? modules.Remove(handle) : nullptr;
  if (module != nullptr) {
    call.Run({UnloadModule{module}});
    module->code = {};
  }
  return call.Query(Arguments(handle, module != nullptr));
}

cudaError_t GetModuleOfLibrary(HookedCall& call, void** module, void* library) {
  const cudaError_t status = call.Query(Arguments(module, library));
  if (status == cudaSuccess) call.session().modules().AddModuleHandle(*module, library);
  return status;
}

cudaError_t GetKernel(HookedCall& call, const void** kernel, void* handle, const char* name) {
  const cudaError_t status = call.Query(Arguments(kernel, handle, name));
  if (status != cudaSuccess) return status;
  ModuleRegistry& modules = call.session().modules();
  const Registration* module = call.is_librarys() ? nullptr : modules.FindLoaded(handle);
  modules.AddKernelHandle(*kernel,
                          module != nullptr ? modules.KernelIn(*module, name).stub : nullptr);
  return status;
}

cudaError_t CreateLink(HookedCall& call, unsigned count, CUjit_option* keys, void** values,
                       void** link) {
  const JitOptions options{count, keys, values};
  const cudaError_t status = call.Query(Arguments(link, &options));
  if (status == cudaSuccess && !call.is_librarys()) call.session().origins().StartLink(*link);
  return status;
}

cudaError_t AddToLink(HookedCall& call, void* link, const ImageOrigins::Images& inputs) {
  const cudaError_t status = call.Query(Arguments(link, &inputs));
  if (status == cudaSuccess) call.session().origins().AddToLink(link, inputs);
  return status;
}

cudaError_t AddData(HookedCall& call, void* link, int /*type*/, const char* data, size_t size,
                    const char* /*name*/, unsigned /*count*/, void* /*keys*/, void* /*values*/) {
  if (call.is_librarys()) return call.Query(Arguments());
  return AddToLink(call, link,
                   call.session().origins().ResolveBytes({data, data != nullptr ? size : 0}));
}

cudaError_t AddFile(HookedCall& call, void* link, int /*type*/, const char* path,
                    unsigned /*count*/, void* /*keys*/, void* /*values*/) {
  if (call.is_librarys()) return call.Query(Arguments());
  return AddToLink(call, link, call.session().origins().ResolveFile(path));
}

cudaError_t CompleteLink(HookedCall& call, void* link, void** image, size_t* size) {
  ImageOrigins& origins = call.session().origins();
  ImageOrigins::Images inputs = origins.InputsOf(link);
  const cudaError_t status = call.Query(Arguments(link, image, size, &inputs));
  if (status == cudaSuccess && image != nullptr) origins.Add(*image, std::move(inputs));
  return status;
}

cudaError_t DestroyLink(HookedCall& call, void* link) {
  call.session().origins().EndLink(link);
  return call.Query(Arguments(link));
}

template <typename... Values>
auto SignatureOfHook(cudaError_t (*)(HookedCall&, Values...)) -> cudaError_t (*)(Values...);

// Older toolkits' headers lack libraries, so a row has its hook's types.
template <auto kHook>
HookRow Probe(std::string_view names) {
  return RowAs<std::remove_pointer_t<decltype(SignatureOfHook(kHook))>, kHook>(names).With(
      Trait::kProbe);
}

}  // namespace

HookRows ModuleHooks() {
  return {
      Probe<LoadLibrary<From::kMemory>>("cudaLibraryLoadData"),
      Probe<LoadLibrary<From::kFile>>("cudaLibraryLoadFromFile"),
      Probe<Unload>("cudaLibraryUnload"),
      Probe<GetKernel>("cudaLibraryGetKernel"),
  };
}

HookRows DriverModuleHooks() {
  return {
      Probe<LoadPlainModule<From::kFile>>("cuModuleLoad"),
      Probe<LoadPlainModule<From::kMemory>>("cuModuleLoadData,cuModuleLoadFatBinary"),
      Probe<LoadModuleWithOptions>("cuModuleLoadDataEx"),
      Probe<LoadLibrary<From::kMemory>>("cuLibraryLoadData"),
      Probe<LoadLibrary<From::kFile>>("cuLibraryLoadFromFile"),
      Probe<Unload>("cuModuleUnload,cuLibraryUnload"),
      Probe<GetModuleOfLibrary>("cuLibraryGetModule"),
      Probe<GetKernel>("cuModuleGetFunction,cuLibraryGetKernel"),
      Probe<NoteKernelHandle>("cuKernelGetFunction"),
      RowAs<FindVariableCall, kQuery>("cuModuleGetGlobal_v2,cuLibraryGetGlobal,cuLibraryGetManaged")
          .With(Trait::kProbe),

      Probe<CreateLink>("cuLinkCreate_v2"),
      Probe<AddData>("cuLinkAddData_v2"),
      Probe<AddFile>("cuLinkAddFile_v2"),
      Probe<CompleteLink>("cuLinkComplete"),
      Probe<DestroyLink>("cuLinkDestroy"),
  };
}

}  // namespace cudacheck
