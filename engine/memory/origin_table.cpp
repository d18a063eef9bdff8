#include "engine/memory/origin_table.h"

#include "base/assertion.h"

namespace cudacheck::engine {

constexpr size_t kMostOrigins = Taint::kFirstShuffle - 1;

bool OriginTable::IsFull() const {
  const MutexLock lock(mutex_);
  return entries_.size() == kMostOrigins;
}

uint16_t OriginTable::NumberOf(const Load& load, absl::FunctionRef<UndefinedOrigin()> describe) {
  // Past kMostWithObjects an op gets one number for all objects. Else a program that allocates in a
  // loop would use up the numbers that other ops need.
  constexpr size_t kMostWithObjects = 16384;
  const MutexLock lock(mutex_);
  std::tuple key(load.kernel, load.op, load.calls, load.object);
  if (numbers_.size() >= kMostWithObjects && !numbers_.contains(key)) {
    key = {load.kernel, load.op, 0, 0};
  }
  uint16_t& number = numbers_[key];
  if (number == 0) {
    if (entries_.size() == kMostOrigins) return 0;
    entries_.push_back({load, describe()});
    number = entries_.size();
  }
  Entry& entry = entries_[number - 1];
  if (load.launch_serial == entry.first.launch_serial &&
      load.block_and_thread < entry.first.block_and_thread) {
    entry = {load, describe()};
  }
  entry.origin.id = number;
  entry.origin.last_launch = load.launch_id;
  return number;
}

UndefinedOrigin OriginTable::Get(uint16_t number) const {
  const MutexLock lock(mutex_);
  CHECK(number != 0 && number <= entries_.size());
  return entries_[number - 1].origin;
}

}  // namespace cudacheck::engine
