// Answers the analyzer's questions from the running process and its device.
#pragma once

#include "analyzer/surroundings.h"

namespace cudacheck {

class Device;

class ProcessSurroundings final : public Surroundings {
 public:
  // Set before the first call is judged.
  void set_device(Device* device) { device_ = device; }

  bool IsReadable(Address address) override;
  std::optional<Address> ReadPointer(Address address) override;
  std::optional<HostObject> FindHostObject(Range range) override;
  std::string_view HostBytes(Range range) override;
  std::optional<MemoryKind> ForeignKind(Address address) override;
  std::optional<Definedness> DefinednessOf(Range range) override;
  void AssumeWritten(Range range) override;
  std::optional<Range> WrittenBehind(Range allocation) override;

 private:
  Device* device_ = nullptr;
};

}  // namespace cudacheck
