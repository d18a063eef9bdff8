// What the analyzer may ask about the host's memory. It makes no system call itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "analyzer/source_name.h"
#include "base/range.h"
#include "base/stack_depot.h"

namespace cudacheck {

struct HostObject {
  enum class Kind : uint8_t { kHeapBlock, kGlobal, kStackFrame, kVariable };
  Kind kind = Kind::kHeapBlock;
  Range range;            // kStackFrame: from the address asked about to the end of its frame
  std::string_view name;  // kGlobal: the symbol
  const SourceName* source = nullptr;  // kVariable, which debug information describes
};

// Called with no lock of the analyzer held.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  virtual bool IsReadable(Address address) = 0;
  // Empty if the host cannot read there.
  virtual std::optional<Address> ReadPointer(Address address) = 0;
  // The host object that holds the range's first byte. It may be left out if it holds them all.
  virtual std::optional<HostObject> FindHostObject(Range range) = 0;
  // Host bytes that a copy has just read, so they are there.
  virtual std::string_view HostBytes(Range range) = 0;

  // Equal for one stack in different tests.
  virtual StackId WithoutTest(StackId stack) { return stack; }

  // The rest need debug information, and give nothing without. `call` is the stack of the call that
  // this thread is in.

  // The pointer variable or member at this address.
  virtual const SourceName* NameOfSlot(StackId /*call*/, Address /*slot*/) { return nullptr; }
  // The best name for the pointer among the callers' variables and the one that it has so far.
  virtual const SourceName* NameOfPointer(StackId /*call*/, Address /*pointer*/,
                                          const SourceName* so_far) {
    return so_far;
  }
  // The variable or member array that holds the range's first byte but not its last.
  virtual std::optional<HostObject> FindOverrunVariable(StackId /*call*/, Range /*range*/) {
    return std::nullopt;
  }
  // Of the kernel at the bottom of these device frames. It lives as long as the process.
  virtual std::string_view ParameterName(StackId /*frames*/, size_t /*index*/) { return {}; }
};

}  // namespace cudacheck
