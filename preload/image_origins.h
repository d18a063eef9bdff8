// Machine code is of no use to the checks. This keeps what the compilers and linkers in the process
// have made it of, until the program loads it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"

namespace cudacheck {

// Thread-safe. Its lock is a leaf.
class ImageOrigins {
 public:
  using Images = std::vector<std::string>;  // see ptx/images.h

  void Add(const void* image, Images origins);
  // Copies of what lies there, or of what that was made of.
  Images Resolve(const void* image) const;
  Images ResolveBytes(std::string_view image) const;
  // None if it cannot be read.
  Images ResolveFile(const char* path) const;

  // The inputs of a linker, by its handle. Those of one that was not started are not kept.
  void StartLink(const void* link);
  void AddToLink(const void* link, const Images& inputs);
  Images InputsOf(const void* link) const;
  void EndLink(const void* link);

 private:
  mutable Mutex mutex_;
  absl::flat_hash_map<size_t, Images> origins_ ABSL_GUARDED_BY(mutex_);  // by the image's hash
  absl::flat_hash_map<const void*, Images> links_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck
