// Answers the analyzer's questions from the running process.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyzer/surroundings.h"
#include "base/mutex.h"
#include "preload/host_variables.h"

namespace cudacheck {

class ProcessSurroundings final : public Surroundings {
 public:
  explicit ProcessSurroundings(StackDepot& stacks) : stacks_(stacks) {}

  bool IsReadable(Address address) override;
  std::optional<Address> ReadPointer(Address address) override;
  std::optional<HostObject> FindHostObject(Range range) override;
  std::string_view HostBytes(Range range) override;
  StackId WithoutTest(StackId stack) override { return stacks_.WithoutTest(stack); }

  const SourceName* NameOfSlot(StackId call, Address slot) override {
    return variables_.NameOfSlot(call, slot);
  }
  const SourceName* NameOfPointer(StackId call, Address pointer,
                                  const SourceName* so_far) override {
    return variables_.NameOfPointer(call, pointer, so_far);
  }
  std::optional<HostObject> FindOverrunVariable(StackId call, Range range) override {
    return variables_.FindOverrunVariable(call, range);
  }
  std::string_view ParameterName(StackId frames, size_t index) override;

 private:
  StackDepot& stacks_;
  HostVariables variables_{stacks_, *this};
  Mutex mutex_;  // a leaf
  std::map<StackId, std::vector<std::string>> parameters_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck
