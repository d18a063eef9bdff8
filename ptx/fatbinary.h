// Reads the containers in which nvcc embeds device code, and picks the PTX from them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace cudacheck::ptx {

// Unpack refuses larger entries.
inline constexpr uint64_t kMaxUnpackedBytes = uint64_t{256} << 20;

// One source file's PTX or machine code, for one architecture.
struct FatbinaryEntry {
  enum class Compression : uint8_t { kNone, kLz4, kZstd };
  bool is_ptx = false;  // else a cubin
  Compression compression = Compression::kNone;
  uint32_t architecture = 0;  // 75 for sm_75
  uint64_t plain_size = 0;
  std::span<const std::byte> payload;
};

// The entries of the fatbinaries that lie one after another in `bytes`, as in a section.
absl::StatusOr<std::vector<std::vector<FatbinaryEntry>>> ReadFatbinaries(
    std::span<const std::byte> bytes);

// PTX comes without its trailing zero bytes.
absl::StatusOr<std::string> Unpack(const FatbinaryEntry& entry);

// The PTX for the newest architecture up to `newest`, else for the oldest; null if there is none.
const FatbinaryEntry* BestPtx(const std::vector<FatbinaryEntry>& entries, uint32_t newest);

// Whether a PTX text or a host symbol comes from libcudadevrt, which nvcc links in under -rdc.
bool IsOfDeviceRuntime(std::string_view text);

enum class PtxChoice : uint8_t {
  // The best that each source file has, libcudadevrt's included.
  kNearest,
  // Only PTX that says what a GPU of the architecture would run: other PTX may differ from that by
  // __CUDA_ARCH__. libcudadevrt is left as it is, for the driver to link.
  kAsTheGpuRuns,
};

// The PTX that the best fitting machine code carries (cubin.h), or nothing.
std::string PtxInMachineCode(const std::vector<FatbinaryEntry>& entries, uint32_t architecture,
                             PtxChoice choice);

// The PTX of one fatbinary, or nothing.
absl::StatusOr<std::string> ChoosePtx(const std::vector<FatbinaryEntry>& entries,
                                      uint32_t architecture, PtxChoice choice);

// The fatbinary that starts there, or those behind a __fatBinC_Wrapper_t. None for anything else.
std::vector<std::string_view> FatbinariesAt(const void* start);
bool IsFatbinary(std::string_view bytes);

}  // namespace cudacheck::ptx
