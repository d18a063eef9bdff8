#include "engine/run/parking.h"

#include <algorithm>

#include "engine/run/block.h"

namespace cudacheck::engine {

Parking::Parking() = default;
Parking::~Parking() = default;

void Parking::Request(Waiting waiting) {
  if (waiting == Waiting::kBusily) busy_ = true;
  requested_ = true;
}

Waiting Parking::waiting() const {
  if (busy_) return Waiting::kBusily;
  return moved_ ? Waiting::kStuck : Waiting::kStillStuck;
}

void Parking::Put(std::vector<std::unique_ptr<Block>>& blocks) {
  const MutexLock lock(mutex_);
  std::ranges::move(blocks, std::back_inserter(blocks_));
  blocks.clear();
  std::ranges::sort(blocks_, std::greater(), &Block::index);
  size_ = blocks_.size();
}

std::unique_ptr<Block> Parking::Take() {
  const MutexLock lock(mutex_);
  if (blocks_.empty()) return nullptr;
  std::unique_ptr<Block> block = std::move(blocks_.back());
  blocks_.pop_back();
  size_ = blocks_.size();
  return block;
}

}  // namespace cudacheck::engine
