// Answers the analyzer's questions from the running process.
#pragma once

#include "analyzer/surroundings.h"

namespace cudacheck {

class ProcessSurroundings final : public Surroundings {
 public:
  bool IsReadable(Address address) override;
  std::optional<Address> ReadPointer(Address address) override;
  std::optional<HostObject> FindHostObject(Range range) override;
  std::string_view HostBytes(Range range) override;
};

}  // namespace cudacheck
