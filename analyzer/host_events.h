// The program's calls and faults, as the preload hands them to the analyzer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "analyzer/allocation.h"
#include "operations/device_events.h"
#include "operations/kernel_info.h"

namespace cudacheck {

struct CallSite {
  std::string_view name;  // "cudaMemcpy"
  StackId stack = StackId::kNone;
  bool from_library = false;  // NVIDIA's or a framework's code made the call
};

struct FailedStatus {
  int code = 0;           // a cudaError_t or CUresult, which agree where it matters
  std::string_view name;  // "cudaErrorInvalidValue"
  std::string_view text;
};

struct AllocationEvent {
  CallSite call;
  MemoryKind kind = MemoryKind::kDevice;
  Range range;  // after a failure: what the program's pointer holds, and the size asked for
  Address result_slot = 0;  // where the program has the pointer stored
  PitchedLayout layout;
  int device = 0;
  bool from_driver = false;
};

struct FreeEvent {
  enum class Family : uint8_t { kDevice, kHost, kLibc, kKernel };
  CallSite call;
  Family family = Family::kDevice;
  Address pointer = 0;
  bool from_driver = false;
};

// The values of cudaMemcpyKind. A program may pass any other.
enum class CopyKind : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kDefault };

struct Shape {
  uint64_t width = 0;  // in bytes
  uint64_t height = 1, depth = 1;

  bool empty() const { return width == 0 || height == 0 || depth == 0; }
  bool flat() const { return height == 1 && depth == 1; }
  uint64_t Bytes() const;  // saturates
};

// One side of a copy or set.
struct Operand {
  Address pointer = 0;  // as the program gave it
  uint64_t offset = 0;  // from there to the first byte
  uint64_t pitch = 0;   // 0 in a call without pitches
  uint64_t slice_pitch = 0;
  bool is_symbol = false;

  // From the first byte to the last; saturates.
  uint64_t Span(const Shape& shape) const;
};

struct CopyEvent {
  CallSite call;
  Operand destination, source;
  Shape shape;
  CopyKind kind = CopyKind::kDefault;
  bool captured = false;  // recorded into a graph, not run
};

struct SetEvent {
  CallSite call;
  Operand destination;
  Shape shape;
};

struct LaunchEvent {
  CallSite call;
  Launch launch;
  const KernelInfo* kernel = nullptr;  // null if the function is none
  void* const* arguments = nullptr;
  int device = 0;
};

// A kernel's argument that points to another GPU's memory, which is legal with peer access.
struct StrayArgument {
  StackId launch = StackId::kNone;
  int device = 0;  // of the launch
  size_t argument = 0;
  Allocation allocation;
};

struct HostFault {
  Address address = 0;
  bool is_write = false;
  bool program_has_handler = false;
  std::string_view inside_call;  // the CUDA call that was running, if any
};

// What the preload is to do with a call that has been judged.
struct Verdict {
  enum class Action : uint8_t {
    kProceed,
    kReject,   // fail it with "invalid value", as the runtime would without padding and quarantine
    kShorten,  // it would corrupt the host: copy `safe_bytes` alone, and succeed
  };
  Action action = Action::kProceed;
  uint64_t safe_bytes = 0;
  bool explained = false;  // a failing status is no news
};

}  // namespace cudacheck
