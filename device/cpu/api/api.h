// The table of the runtime calls that the CPU device implements. Each family's file has its rows.
//
// A call is a function of the Runtime and the entry point's own arguments. Row wraps it in what all
// calls share: the lock, sticky errors and the thread's last error.
#pragma once

#include <cuda_runtime_api.h>

#include <climits>
#include <mutex>
#include <string_view>
#include <vector>

#include "device/cpu/runtime/runtime.h"

namespace cudacheck::cpu::cudart {

enum class Needs : uint8_t {
  kNothing,    // works after a kernel has failed, and in a host function
  kContext,    // does neither
  kNoCapture,  // nor may it be made while a stream is being captured
};

// One call of the program, from the lock to the last error.
class ApiScope {
 public:
  explicit ApiScope(Needs needs);

  Runtime& runtime() const { return runtime_; }
  cudaError_t refusal() const { return refusal_; }

 private:
  Runtime& runtime_;
  std::lock_guard<std::mutex> lock_;
  cudaError_t refusal_ = cudaSuccess;
};

// The runtime that the calls work on: one in a process.
void InstallRuntime(Runtime* runtime);

cudaError_t& LastError();
cudaError_t RememberError(cudaError_t status);
// Of the runtime that the program called, such as 12080.
int ToolkitVersion();

struct ApiRow {
  std::string_view name;
  void* function = nullptr;         // null if the real runtime's serves, since it needs no driver
  int since = 0, before = INT_MAX;  // toolkit versions

  ApiRow Since(int version) const { return {name, function, version, before}; }
  ApiRow Before(int version) const { return {name, function, since, version}; }
};

template <auto kFunction, Needs kNeeds>
struct Wrapped;

template <typename... Arguments, cudaError_t (*kFunction)(Runtime&, Arguments...), Needs kNeeds>
struct Wrapped<kFunction, kNeeds> {
  static cudaError_t Enter(Arguments... arguments) {
    ApiScope scope(kNeeds);
    if (scope.refusal() != cudaSuccess) return RememberError(scope.refusal());
    return RememberError(kFunction(scope.runtime(), arguments...));
  }
};

template <auto kFunction, Needs kNeeds = Needs::kContext>
ApiRow Row(std::string_view name) {
  return {name, reinterpret_cast<void*>(&Wrapped<kFunction, kNeeds>::Enter)};
}

// For a call that handles the last error itself, or has none.
template <typename Function>
ApiRow BareRow(std::string_view name, Function* function) {
  return {name, reinterpret_cast<void*>(function)};
}

// Null if the CPU device does not implement the entry point.
void* FindImplementation(const EntryPoint& entry);

std::vector<ApiRow> CaptureCalls();
std::vector<ApiRow> CopyCalls();
std::vector<ApiRow> DeviceCalls();
std::vector<ApiRow> ErrorCalls();
std::vector<ApiRow> EventCalls();
std::vector<ApiRow> FunctionCalls();
std::vector<ApiRow> GraphCalls();
std::vector<ApiRow> GraphLaunchCalls();
std::vector<ApiRow> GraphNodeCalls();
std::vector<ApiRow> LaunchCalls();
std::vector<ApiRow> ManagedCalls();
std::vector<ApiRow> MemoryCalls();
std::vector<ApiRow> PoolCalls();
std::vector<ApiRow> StreamCalls();

// Stores a call's result.
template <typename Result, typename Value>
cudaError_t Give(Result* result, Value value) {
  if (result == nullptr) return cudaErrorInvalidValue;
  *result = static_cast<Result>(value);
  return cudaSuccess;
}

// There is one device.
inline cudaError_t CheckDevice(int device) {
  return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

// For a hint that changes nothing on a CPU.
template <typename... Arguments>
cudaError_t Ignore(Runtime&, Arguments...) {
  return cudaSuccess;
}

}  // namespace cudacheck::cpu::cudart
