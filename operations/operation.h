// An Operation is a CUDA call that touches memory or orders work, decoded once. The analyzer judges
// it and a device carries it out, whichever API it came from. A graph's node is one too.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/box.h"
#include "base/device_set.h"
#include "operations/arrays.h"
#include "operations/device_events.h"
#include "operations/footprint.h"
#include "operations/module_registry.h"
#include "operations/routine.h"

namespace cudacheck {

struct CallSite {
  std::string_view name;  // "cudaMemcpy"
  // kNone for a call that only orders work, unless it fails: capturing a stack is costly.
  StackId stack = StackId::kNone;
  bool from_library = false;  // NVIDIA's or a framework's code made the call
  bool from_driver = false;   // it is a call of the driver API
  int runtime_version = 0;    // some statuses depend on it
};

// How a copy with an array counts its sizes.
enum class ArrayForm : uint8_t {
  kRows,            // in bytes and rows
  kFlat,            // in bytes, which run on from one row into the next
  kElements,        // the width and each x count elements
  kElementPitches,  // and so do the other side's pitches
};

// The bytes that one side of a copy or fill covers.
struct Region {
  enum class Base : uint8_t { kPointer, kSymbol, kArray };

  Address object = 0;  // the pointer, symbol or array, as the program gave it
  Box box;
  uint64_t pitch = 0;  // 0 in a call without pitches
  uint64_t slice_pitch = 0;
  uint64_t offset = 0;  // from the object to the first byte
  Base base = Base::kPointer;
  std::array<uint64_t, 3> position{};  // beside an array, where it starts; x counts bytes

  // For a region in an array of this shape.
  bool FitsIn(const ArrayShape& shape, ArrayForm form) const;
  // Gives it the pitches, and the offset from the array's allocation, that its position has.
  void LayOutIn(const ArrayView& array);
  // The distance from the first byte to just past the last. It saturates.
  uint64_t Span() const;
  // For a region that is based on a pointer.
  Range Bytes() const { return {object + offset, Span()}; }
  Address Row(uint64_t y, uint64_t z) const {
    return object + offset + y * pitch + z * slice_pitch;
  }
};

// What ends an allocation, besides a free.
enum class Owner : uint8_t {
  kContext,  // it goes with cudaDeviceReset
  kPool,     // stream-ordered memory, which outlives its context
  kGraph,    // it exists from a launch of its graph until it is freed, and again in each launch
};

struct PitchedLayout {
  uint64_t pitch = 0;  // 0 if the allocation is flat
  uint64_t width = 0;
  uint64_t rows = 0;

  bool HasPaddedRows() const { return pitch > width && rows > 1; }
};

// The device fills in the address, the pitch, and the kind of a pool's memory. Registered memory
// and pool blocks come with their address. An array's result is a handle, and its address is
// one that only the checker knows.
struct Allocate {
  MemoryKind kind = MemoryKind::kDevice;
  Range range;
  void** result = nullptr;  // where the program has the pointer stored
  unsigned flags = 0;
  Owner owner = Owner::kContext;
  std::optional<cudaMemPool_t> pool;  // empty for the device's current one
  PitchedLayout layout;
  std::optional<size_t*> pitch_result;  // empty if the allocation is flat
  // Stream-ordered memory lies where its pool or its node says, whichever device is current.
  std::optional<int> device;
  DeviceSet shared_with;  // the other devices to which a graph's node grants access
  std::optional<ArrayShape> array;
  bool is_reservation = false;  // of addresses, to which the program maps memory itself

  // Takes the address and the pitch from where a call that succeeded has stored them.
  void ReadResults();
  bool HasResult() const { return kind != MemoryKind::kRegistered; }
};

struct Free {
  // Who may be given which memory.
  enum class Family : uint8_t { kDevice, kHost, kRegistered, kArray, kPoolBlock, kLibc, kKernel };

  Family family = Family::kDevice;
  Address pointer = 0;
};

// The values of cudaMemcpyKind. A program may pass any other.
enum class CopyKind : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kDefault };
bool IsValid(CopyKind kind);
bool NamesDeviceDestination(CopyKind kind);
bool NamesDeviceSource(CopyKind kind);
CopyKind KindBetween(bool source_on_device, bool destination_on_device);

// Both regions have the same box.
struct Copy {
  Region destination, source;
  CopyKind kind = CopyKind::kDefault;
  std::array<int, 2> peers{};               // the devices that a peer copy names
  bool reads_source_in_call = false;        // the program may change it as soon as the call returns
  ArrayForm array_form = ArrayForm::kRows;  // Device::Prepare turns elements into bytes
  bool mixes_elements = false;  // it counts the elements of two arrays, and their sizes differ

  const Box& box() const { return source.box; }
  // The symbol that one of the sides names, or 0.
  Address Symbol() const;
  bool CountsElements() const { return array_form >= ArrayForm::kElements; }
  // For such a copy, with the shapes of the sides that are arrays.
  void CountInBytes(const std::optional<ArrayShape>& to, const std::optional<ArrayShape>& from);
  void SetWidth(uint64_t width) { destination.box.width = source.box.width = width; }
};

struct Fill {
  Region destination;
  uint32_t value = 0;
  uint32_t element_size = 1;
  std::optional<int> int_value;  // as given to a call that uses only its lowest byte
};

// An aligned word of a kernel's arguments whose value may be a pointer.
struct PointerInArgument {
  size_t argument = 0;
  Address value = 0;
  PointerUse use = PointerUse::kUnknown;
};

// Whether the attribute has the launch record an event. Both such have it as their first member.
inline bool RecordsEvent(const cudaLaunchAttribute& attribute) {
  constexpr int kCompletionEvent = 12;  // not in every toolkit's header
  const int id = attribute.id;
  return id == cudaLaunchAttributeProgrammaticEvent || id == kCompletionEvent;
}

struct LaunchKernel {
  const void* function = nullptr;  // a stub, a cudaKernel_t or a CUfunction
  Launch launch;
  bool cooperative = false;
  // These are the program's, and valid only during its call.
  void** arguments = nullptr;
  std::span<const cudaLaunchAttribute> attributes;
  // A copy of the arguments, if the call has them in one buffer. Bind makes `arguments` point into
  // it.
  std::optional<std::vector<std::byte>> packed;
  std::vector<void*> unpacked;

  const KnownKernel* kernel = nullptr;  // null if the function is none
  std::vector<std::byte> parameters;    // the arguments once they are saved, as the kernel has them
  // Bytes of its arguments that the analyzer knows to be unwritten, for a device that does not.
  std::vector<Range> unwritten;

  void Bind(const KnownKernel* found);
  // The driver refuses such a launch.
  bool HasTooManyArguments() const;
  // Whether there is a kernel, and a value for each of its parameters.
  bool HasAllArguments() const;
  const std::byte* BytesOfArgument(size_t index) const;
  // For a launch that outlives its call.
  void SaveArguments();
  void ForEachPointer(absl::FunctionRef<void(const PointerInArgument&)> visit) const;
  // It must have all its arguments.
  int64_t NumberAt(const ArgumentNumber& place) const;
};

// It lies apart, so that other operations stay small. Only Device::Prepare changes it.
struct RunRoutine {
  std::shared_ptr<Routine> routine;
};

// Says where managed memory should lie. It moves no data that the program could see.
struct PlaceManaged {
  enum class Kind : uint8_t { kPrefetch, kAdvise, kAttach };

  Kind kind = Kind::kPrefetch;
  Range range;                  // kAttach: a size of 0 stands for the whole allocation
  int device = 0;               // or cudaCpuDeviceId
  int choice = 0;               // the advice, or the flags of an attach
  bool names_location = false;  // the call took a cudaMemLocation, not a device's number
};

struct RecordEvent {
  cudaEvent_t event = nullptr;
  unsigned flags = 0;
};

// Makes the stream wait.
struct AwaitEvent {
  cudaEvent_t event = nullptr;
  unsigned flags = 0;
};

struct HostWait {
  enum class Target : uint8_t { kDevice, kStream, kEvent };

  Target target = Target::kDevice;
  cudaEvent_t event = nullptr;
  bool only_asks = false;  // a query, which tells as much as a wait if it succeeds
};

// One of the two functions is set.
struct HostFunction {
  cudaHostFn_t function = nullptr;
  void* data = nullptr;
  cudaStreamCallback_t callback = nullptr;
  cudaStream_t stream_for_callback = nullptr;
};

struct GraphNode;

struct LaunchGraph {
  cudaGraphExec_t executable = nullptr;
  // The analyzer's wish, and the nodes as it knows them, each after those that it depends on.
  Coverage coverage = Coverage::kHostVisible;
  const std::vector<GraphNode>* nodes = nullptr;
};

struct ChildGraph {
  cudaGraph_t graph = nullptr;
};

// Start-up code asks for this before the first use of a managed variable.
struct LoadModule {
  const Registration* module = nullptr;
};

struct UnloadModule {
  const Registration* module = nullptr;
};

struct EndContext {
  enum class Which : uint8_t {
    kCurrent,  // cudaDeviceReset; the device turns it into kPrimary or kRuntimeState
    kPrimary,  // of the operation's device
    kGiven,
    kRuntimeState,  // a context of the program's own is current, and its memory stays
  };

  Which which = Which::kCurrent;
  void* context = nullptr;  // kGiven: the CUcontext
};

// A call that may touch memory or order work, and has no decoder.
struct Undecoded {};

// An empty node, or a call whose arguments are too broken to describe.
struct Nothing {};

using Action =
    std::variant<Nothing, Allocate, Free, Copy, Fill, LaunchKernel, RunRoutine, PlaceManaged,
                 RecordEvent, AwaitEvent, HostWait, HostFunction, LaunchGraph, ChildGraph,
                 LoadModule, UnloadModule, EndContext, CreateTexture, DestroyTexture, Undecoded>;

// Says that an operation is put into a graph, and does not run now.
struct NodeEdit {
  enum class Kind : uint8_t { kNone, kCapture, kAdd, kSet, kSetInExecutable };

  Kind kind = Kind::kNone;
  cudaGraphNode_t node = nullptr;        // kSet and kSetInExecutable
  cudaGraphExec_t executable = nullptr;  // kSetInExecutable
  cudaGraph_t graph = nullptr;           // kAdd, and kCapture on the CPU
  // These are for kAdd, and valid only during the call.
  cudaGraphNode_t* result = nullptr;
  const cudaGraphNode_t* dependencies = nullptr;
  size_t dependency_count = 0;
};

// A stream or an event that the program has destroyed.
struct DestroyedHandle {
  std::string_view noun;
  StackId created = StackId::kNone, destroyed = StackId::kNone;
};

struct Operation {
  Action action;
  // The status for arguments that are wrong whatever the state of the device is.
  cudaError_t malformed = cudaSuccess;
  // The argument of the pending call that holds the operation's size, if there is one. Changing it
  // changes what is forwarded: that is how allocations get their padding.
  size_t* size_argument = nullptr;

  CallSite call;
  cudaStream_t stream = nullptr;  // the pipeline replaces stream 0 by what it means to the call
  bool synchronous = true;        // the call takes no stream, so the host may wait for the work
  int device = 0;
  uint64_t thread = 0;  // the caller's number, which no other thread of the process has had
  NodeEdit edit;
  bool host_waits = false;          // the analyzer says so of a call that returns when it is done
  std::vector<WorkEffect> effects;  // the device adds these
  std::optional<DestroyedHandle> dead_handle;  // if it names one, and so never reaches a device

  bool is_node() const { return edit.kind != NodeEdit::Kind::kNone; }
  template <typename Kind>
  Kind* As() {
    return std::get_if<Kind>(&action);
  }
  template <typename Kind>
  const Kind* As() const {
    return std::get_if<Kind>(&action);
  }
  // Whether it makes, ends or uses memory, and not only orders work.
  bool TouchesMemory() const;
  // Whether it matters to the analyzer if the stream is being captured. The legacy stream never is.
  bool MayBeCaptured() const {
    return !synchronous && !is_node() && stream != cudaStreamLegacy && !As<Undecoded>();
  }
};

struct GraphNode {
  cudaGraphNode_t handle = nullptr;
  Operation operation;
  std::vector<cudaGraphNode_t> dependencies;
  bool enabled = true;
};

}  // namespace cudacheck
