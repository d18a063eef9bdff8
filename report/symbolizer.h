// From return addresses in this process to functions and source lines.
#pragma once

#include <list>
#include <vector>

#include "report/records.h"

namespace cudacheck::report {

// Reads only the modules' own files, never the network. Not thread-safe.
class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();

  // Modules stay known after they are unloaded, until another takes their place.
  void RememberModules();

  // Innermost first: several frames where calls were inlined, and never none.
  std::vector<FrameRecord> FramesAt(Address return_address);

 private:
  class ModuleSymbols;

  std::list<ModuleSymbols> modules_;
  uint64_t loads_seen_ = 0;
};

}  // namespace cudacheck::report
