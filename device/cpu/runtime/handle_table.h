// The opaque handles that the program holds: streams, events, pools, graphs and their nodes.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"

namespace cudacheck::cpu::cudart {

// No value is given twice, so a destroyed handle or one of another kind is always recognised.
inline uintptr_t NextHandleValue() {
  static constinit std::atomic<uintptr_t> next = 0x1000'0000'0000;
  return next.fetch_add(16, std::memory_order_relaxed);
}

// Objects are shared, since a call that waits lets other threads destroy them meanwhile.
template <typename Handle, typename Object>
class HandleTable {
 public:
  Handle Add(std::shared_ptr<Object> object) {
    auto handle = reinterpret_cast<Handle>(NextHandleValue());
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<Object> Find(Handle handle) const {
    auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  bool Remove(Handle handle) { return objects_.erase(handle) != 0; }
  // Removes the objects whose member `device` is this one.
  void RemoveAllOf(int device) {
    absl::erase_if(objects_, [&](const auto& entry) { return entry.second->device == device; });
  }

 private:
  absl::flat_hash_map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace cudacheck::cpu::cudart
