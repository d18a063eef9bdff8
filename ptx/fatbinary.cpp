#include "ptx/fatbinary.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "ptx/cubin.h"

namespace cudacheck::ptx {
namespace {

constexpr uint32_t kFatbinaryMagic = 0xBA55ED50;
constexpr uint32_t kWrapperMagic = 0x466243B1;
constexpr uint32_t kLinkedWrapperVersion = 2;
constexpr uint16_t kPtxKind = 1, kCubinKind = 2;
constexpr uint64_t kLz4Flag = 0x2000, kZstdFlag = 0x8000;

struct Header {
  uint32_t magic;
  uint16_t version, header_size;
  uint64_t size;  // of the entries
};

struct EntryHeader {
  uint16_t kind, version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t compressed_size, options_offset, code_version, architecture;
  uint64_t name, flags, reserved, plain_size;
};
static_assert(sizeof(EntryHeader) == 64);

// __fatBinC_Wrapper_t of the toolkit's fatbinary_section.h.
struct Wrapper {
  uint32_t magic, version;
  const std::byte* fatbinary;
  const std::byte* const* prelinked;  // in a linked wrapper; ends with null
};

template <typename T>
T Load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

absl::Status Damaged(const char* what) {
  return absl::InvalidArgumentError(absl::StrCat("damaged fatbinary: ", what));
}

absl::StatusOr<std::vector<FatbinaryEntry>> ReadEntries(std::span<const std::byte> bytes) {
  std::vector<FatbinaryEntry> entries;
  while (!bytes.empty()) {
    if (bytes.size() < sizeof(EntryHeader)) return Damaged("an entry's header is cut short");
    const auto header = Load<EntryHeader>(bytes.data());
    if (header.header_size < sizeof header || header.header_size > bytes.size() ||
        header.padded_size > bytes.size() - header.header_size) {
      return Damaged("an entry's size is wrong");
    }
    FatbinaryEntry entry{.is_ptx = header.kind == kPtxKind,
                         .architecture = header.architecture,
                         .plain_size = header.padded_size,
                         .payload = bytes.subspan(header.header_size, header.padded_size)};
    if ((header.flags & (kLz4Flag | kZstdFlag)) != 0) {
      if (header.compressed_size > header.padded_size) return Damaged("a packed size is wrong");
      entry.compression = (header.flags & kZstdFlag) != 0 ? FatbinaryEntry::Compression::kZstd
                                                          : FatbinaryEntry::Compression::kLz4;
      entry.payload = entry.payload.first(header.compressed_size);
      entry.plain_size = header.plain_size;
    }
    if (entry.is_ptx || header.kind == kCubinKind) entries.push_back(entry);
    bytes = bytes.subspan(header.header_size + header.padded_size);
  }
  return entries;
}

// The fatbinary behind the wrapper or, under -rdc, those that were linked to make it.
std::vector<const std::byte*> FatbinariesOf(const Wrapper& wrapper) {
  if (wrapper.version != kLinkedWrapperVersion || wrapper.prelinked == nullptr) {
    return {wrapper.fatbinary};
  }
  std::vector<const std::byte*> starts;
  for (const auto* next = wrapper.prelinked; *next != nullptr; ++next) starts.push_back(*next);
  return starts;
}

bool RunsOn(const FatbinaryEntry& cubin, uint32_t architecture) {
  return cubin.architecture / 10 == architecture / 10 && cubin.architecture <= architecture;
}

// The driver prefers the newest machine code of the GPU's generation to any PTX.
bool IsWhatGpuRuns(const FatbinaryEntry& ptx, const std::vector<FatbinaryEntry>& entries,
                   uint32_t architecture) {
  return ptx.architecture <= architecture &&
         std::ranges::none_of(entries, [&](const FatbinaryEntry& other) {
           return !other.is_ptx && RunsOn(other, architecture) &&
                  other.architecture > ptx.architecture;
         });
}

const FatbinaryEntry* BestOf(const std::vector<FatbinaryEntry>& entries, uint32_t newest,
                             bool (*fits)(const FatbinaryEntry&)) {
  const auto rank = [&](const FatbinaryEntry& entry) {
    const int64_t architecture = entry.architecture;
    return architecture <= newest ? architecture : -architecture;
  };
  const FatbinaryEntry* best = nullptr;
  for (const FatbinaryEntry& entry : entries) {
    if (fits(entry) && (best == nullptr || rank(entry) > rank(*best))) best = &entry;
  }
  return best;
}

}  // namespace

const FatbinaryEntry* BestPtx(const std::vector<FatbinaryEntry>& entries, uint32_t newest) {
  return BestOf(entries, newest, [](const FatbinaryEntry& entry) { return entry.is_ptx; });
}

std::string PtxInMachineCode(const std::vector<FatbinaryEntry>& entries, uint32_t architecture,
                             PtxChoice choice) {
  const FatbinaryEntry* cubin =
      BestOf(entries, architecture, [](const FatbinaryEntry& entry) { return !entry.is_ptx; });
  const bool usable =
      cubin != nullptr && (choice == PtxChoice::kNearest || RunsOn(*cubin, architecture));
  return usable ? PtxInCubin(Unpack(*cubin).value_or("")) : "";
}

absl::StatusOr<std::vector<std::vector<FatbinaryEntry>>> ReadFatbinaries(
    std::span<const std::byte> bytes) {
  std::vector<std::vector<FatbinaryEntry>> fatbinaries;
  while (!bytes.empty()) {
    if (bytes.front() == std::byte{0}) {  // the linker's padding
      bytes = bytes.subspan(1);
      continue;
    }
    if (bytes.size() < sizeof(Header)) return Damaged("its header is cut short");
    const auto header = Load<Header>(bytes.data());
    if (header.magic != kFatbinaryMagic) return Damaged("its magic number is wrong");
    if (header.header_size < sizeof header || header.header_size > bytes.size() ||
        header.size > bytes.size() - header.header_size) {
      return Damaged("its size is wrong");
    }
    auto entries = ReadEntries(bytes.subspan(header.header_size, header.size));
    if (!entries.ok()) return entries.status();
    fatbinaries.push_back(*std::move(entries));
    bytes = bytes.subspan(header.header_size + header.size);
  }
  return fatbinaries;
}

absl::StatusOr<std::string> Unpack(const FatbinaryEntry& entry) {
  if (entry.plain_size > kMaxUnpackedBytes || entry.payload.size() > kMaxUnpackedBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a fatbinary's entry is over the limit of ", kMaxUnpackedBytes >> 20, " MiB"));
  }
  const auto* packed = reinterpret_cast<const char*>(entry.payload.data());
  std::string plain;
  if (entry.compression == FatbinaryEntry::Compression::kNone) {
    plain.assign(packed, entry.payload.size());
  } else if (entry.compression == FatbinaryEntry::Compression::kZstd) {
    plain.resize(entry.plain_size);
    const size_t size = ZSTD_decompress(plain.data(), plain.size(), packed, entry.payload.size());
    if (ZSTD_isError(size) != 0) return Damaged(ZSTD_getErrorName(size));
    plain.resize(size);
  } else {
    plain.resize(entry.plain_size);
    const int size =
        LZ4_decompress_safe(packed, plain.data(), static_cast<int>(entry.payload.size()),
                            static_cast<int>(plain.size()));
    if (size < 0) return Damaged("an entry is no LZ4 block");
    plain.resize(size);
  }
  if (entry.is_ptx) plain.resize(std::strlen(plain.c_str()));
  return plain;
}

// These kernel templates carry out the copies and fills that device code asks for.
bool IsOfDeviceRuntime(std::string_view text) {
  return text.find("memcpy_3d_deviceI") != text.npos || text.find("memset_3d_deviceI") != text.npos;
}

std::vector<std::string_view> FatbinariesAt(const void* start) {
  std::vector<const std::byte*> starts = {static_cast<const std::byte*>(start)};
  if (Load<uint32_t>(start) == kWrapperMagic) starts = FatbinariesOf(Load<Wrapper>(start));
  std::vector<std::string_view> fatbinaries;
  for (const std::byte* each : starts) {
    if (Load<uint32_t>(each) != kFatbinaryMagic) return {};
    const auto header = Load<Header>(each);
    fatbinaries.emplace_back(reinterpret_cast<const char*>(each), header.header_size + header.size);
  }
  return fatbinaries;
}

bool IsFatbinary(std::string_view bytes) {
  return bytes.size() >= sizeof(Header) && Load<uint32_t>(bytes.data()) == kFatbinaryMagic;
}

absl::StatusOr<std::string> ChoosePtx(const std::vector<FatbinaryEntry>& entries,
                                      uint32_t architecture, PtxChoice choice) {
  const FatbinaryEntry* best = BestPtx(entries, architecture);
  if (best != nullptr &&
      (choice == PtxChoice::kNearest || IsWhatGpuRuns(*best, entries, architecture)))
    return Unpack(*best);
  return PtxInMachineCode(entries, architecture, choice);
}

}  // namespace cudacheck::ptx
