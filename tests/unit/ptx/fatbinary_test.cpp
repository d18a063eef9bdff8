#include "ptx/fatbinary.h"

#include <gtest/gtest.h>
#include <lz4.h>
#include <zstd.h>

#include <cstring>

namespace cudacheck::ptx {
namespace {

template <typename T>
void Put(std::string& bytes, size_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

std::string PtxEntry(uint32_t architecture, uint64_t flags, const std::string& text) {
  std::string packed(256, '\0');
  size_t size = text.copy(packed.data(), text.size());
  if (flags == 0x8000)
    size = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1);
  if (flags == 0x2000)
    size = LZ4_compress_default(text.data(), packed.data(), text.size(), packed.size());
  std::string header(64, '\0');
  Put<uint16_t>(header, 0, 1);
  Put<uint32_t>(header, 4, header.size());
  Put<uint64_t>(header, 8, packed.size());
  Put<uint32_t>(header, 16, size);
  Put(header, 28, architecture);
  Put(header, 40, flags);
  Put<uint64_t>(header, 56, text.size());
  return header + packed;
}

std::string Fatbinary() {
  const std::string entries =
      PtxEntry(60, 0, "plain") + PtxEntry(75, 0x2000, "lz4") + PtxEntry(90, 0x8000, "zstd");
  std::string header(16, '\0');
  Put<uint32_t>(header, 0, 0xBA55ED50);
  Put<uint16_t>(header, 6, header.size());
  Put<uint64_t>(header, 8, entries.size());
  return header + entries;
}

TEST(Fatbinary, GivesTheNewestPtxThatFits) {
  const std::string bytes = Fatbinary();
  const struct {
    uint32_t magic, version;
    const void *data, *unused;
  } wrapper{0x466243B1, 1, bytes.data(), nullptr};
  for (const auto& [newest, text] :
       {std::pair(50, "plain"), {60, "plain"}, {86, "lz4"}, {120, "zstd"}}) {
    EXPECT_EQ(PtxOfWrapper(&wrapper, newest).value_or(std::vector<std::string>()),
              std::vector<std::string>{text});
  }
}

TEST(Fatbinary, RefusesEveryTruncationAndHugeEntries) {
  const std::string bytes = Fatbinary();
  for (size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_FALSE(ReadFatbinaries(std::as_bytes(std::span(bytes.data(), size))).ok()) << size;
  }
  EXPECT_FALSE(
      Unpack({.compression = FatbinaryEntry::Compression::kZstd, .plain_size = ~0ULL}).ok());
}

}  // namespace
}  // namespace cudacheck::ptx
