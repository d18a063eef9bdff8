#include "base/stack_depot.h"

namespace cudacheck {
namespace {

template <typename Item>
StackId Intern(std::span<const Item> items, std::vector<Item> StoredStack::*field,
               std::deque<StoredStack>& stacks,
               absl::flat_hash_map<absl::Span<const Item>, StackId>& ids) {
  if (items.empty()) return StackId::kNone;
  if (auto known = ids.find(absl::MakeConstSpan(items)); known != ids.end()) return known->second;
  const auto id = static_cast<StackId>(stacks.size());
  std::vector<Item>& stored = stacks.emplace_back().*field;
  stored.assign(items.begin(), items.end());
  ids.emplace(absl::MakeConstSpan(stored), id);
  return id;
}

}  // namespace

StackDepot::StackDepot() : stacks_(1) {}

StackId StackDepot::InternHost(std::span<const Address> return_addresses) {
  const MutexLock lock(mutex_);
  return Intern(return_addresses, &StoredStack::return_addresses, stacks_, host_ids_);
}

StackId StackDepot::InternDevice(std::span<const Frame> frames) {
  const MutexLock lock(mutex_);
  return Intern(frames, &StoredStack::frames, stacks_, device_ids_);
}

const StoredStack& StackDepot::Get(StackId id) const {
  const MutexLock lock(mutex_);
  return stacks_[static_cast<uint32_t>(id)];
}

}  // namespace cudacheck
