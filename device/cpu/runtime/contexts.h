// The driver API's contexts. Those of one card share all but the ownership of memory.
#pragma once

#include <cuda.h>

#include <memory>
#include <vector>

#include "device/cpu/runtime/current_device.h"
#include "device/cpu/runtime/handle_table.h"

namespace cudacheck::cpu::cudart {

struct Context {
  int device = 0;
  unsigned flags = 0;
  // These are for a card's primary context, which keeps its handle when it ends.
  int references = 0;
  bool serves_runtime = false;

  bool IsActive() const { return references > 0 || serves_runtime; }
};

// The caller holds the runtime's lock.
class Contexts {
 public:
  explicit Contexts(int devices);

  CUcontext PrimaryOf(int device) const { return cards_[device].primary; }
  // Null if it has been destroyed.
  std::shared_ptr<Context> Find(CUcontext handle) const { return table_.Find(handle); }
  // It becomes the thread's current one.
  CUcontext Create(int device, unsigned flags);
  // For one that Create has made. Says whether its card has another.
  bool Destroy(CUcontext handle);

  // These concern the calling thread, and are given live contexts.
  void Push(CUcontext handle) const;
  void Pop() const;
  void Replace(CUcontext handle) const;
  // What the runtime API does when it needs a context.
  void UsePrimary(int device) const;

 private:
  struct OfCard {
    CUcontext primary = nullptr;
    int others = 0;
  };

  HandleTable<CUcontext, Context> table_;
  std::vector<OfCard> cards_;
};

}  // namespace cudacheck::cpu::cudart
