// What the analyzer may ask about the process and the device. It makes no such call itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "operations/device_events.h"

namespace cudacheck {

struct HostObject {
  enum class Kind : uint8_t { kHeapBlock, kGlobal, kStackFrame };
  Kind kind = Kind::kHeapBlock;
  Range range;            // kStackFrame: from the address asked about to the end of its frame
  std::string_view name;  // kGlobal: the symbol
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

  // CUDA memory that reached the program unseen, as from a library.
  virtual std::optional<MemoryKind> ForeignKind(Address address) = 0;
  // Empty if the device does not follow single bytes.
  virtual std::optional<Definedness> DefinednessOf(Range range) = 0;
  virtual void AssumeWritten(Range range) = 0;
  // The bytes behind a managed or pinned allocation that the host is known to have changed.
  virtual std::optional<Range> WrittenBehind(Range allocation) = 0;
};

}  // namespace cudacheck
