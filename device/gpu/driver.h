// The functions of libcuda that the GPU device calls. The library is opened, never linked.
#pragma once

#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "operations/parameters.h"

namespace cudacheck::gpu {

class Driver {
  // These come first: the functions below are initialised from them.
  struct Symbol {
    void* address;
    template <typename Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
  };
  Symbol Optional(const char* name) const;
  Symbol Required(const char* name);
  explicit Driver(void* library) : library_(library) {}

  void* library_;
  std::string missing_;

 public:
  // Fails if there is no driver or no GPU.
  static absl::StatusOr<Driver> Open();

  absl::Status Check(CUresult result, const char* doing) const;

  decltype(&cuInit) init = Required("cuInit");
  decltype(&cuGetErrorName) error_name = Required("cuGetErrorName");
  decltype(&cuDeviceGetCount) device_count = Required("cuDeviceGetCount");
  decltype(&cuDeviceGetName) device_name = Required("cuDeviceGetName");
  decltype(&cuDeviceGetAttribute) device_attribute = Required("cuDeviceGetAttribute");
  decltype(&cuCtxGetCurrent) current_context = Required("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_context = Required("cuCtxSetCurrent");
  CUresult (*context_id)(CUcontext, unsigned long long*) = Optional("cuCtxGetId");  // since 12.0
  CUresult (*context_device)(CUdevice*) = Required("cuCtxGetDevice");
  CUresult (*synchronize)() = Required("cuCtxSynchronize");
  decltype(&cuDevicePrimaryCtxGetState) primary_context_state =
      Required("cuDevicePrimaryCtxGetState");
  decltype(&cuDevicePrimaryCtxRetain) retain_primary_context = Required("cuDevicePrimaryCtxRetain");
  decltype(&cuDevicePrimaryCtxRelease) release_primary_context =
      Required("cuDevicePrimaryCtxRelease_v2");
  decltype(&cuCtxGetLimit) limit = Required("cuCtxGetLimit");
  decltype(&cuCtxSetLimit) set_limit = Required("cuCtxSetLimit");
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode =
      Required("cuThreadExchangeStreamCaptureMode");

  decltype(&cuStreamCreate) create_stream = Required("cuStreamCreate");
  decltype(&cuStreamSynchronize) synchronize_stream = Required("cuStreamSynchronize");
  decltype(&cuStreamQuery) query_stream = Required("cuStreamQuery");
  decltype(&cuStreamIsCapturing) is_capturing = Required("cuStreamIsCapturing");
  decltype(&cuEventCreate) create_event = Required("cuEventCreate");
  decltype(&cuEventRecord) record_event = Required("cuEventRecord");
  decltype(&cuEventQuery) query_event = Required("cuEventQuery");
  decltype(&cuEventSynchronize) synchronize_event = Required("cuEventSynchronize");
  decltype(&cuEventDestroy) destroy_event = Required("cuEventDestroy_v2");

  decltype(&cuMemAlloc) allocate = Required("cuMemAlloc_v2");
  decltype(&cuMemFree) free = Required("cuMemFree_v2");
  decltype(&cuMemFreeAsync) free_async = Required("cuMemFreeAsync");
  decltype(&cuMemHostRegister) register_host = Required("cuMemHostRegister_v2");
  decltype(&cuMemHostGetDevicePointer) device_pointer = Required("cuMemHostGetDevicePointer_v2");
  decltype(&cuMemFreeHost) free_host = Required("cuMemFreeHost");
  decltype(&cuMemGetInfo) memory_info = Required("cuMemGetInfo_v2");
  decltype(&cuMemcpyAsync) copy = Required("cuMemcpyAsync");
  decltype(&cuMemsetD8Async) set = Required("cuMemsetD8Async");
  decltype(&cuArray3DGetDescriptor) array_descriptor = Required("cuArray3DGetDescriptor_v2");
  decltype(&cuPointerGetAttributes) pointer_attributes = Required("cuPointerGetAttributes");

  decltype(&cuModuleLoadDataEx) load_module = Required("cuModuleLoadDataEx");
  decltype(&cuModuleUnload) unload_module = Required("cuModuleUnload");
  decltype(&cuModuleGetFunction) module_function = Required("cuModuleGetFunction");
  decltype(&cuModuleGetGlobal) module_variable = Required("cuModuleGetGlobal_v2");
  // Libraries came with 12.0.

  CUresult (*library_kernel)(void**, void*, const char*) = Optional("cuLibraryGetKernel");
  CUresult (*kernel_function)(CUfunction*, void*) = Optional("cuKernelGetFunction");
  decltype(&cuLinkCreate) create_link = Required("cuLinkCreate_v2");
  decltype(&cuLinkAddData) add_to_link = Required("cuLinkAddData_v2");
  decltype(&cuLinkComplete) complete_link = Required("cuLinkComplete");
  decltype(&cuLinkDestroy) destroy_link = Required("cuLinkDestroy");
  decltype(&cuFuncGetModule) function_module = Required("cuFuncGetModule");
  decltype(&cuFuncGetAttribute) function_attribute = Required("cuFuncGetAttribute");
  decltype(&cuFuncSetAttribute) set_function_attribute = Required("cuFuncSetAttribute");
  CUresult (*parameter_info)(CUfunction, size_t, size_t*,
                             size_t*) = Optional("cuFuncGetParamInfo");  // since 12.4

  decltype(&cuLaunchKernel) launch = Required("cuLaunchKernel");
  decltype(&cuLaunchKernelEx) launch_extended = Required("cuLaunchKernelEx");
  decltype(&cuLaunchCooperativeKernel) launch_cooperative = Required("cuLaunchCooperativeKernel");

  decltype(&cuGraphGetNodes) graph_nodes = Required("cuGraphGetNodes");
  // The first version refuses a graph whose edges have data, which came with the second in 12.3.
  CUresult (*graph_edges)(CUgraph, CUgraphNode*, CUgraphNode*,
                          size_t*) = Required("cuGraphGetEdges");
  CUresult (*graph_edges_with_data)(CUgraph, CUgraphNode*, CUgraphNode*, uint64_t*,
                                    size_t*) = Optional("cuGraphGetEdges_v2");
  decltype(&cuGraphEventRecordNodeGetEvent) recorded_event =
      Required("cuGraphEventRecordNodeGetEvent");
  decltype(&cuGraphEventWaitNodeGetEvent) awaited_event = Required("cuGraphEventWaitNodeGetEvent");
  decltype(&cuGraphNodeGetType) node_type = Required("cuGraphNodeGetType");
  decltype(&cuGraphMemcpyNodeGetParams) copy_node = Required("cuGraphMemcpyNodeGetParams");
  decltype(&cuGraphMemsetNodeGetParams) fill_node = Required("cuGraphMemsetNodeGetParams");
  decltype(&cuGraphChildGraphNodeGetGraph) child_graph = Required("cuGraphChildGraphNodeGetGraph");
  decltype(&cuGraphMemAllocNodeGetParams) allocation_node =
      Required("cuGraphMemAllocNodeGetParams");
  decltype(&cuGraphMemFreeNodeGetParams) free_node = Required("cuGraphMemFreeNodeGetParams");
  using KernelNode = DriverKernelNode;  // every driver takes it
  CUresult (*kernel_node)(CUgraphNode, KernelNode*) = Required("cuGraphKernelNodeGetParams");
  CUresult (*set_kernel_node)(CUgraphNode,
                              const KernelNode*) = Required("cuGraphKernelNodeSetParams");
  CUresult (*set_executable_kernel_node)(CUgraphExec, CUgraphNode, const KernelNode*) =
      Required("cuGraphExecKernelNodeSetParams");
};

// Lets the thread allocate and wait for its own stream while the program captures a graph.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) {
    driver_.exchange_capture_mode(&mode_);
  }
  ~RelaxedCapture() { driver_.exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Makes a context the thread's current one for a time.
class ContextScope {
 public:
  ContextScope(const Driver& driver, CUcontext context) : driver_(driver) {
    driver_.current_context(&previous_);
    entered_ = context != nullptr && driver_.set_context(context) == CUDA_SUCCESS;
  }
  ~ContextScope() { driver_.set_context(previous_); }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

  bool entered() const { return entered_; }

 private:
  const Driver& driver_;
  CUcontext previous_ = nullptr;
  bool entered_ = false;
};

bool IsCapturing(const Driver& driver, CUstream stream);

// Waits for the context's work, also while another GPU's is current. False if it has ended.
bool AwaitContext(const Driver& driver, uint64_t id, CUcontext context);
// Repeats a query while it says "not ready".
bool SucceedsWithin(std::chrono::nanoseconds time, absl::FunctionRef<CUresult()> query);
// Whether all work that a launch in the stream would wait for has ended within the time.
bool DrainsWithin(const Driver& driver, CUstream stream, std::chrono::nanoseconds time);

// Identifies the thread's context for the process's life; 0 if it has none.
uint64_t CurrentContextId(const Driver& driver);
// The current context's device, else the first.
CUdevice CurrentDevice(const Driver& driver);
int DeviceAttribute(const Driver& driver, CUdevice_attribute attribute);
// Of the current device: 90 for sm_90.
uint32_t CurrentArchitecture(const Driver& driver);
int FunctionAttribute(const Driver& driver, CUfunction function, CUfunction_attribute attribute);
absl::StatusOr<Range> VariableIn(const Driver& driver, CUmodule module, const std::string& name);

// Empty if the driver does not know the address.
std::optional<MemoryKind> AskAbout(const Driver& driver, Address address);
// The device that holds the memory, if the driver knows it.
std::optional<int> DeviceOf(const Driver& driver, Address address);
int CountDevices(const Driver& driver);

}  // namespace cudacheck::gpu
