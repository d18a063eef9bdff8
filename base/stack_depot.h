// Keeps each distinct stack once, so that events and allocations carry a 32-bit id.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "base/mutex.h"
#include "base/range.h"

namespace cudacheck {

enum class StackId : uint32_t { kNone = 0 };

struct Frame {
  std::string function;  // may be mangled; the report demangles it
  std::string file;      // empty without line tables
  uint32_t line = 0;
  std::string module;

  bool operator==(const Frame&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Frame& frame) {
    return H::combine(std::move(hash), frame.function, frame.file, frame.line, frame.module);
  }
};

// Marks an address at the end of a launch's stack as the place of its <<< >>>. The function with
// that may have left the stack by a tail call.
inline constexpr Address kLaunchSiteMark = Address{1} << 63;

// A host stack has a script's frame as this mark, plus the id of a stack with just that frame.
inline constexpr Address kScriptFrameMark = Address{1} << 62;

// A host stack that was taken during a test holds this mark, plus the id of a stack whose one frame
// has the test's name. So a leak or a late fault is put down to the test that caused it.
inline constexpr Address kTestMark = Address{1} << 61;

// Innermost first. A host stack has return addresses, a device stack has frames.
struct StoredStack {
  std::vector<Address> return_addresses;
  std::vector<Frame> frames;
};

// Thread-safe. Its lock is a leaf.
class StackDepot {
 public:
  StackDepot();

  StackId InternHost(std::span<const Address> return_addresses);
  StackId InternDevice(std::span<const Frame> frames);
  // Gives what stands for it among return addresses.
  Address InternScriptFrame(const Frame& frame) {
    return kScriptFrameMark | static_cast<uint32_t>(InternDevice({&frame, 1}));
  }
  // Null for an address that stands for none.
  const Frame* ScriptFrameAt(Address address) const {
    return (address & kScriptFrameMark) != 0
               ? &Get(static_cast<StackId>(static_cast<uint32_t>(address))).frames.front()
               : nullptr;
  }

  // Gives what stands for the test among return addresses.
  Address InternTest(const std::string& name);
  // Empty if the stack was not taken during a test.
  std::string TestOf(StackId id) const;
  StackId WithoutTest(StackId id);

  // The reference stays valid for the depot's life. kNone is the empty stack.
  const StoredStack& Get(StackId id) const;

 private:
  mutable Mutex mutex_;
  std::deque<StoredStack> stacks_ ABSL_GUARDED_BY(mutex_);
  // The keys point into stacks_.
  absl::flat_hash_map<absl::Span<const Address>, StackId> host_ids_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<absl::Span<const Frame>, StackId> device_ids_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck
