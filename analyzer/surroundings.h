// What the analyzer may ask about the host's memory. It makes no system call itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/range.h"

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
};

}  // namespace cudacheck
