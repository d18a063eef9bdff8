// The card that the CPU device presents: a 16-multiprocessor slice of a compute capability 9.0 GPU.
// If there are several, they differ only in their bus ids and UUIDs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cudacheck::cpu::cudart::card {

inline constexpr int kArchitecture = 90;
inline constexpr int kMultiprocessors = 16;
inline constexpr uint64_t kMemoryBytes = uint64_t{16} << 30;
inline constexpr uint64_t kSharedBytes = 49152;
inline constexpr uint64_t kOptInSharedBytes = 232448;
inline constexpr uint64_t kMaxPitch = 2147483647;
inline constexpr uint64_t kPitchAlignment = 512;
inline constexpr int kRegistersPerThread = 32;  // few enough for every legal block to fit
inline constexpr int kHighestPriority = -5;
inline constexpr uint64_t kPersistingCacheBytes = 3932160;

std::string BusId(int device);

// Empty if no cudaDeviceAttr has this number.
std::optional<int> Attribute(int number, int device = 0);

// Fills a cudaDeviceProp as the given major version of the toolkit lays it out.
void WriteProperties(void* properties, int toolkit, int device = 0);

// How many blocks one multiprocessor holds at a time.
int ResidentBlocks(uint64_t threads, uint64_t shared_bytes);

}  // namespace cudacheck::cpu::cudart::card
