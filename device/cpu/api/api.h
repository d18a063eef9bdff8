// The runtime and driver APIs on the CPU. Each family's file has a Perform for each of its
// operations, and a row for each of its other calls. All of them run under the runtime's lock.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>
#include <vector>

#include "device/cpu/runtime/runtime.h"
#include "device/query_table.h"

namespace cudacheck::cpu::cudart {

cudaError_t Perform(Runtime& runtime, Operation& operation, Allocate& allocate);
cudaError_t Perform(Runtime& runtime, Operation& operation, const Free& free);
cudaError_t Perform(Runtime& runtime, Operation& operation, const PlaceManaged& placement);
cudaError_t Perform(Runtime& runtime, Operation& operation, const RecordEvent& record);
cudaError_t Perform(Runtime& runtime, Operation& operation, const AwaitEvent& await);
cudaError_t Perform(Runtime& runtime, Operation& operation, const HostWait& wait);
cudaError_t Perform(Runtime& runtime, Operation& operation, const LaunchGraph& launch);
cudaError_t Perform(Runtime& runtime, Operation& operation, CreateTexture& request);
cudaError_t Perform(Runtime& runtime, Operation& operation, const DestroyTexture& request);
cudaError_t Perform(Runtime& runtime, Operation& operation, EndContext& end);
// For copies, fills, launches, routines and host functions.
cudaError_t PerformInStream(Runtime& runtime, Operation& operation);
// For an operation that is added to a graph, or replaces a node, other than by capture.
cudaError_t EditGraph(Runtime& runtime, Operation& operation);

cudaError_t AllocateInStream(Runtime& runtime, Operation& operation, Allocate& allocate);
cudaError_t FreeInStream(Runtime& runtime, Operation& operation, Address base);
// A free waits for the cards whose kernels can reach the memory, and for any other card's copies
// and sets of it.
cudaError_t AwaitUsers(Runtime& runtime, Address base, const Allocation& allocation);
cudaError_t AllocateArray(Runtime& runtime, const Operation& operation, Allocate& allocate);
cudaError_t FreeArray(Runtime& runtime, Address handle);
uint64_t LimitOf(cudaDeviceAttr attribute);
cudaError_t CheckFormat(Runtime& runtime, const cudaChannelFormatDesc& format);
// For a copy that counts elements.
void CountInBytes(const Runtime& runtime, Copy& copy);
// Turns a side of the copy that is an array into one that is based on a pointer.
cudaError_t ResolveArray(Runtime& runtime, const Copy& copy, Region& side);
// How much of a flat copy that overruns its array is done before it fails. Else 0.
uint64_t BytesBeforeOverrun(const Runtime& runtime, const Copy& copy);
cudaError_t AwaitEventOnHost(Runtime& runtime, const HostWait& wait);
cudaGraphNodeType NodeTypeOf(const Work& work);
// For a call of the driver API, which makes no context by itself.
cudaError_t RequireContext(const Runtime& runtime);

using Row = QueryRow<Runtime>;

template <typename Signature, auto kHandler, Needs kNeeds = Needs::kContext>
Row RowAs(std::string_view name) {
  return {name, [](Runtime& runtime, const Call& call, const Arguments& arguments) {
            return runtime.Serve(call.entry, kNeeds, [&] {
              return AnswerAs<Signature, kHandler>(runtime, call, arguments);
            });
          }};
}

// The row of a call that every toolkit's header declares alike. The handler may be followed by
// what the call needs.
#define CUDACHECK_QUERY(name, ...) RowAs<decltype(::name), __VA_ARGS__>(#name)

template <typename... Values>
auto SignatureOf(cudaError_t (*)(Runtime&, Values...)) -> cudaError_t (*)(Values...);
template <typename... Values>
auto SignatureOf(cudaError_t (*)(Runtime&, const Call&, Values...)) -> cudaError_t (*)(Values...);

// The row of a call that some toolkits lack or declare differently. It has its handler's types.
template <auto kHandler, Needs kNeeds = Needs::kContext>
Row Versioned(std::string_view name) {
  return RowAs<std::remove_pointer_t<decltype(SignatureOf(kHandler))>, kHandler, kNeeds>(name);
}

template <auto kHandler>
struct StreamFinder;

template <typename... Values, cudaError_t (*kHandler)(Runtime&, Stream&, Values...)>
struct StreamFinder<kHandler> {
  static cudaError_t Answer(Runtime& runtime, const Call& call, cudaStream_t handle,
                            Values... values) {
    const std::shared_ptr<Stream> stream = runtime.streams.Find(call.entry.Resolve(handle));
    return stream != nullptr ? kHandler(runtime, *stream, values...)
                             : cudaErrorInvalidResourceHandle;
  }
};

// Makes a handler of one whose first argument is the stream itself.
template <auto kHandler>
inline constexpr auto kOnStream = &StreamFinder<kHandler>::Answer;

// For a hint that changes nothing on a CPU.
inline constexpr auto kIgnore = [](Runtime&, auto...) { return cudaSuccess; };

std::vector<Row> ArrayCalls();
std::vector<Row> CaptureCalls();
std::vector<Row> ContextCalls();
std::vector<Row> DeviceCalls();
std::vector<Row> EventCalls();
std::vector<Row> FunctionCalls();
std::vector<Row> GraphCalls();
std::vector<Row> GraphLaunchCalls();
std::vector<Row> GraphNodeCalls();
std::vector<Row> ManagedCalls();
std::vector<Row> MemoryCalls();
std::vector<Row> ModuleCalls();
std::vector<Row> PointerCalls();
std::vector<Row> PeerCalls();
std::vector<Row> PoolCalls();
std::vector<Row> StreamCalls();
std::vector<Row> TextureCalls();
std::vector<Row> VirtualMemoryCalls();
// The driver's calls that are the runtime's by another name.
void AddDriverAliases(QueryTable<Runtime>& table);

// Stores a call's result.
template <typename Result, typename Value>
cudaError_t Give(Result* result, Value value) {
  if (result == nullptr) return cudaErrorInvalidValue;
  *result = static_cast<Result>(value);
  return cudaSuccess;
}

}  // namespace cudacheck::cpu::cudart
