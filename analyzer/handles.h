// The streams, events, texture objects, library handles and plans that the program holds, for
// handle-leak, and the streams and events that it has destroyed.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "analyzer/finding.h"
#include "analyzer/surroundings.h"
#include "base/mutex.h"
#include "operations/operation.h"

namespace cudacheck {

enum class HandleKind : uint8_t {
  kStream,
  kEvent,
  kTexture,
  kSurface,
  kBlas,
  kBlasLt,
  kPlan,
  kGenerator,
  kOfOtherLibrary,
};

// Thread-safe. Its lock is a leaf.
class Handles {
 public:
  // So many from one place are a leak that grows, and not a fixed set that lasts for the run.
  static constexpr uint64_t kMany = 16;

  // What a library or a framework creates is left out.
  void OnCreated(HandleKind kind, uint64_t value, const CallSite& call);
  // It must come before the call, since another thread may be given the same value at once.
  // With a stack, the handle is remembered as destroyed.
  void OnDestroyed(HandleKind kind, uint64_t value, StackId stack = StackId::kNone);
  std::optional<DestroyedHandle> FindDestroyed(HandleKind kind, uint64_t value) const;
  // A call that is not followed may have given the program any of their values again.
  void ForgetDestroyed();

  // One for each place that has left at least so many, the largest first.
  std::vector<Finding> Leaks(uint64_t least, Surroundings& surroundings) const;

 private:
  static constexpr size_t kMostDestroyed = 4096;

  std::atomic<bool> has_destroyed_ = false;
  mutable Mutex mutex_;
  absl::flat_hash_map<std::pair<HandleKind, uint64_t>, DestroyedHandle> destroyed_
      ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::pair<HandleKind, uint64_t>, StackId> creators_ ABSL_GUARDED_BY(mutex_);
  // A handle that went with its context still counts here, also once its value is given again.
  std::map<std::pair<StackId, HandleKind>, uint64_t> left_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck
