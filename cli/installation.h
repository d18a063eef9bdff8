// The command's surroundings: its libraries, a scratch folder, and the environment of its children.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace cudacheck::cli {

// The lib/ beside the command's bin/, in a build tree as in an installation.
std::filesystem::path LibraryFolder();

// A private folder that lasts as long as the object.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return folder_ / name; }

  // The path of one of our libraries, in a form that the loader's variables can hold.
  std::filesystem::path Library(const std::string& name) const;

 private:
  std::filesystem::path folder_;
};

// Variables that a child has in place of ours.
using Environment = std::map<std::string, std::string>;

// The colon-separated list in the variable `name`, with `entry` once, at its end.
std::string Appended(const char* name, const std::string& entry);

// The executable that a shell would run for `name`; empty if there is none.
std::filesystem::path FindProgram(const std::string& name);

// $NVCC, else nvcc on the PATH or in the usual places; empty if there is none.
std::filesystem::path FindNvcc();

// Whether a real libcuda.so.1 loads.
bool HasDriver();

}  // namespace cudacheck::cli
