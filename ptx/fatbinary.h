// Reads the containers in which nvcc embeds device code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace cudacheck::ptx {

// Unpack refuses larger entries.
inline constexpr uint64_t kMaxUnpackedBytes = uint64_t{256} << 20;

struct FatbinaryEntry {
  enum class Kind : uint8_t { kPtx, kCubin, kOther };
  enum class Compression : uint8_t { kNone, kLz4, kZstd };
  Kind kind = Kind::kOther;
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

// The fatbinary behind a __fatBinC_Wrapper_t or, under -rdc, those that were linked to make it.
absl::StatusOr<std::vector<std::span<const std::byte>>> FatbinariesOfWrapper(const void* wrapper);

// The PTX for the newest architecture up to `newest`, else for the oldest; null if there is none.
const FatbinaryEntry* BestPtx(const std::vector<FatbinaryEntry>& entries, uint32_t newest);

// The PTX behind a __fatBinC_Wrapper_t: one text, or one for each source file under -rdc. Takes
// the newest architecture up to `newest`, else the oldest. NotFound if there is no PTX.
absl::StatusOr<std::vector<std::string>> PtxOfWrapper(const void* wrapper, uint32_t newest);

}  // namespace cudacheck::ptx
