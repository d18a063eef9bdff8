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

Address StackDepot::InternTest(const std::string& name) {
  const Frame frame{.function = name};
  return kTestMark | static_cast<uint32_t>(InternDevice({&frame, 1}));
}

std::string StackDepot::TestOf(StackId id) const {
  for (const Address address : Get(id).return_addresses) {
    if ((address & kTestMark) != 0)
      return Get(static_cast<StackId>(static_cast<uint32_t>(address))).frames.front().function;
  }
  return "";
}

StackId StackDepot::WithoutTest(StackId id) {
  std::vector<Address> addresses = Get(id).return_addresses;
  const auto is_mark = [](Address address) { return (address & kTestMark) != 0; };
  return std::erase_if(addresses, is_mark) != 0 ? InternHost(addresses) : id;
}

const StoredStack& StackDepot::Get(StackId id) const {
  const MutexLock lock(mutex_);
  return stacks_[static_cast<uint32_t>(id)];
}

}  // namespace cudacheck
