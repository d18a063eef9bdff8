#include "device/cpu/runtime/card.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "absl/strings/str_format.h"
#include "operations/kernel_info.h"

namespace cudacheck::cpu::cudart::card {
namespace {

constexpr LaunchLimits kLimits;
constexpr int kWarpSize = 32;
constexpr int kThreadsPerMultiprocessor = 2048;
constexpr int kBlocksPerMultiprocessor = 32;
constexpr uint64_t kSharedBytesPerMultiprocessor = 233472;
constexpr uint64_t kReservedSharedBytes = 1024;
constexpr uint64_t kSharedGranule = 128;

// Where a figure stands in cudaDeviceProp.
enum Field : uint8_t { kInt, kSize, kIntBefore13, kIntSince12, kIntSince13, kNoField };

struct Figure {
  int attribute;  // a number, since each toolkit's header lacks some of the names; 0 if none
  uint64_t value;
  Field field = kInt;
};

// In the order of cudaDeviceProp, from totalGlobalMem on.
// clang-format off
constexpr Figure kFigures[] = {
    {0, kMemoryBytes, kSize},                       // totalGlobalMem
    {8, kSharedBytes, kSize},                       // sharedMemPerBlock
    {12, 65536},                                    // regsPerBlock
    {10, kWarpSize},                                // warpSize
    {11, kMaxPitch, kSize},                         // memPitch
    {1, kLimits.device_threads_per_block},          // maxThreadsPerBlock
    {2, kLimits.block.x}, {3, kLimits.block.y}, {4, kLimits.block.z},
    {5, kLimits.grid.x}, {6, kLimits.grid.y}, {7, kLimits.grid.z},
    {13, 1980000, kIntBefore13},                    // clockRate
    {9, 65536, kSize},                              // totalConstMem
    {75, kArchitecture / 10},                       // major
    {76, kArchitecture % 10},                       // minor
    {14, 512, kSize},                               // textureAlignment
    {51, 32, kSize},                                // texturePitchAlignment
    {15, 1, kIntBefore13},                          // deviceOverlap
    {16, kMultiprocessors},                         // multiProcessorCount
    {17, 0, kIntBefore13},                          // kernelExecTimeoutEnabled
    {18, 0},                                        // integrated
    {19, 1},                                        // canMapHostMemory
    {20, 0, kIntBefore13},                          // computeMode
    {21, 131072},                                   // maxTexture1D
    {77, 32768},                                    // maxTexture1DMipmap
    {69, 268435456, kIntBefore13},                  // maxTexture1DLinear
    {22, 131072}, {23, 65536},                      // maxTexture2D
    {73, 32768}, {74, 32768},                       // maxTexture2DMipmap
    {70, 131072}, {71, 65000}, {72, 2097120},       // maxTexture2DLinear
    {45, 32768}, {46, 32768},                       // maxTexture2DGather
    {24, 16384}, {25, 16384}, {26, 16384},          // maxTexture3D
    {47, 8192}, {48, 8192}, {49, 32768},            // maxTexture3DAlt
    {52, 32768},                                    // maxTextureCubemap
    {42, 32768}, {43, 2048},                        // maxTexture1DLayered
    {27, 32768}, {28, 32768}, {29, 2048},           // maxTexture2DLayered
    {53, 32768}, {54, 2046},                        // maxTextureCubemapLayered
    {55, 32768},                                    // maxSurface1D
    {56, 131072}, {57, 65536},                      // maxSurface2D
    {58, 16384}, {59, 16384}, {60, 16384},          // maxSurface3D
    {61, 32768}, {62, 2048},                        // maxSurface1DLayered
    {63, 32768}, {64, 32768}, {65, 2048},           // maxSurface2DLayered
    {66, 32768},                                    // maxSurfaceCubemap
    {67, 32768}, {68, 2046},                        // maxSurfaceCubemapLayered
    {30, 512, kSize},                               // surfaceAlignment
    {31, 1},                                        // concurrentKernels
    {32, 1},                                        // ECCEnabled
    {33, 0}, {34, 0}, {50, 0},                      // pciBusID (BusOf), pciDeviceID, pciDomainID
    {35, 0},                                        // tccDriver
    {40, 3},                                        // asyncEngineCount
    {41, 1},                                        // unifiedAddressing
    {36, 2619000, kIntBefore13},                    // memoryClockRate
    {37, 640},                                      // memoryBusWidth
    {38, 6553600},                                  // l2CacheSize
    {108, kPersistingCacheBytes},                   // persistingL2CacheMaxSize
    {39, kThreadsPerMultiprocessor},                // maxThreadsPerMultiProcessor
    {78, 1},                                        // streamPrioritiesSupported
    {79, 1}, {80, 1},                               // globalL1CacheSupported, localL1CacheSupported
    {81, kSharedBytesPerMultiprocessor, kSize},     // sharedMemPerMultiprocessor
    {82, 65536},                                    // regsPerMultiprocessor
    {83, 1},                                        // managedMemory
    {84, 0}, {85, 0},                               // isMultiGpuBoard, multiGpuBoardGroupID
    {86, 0},                                        // hostNativeAtomicSupported
    {87, 2, kIntBefore13},                          // singleToDoublePrecisionPerfRatio
    {88, 0},                                        // pageableMemoryAccess
    {89, 1},                                        // concurrentManagedAccess
    {90, 1},                                        // computePreemptionSupported
    {91, 1},                                        // canUseHostPointerForRegisteredMem
    {95, 1},                                        // cooperativeLaunch
    {96, 0, kIntBefore13},                          // cooperativeMultiDeviceLaunch
    {97, kOptInSharedBytes, kSize},                 // sharedMemPerBlockOptin
    {100, 0},                                       // pageableMemoryAccessUsesHostPageTables
    {101, 0},                                       // directManagedMemAccessFromHost
    {106, kBlocksPerMultiprocessor},                // maxBlocksPerMultiProcessor
    {109, 134217728},                               // accessPolicyMaxWindowSize
    {111, kReservedSharedBytes, kSize},             // reservedSharedMemPerBlock
    {99, 1, kIntSince12},                           // hostRegisterSupported
    {112, 0, kIntSince12},                          // sparseCudaArraySupported
    {113, 1, kIntSince12},                          // hostRegisterReadOnlySupported
    {114, 0, kIntSince12},                          // timelineSemaphoreInteropSupported
    {115, 1, kIntSince12},                          // memoryPoolsSupported
    {116, 0, kIntSince12}, {117, 0, kIntSince12}, {118, 0, kIntSince12},  // gpuDirectRDMA...
    {119, 0, kIntSince12},                          // memoryPoolSupportedHandleTypes
    {121, 0, kIntSince12},                          // deferredMappingCudaArraySupported
    {125, 0, kIntSince12},                          // ipcEventSupported
    {120, 1, kIntSince12},                          // clusterLaunch
    {129, 0, kIntSince12},                          // unifiedFunctionPointers
    {130, 0, kIntSince13},                          // deviceNumaConfig
    {131, ~uint64_t{0}, kIntSince13},               // deviceNumaId
    {126, 4, kNoField},                             // memory synchronisation domains
    {102, 1, kNoField},                             // virtual memory management
};
// clang-format on

// The attributes that the table omits are features which the card lacks.
constexpr int kLastAttribute = 147;

uint64_t BusOf(int device) { return device + 1; }

uint64_t ValueOf(const Figure& figure, int device) {
  constexpr int kBusAttribute = 33;
  return figure.attribute == kBusAttribute ? BusOf(device) : figure.value;
}

bool HasField(Field field, int toolkit) {
  switch (field) {
    case kIntBefore13:
      return toolkit < 13;
    case kIntSince12:
      return toolkit >= 12;
    case kIntSince13:
      return toolkit >= 13;
    default:
      return field != kNoField;
  }
}

size_t PropertiesSize(int toolkit) { return toolkit >= 13 ? 1008 : toolkit == 12 ? 1032 : 728; }

}  // namespace

std::string BusId(int device) { return absl::StrFormat("0000:%02X:00.0", BusOf(device)); }

std::optional<int> Attribute(int number, int device) {
  if (number < 1 || number > kLastAttribute) return std::nullopt;
  const auto* figure = std::ranges::find(kFigures, number, &Figure::attribute);
  return figure == std::end(kFigures) ? 0 : static_cast<int>(ValueOf(*figure, device));
}

void WriteProperties(void* properties, int toolkit, int device) {
  constexpr char kName[] = "cudacheck CPU device";
  constexpr size_t kUuidOffset = 256, kUuidSize = 16, kFirstFigureOffset = 288;
  auto* bytes = static_cast<std::byte*>(properties);
  std::memset(bytes, 0, PropertiesSize(toolkit));
  std::memcpy(bytes, kName, sizeof kName);
  std::memcpy(bytes + kUuidOffset, kName, kUuidSize);
  bytes[kUuidOffset + kUuidSize - 1] ^= static_cast<std::byte>(device);
  size_t offset = kFirstFigureOffset;
  for (const Figure& figure : kFigures) {
    if (!HasField(figure.field, toolkit)) continue;
    size_t size = figure.field == kSize ? sizeof(size_t) : sizeof(int);
    offset = RoundUp(offset, size);
    const uint64_t value = ValueOf(figure, device);
    std::memcpy(bytes + offset, &value, size);  // little-endian, as every CUDA host is
    offset += size;
  }
}

int ResidentBlocks(uint64_t threads, uint64_t shared_bytes) {
  uint64_t by_threads = kThreadsPerMultiprocessor / RoundUp(threads, kWarpSize);
  uint64_t by_shared =
      kSharedBytesPerMultiprocessor / RoundUp(shared_bytes + kReservedSharedBytes, kSharedGranule);
  return static_cast<int>(std::min({by_threads, by_shared, uint64_t{kBlocksPerMultiprocessor}}));
}

}  // namespace cudacheck::cpu::cudart::card
