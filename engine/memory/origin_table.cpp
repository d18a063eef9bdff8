#include "engine/memory/origin_table.h"

#include <utility>

namespace cudacheck::engine {

uint16_t OriginTable::Add() {
  constexpr size_t kMostOrigins = Taint::kFirstShuffle - 1;
  const MutexLock lock(mutex_);
  if (origins_.size() == kMostOrigins) return 0;
  origins_.emplace_back();
  return origins_.size();
}

void OriginTable::Describe(uint16_t number, UndefinedOrigin origin) {
  const MutexLock lock(mutex_);
  origins_[number - 1] = std::move(origin);
}

void OriginTable::Explain(uint16_t number) {
  const MutexLock lock(mutex_);
  origins_[number - 1].reset();
}

std::optional<UndefinedOrigin> OriginTable::Unexplained(uint16_t number) const {
  const MutexLock lock(mutex_);
  return origins_[number - 1];
}

}  // namespace cudacheck::engine
