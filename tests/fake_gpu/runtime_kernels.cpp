// The fake libcudart: nvcc's registration of modules, and their kernels and variables.
#include <list>

#include "ptx/images.h"
#include "tests/fake_gpu/runtime.h"

namespace cudacheck::fake_gpu {
namespace {

struct Fatbinary {
  const void* wrapper = nullptr;
  std::map<const void*, std::string> kernels, variables;  // device names, by the host's symbol
  std::map<void**, std::string> managed;                  // by the host's pointer to each
  std::map<int, std::weak_ptr<Module>> modules;  // by device; loaded at the first use in a context
};

std::list<Fatbinary>& Fatbinaries() {
  static auto& all = *new std::list<Fatbinary>;
  return all;
}

Module& Loaded(Card& card, Fatbinary& fatbinary) {
  if (const std::shared_ptr<Module> module = fatbinary.modules[card.device()].lock())
    return *module;
  if (!fatbinary.managed.empty() && fatbinary.modules.size() > 1)
    Lacks("a module with managed variables on several devices");
  Module& module = card.Load(ValueOf(ptx::ReadDeviceCode(ptx::ImagesAt(fatbinary.wrapper),
                                                         kArchitecture, ptx::PtxChoice::kNearest))
                                 .modules);
  fatbinary.modules[card.device()] = module.shared_from_this();
  // The host asks for a managed variable's address only once.
  module.survives_reset = !fatbinary.managed.empty();
  for (const auto& [pointer, name] : fatbinary.managed) {
    *pointer = reinterpret_cast<void*>(module.FindVariable(name).begin);
    fatbinary.variables[*pointer] = name;
  }
  return module;
}

struct Configuration {
  Geometry geometry;
  cudaStream_t stream;
};

// A kernel's arguments are evaluated between the push and the pop, and may launch kernels too.
std::vector<Configuration>& Configurations() {
  static thread_local auto& pushed = *new std::vector<Configuration>;
  return pushed;
}

}  // namespace

Function& KernelOf(Card& card, const void* stub) {
  for (Fatbinary& each : Fatbinaries()) {
    if (each.kernels.contains(stub)) return Loaded(card, each).FindFunction(each.kernels.at(stub));
  }
  throw Failure{cudaErrorInvalidDeviceFunction};
}

Range VariableOf(Card& card, const void* stand_in) {
  for (Fatbinary& each : Fatbinaries()) {
    if (each.variables.contains(stand_in))
      return Loaded(card, each).FindVariable(each.variables.at(stand_in));
  }
  throw Failure{cudaErrorInvalidSymbol};
}

const void* StubOf(const Function& function) {
  for (const Fatbinary& each : Fatbinaries()) {
    const auto loaded = each.modules.find(function.module->device);
    if (loaded == each.modules.end() || loaded->second.lock().get() != function.module) continue;
    for (const auto& [stub, name] : each.kernels) {
      if (name == function.name) return stub;
    }
  }
  return nullptr;
}

// NOLINTBEGIN(bugprone-reserved-identifier): these are the names that nvcc's code calls
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  void** handle = nullptr;
  Call([&](Card&) { Give(&handle, &Fatbinaries().emplace_back(Fatbinary{wrapper})); });
  return handle;
}
void __cudaRegisterFatBinaryEnd(void** handle) {
  Call([&](Card&) { From<Fatbinary>(handle); });
}
void __cudaUnregisterFatBinary(void** handle) {
  Call([&](Card&) {
    const Fatbinary& gone = From<Fatbinary>(handle);
    // Destructors that run later may still use a managed variable.
    if (gone.managed.empty()) {
      for (const auto& [device, module] : gone.modules) CardAt(device).Unload(module.lock().get());
    }
    Fatbinaries().remove_if([&](const Fatbinary& each) { return &each == &gone; });
  });
}
void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* name, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  Call([&](Card&) { From<Fatbinary>(handle).kernels[stub] = name; });
}
void __cudaRegisterVar(void** handle, const char* stand_in, char*, const char* name, int, size_t,
                       int, int) {
  Call([&](Card&) { From<Fatbinary>(handle).variables[stand_in] = name; });
}
void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int, size_t,
                              int, int) {
  Call([&](Card&) { From<Fatbinary>(handle).managed[pointer] = name; });
}
char __cudaInitModule(void** handle) {
  return RuntimeCall([&](Card& card) { Loaded(card, From<Fatbinary>(handle)); }) == cudaSuccess;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  Configurations().push_back({{grid, block, shared_bytes}, stream});
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       cudaStream_t* stream) {
  const auto [geometry, its_stream] = Configurations().back();
  Configurations().pop_back();
  *grid = geometry.grid;
  *block = geometry.block;
  *shared_bytes = geometry.shared_bytes;
  *stream = its_stream;
  return cudaSuccess;
}

// As in the real runtime, a kernel's handle differs from its stub.
cudaError_t __cudaGetKernel(const void** handle, const void* stub) {
  return RuntimeCall([&](Card&) {
    static auto& stubs = *new std::set<const void*>;
    *handle = &*stubs.insert(stub).first;
  });
}
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* stub) {
  return RuntimeCall([&](Card& card) { Give(function, &KernelOf(card, stub)); });
}
cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  return RuntimeCall([&](Card& card) {
    std::map<int, int>& attributes = KernelOf(card, stub).attributes;
    Require(attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
            value <= kOptInSharedBytes - attributes[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES]);
    attributes[attribute] = value;
  });
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub,
                                                                   int, size_t, unsigned) {
  *blocks = 1;
  return RuntimeCall([&](Card& card) { KernelOf(card, stub); });
}
cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return RuntimeCall(
      [&](Card& card) { *address = reinterpret_cast<void*>(VariableOf(card, symbol).begin); });
}
cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return RuntimeCall([&](Card& card) { *size = VariableOf(card, symbol).size; });
}

}  // extern "C"
}  // namespace cudacheck::fake_gpu
