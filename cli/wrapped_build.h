// A build whose tools are wrapped, and the journal in which they tell what they did.
#pragma once

#include <map>
#include <set>
#include <string>

#include "cli/installation.h"

namespace cudacheck::cli {

class WrappedBuild {
 public:
  // The build starts now.
  explicit WrappedBuild(const Scratch& scratch);

  Environment environment() const;
  void PrintNotes() const;
  bool RanACompiler() const;
  // Each linked file, with those of its objects and archives that are older than the build.
  std::map<std::string, std::set<std::string>> Outputs() const;

 private:
  const Scratch& scratch_;
};

}  // namespace cudacheck::cli
