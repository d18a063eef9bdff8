// A set of devices, by their numbers.
#pragma once

#include <cstdint>

namespace cudacheck {

// It holds no number outside 0 to 63, and ignores attempts to add one.
class DeviceSet {
 public:
  constexpr DeviceSet() = default;
  static constexpr DeviceSet Of(int device) {
    return DeviceSet(device >= 0 && device < kCapacity ? uint64_t{1} << device : 0);
  }
  // The devices of a machine that has so many.
  static constexpr DeviceSet First(int count) { return DeviceSet(Of(count).bits_ - 1); }

  bool empty() const { return bits_ == 0; }
  bool Has(int device) const { return (bits_ & Of(device).bits_) != 0; }
  DeviceSet With(DeviceSet other) const { return DeviceSet(bits_ | other.bits_); }
  DeviceSet Without(DeviceSet other) const { return DeviceSet(bits_ & ~other.bits_); }
  void Set(int device, bool is_member = true) {
    *this = is_member ? With(Of(device)) : Without(Of(device));
  }

 private:
  static constexpr int kCapacity = 64;

  constexpr explicit DeviceSet(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

}  // namespace cudacheck
