#include "ptx/fatbinary.h"
#include "ptx/images.h"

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

constexpr uint16_t kPtx = 1, kCubin = 2;

// The module's one function has the given name.
std::string Entry(uint16_t kind, uint32_t architecture, uint64_t flags, const std::string& name) {
  const std::string text = ".version 8.0 .func " + name + "();";
  std::string packed(256, '\0');
  size_t size = text.copy(packed.data(), text.size());
  if (flags == 0x8000)
    size = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1);
  if (flags == 0x2000)
    size = LZ4_compress_default(text.data(), packed.data(), text.size(), packed.size());
  std::string header(64, '\0');
  Put(header, 0, kind);
  Put<uint32_t>(header, 4, header.size());
  Put<uint64_t>(header, 8, packed.size());
  Put<uint32_t>(header, 16, size);
  Put(header, 28, architecture);
  Put(header, 40, flags);
  Put<uint64_t>(header, 56, text.size());
  return header + packed;
}

std::string Fatbinary(const std::string& entries) {
  std::string header(16, '\0');
  Put<uint32_t>(header, 0, 0xBA55ED50);
  Put<uint16_t>(header, 6, header.size());
  Put<uint64_t>(header, 8, entries.size());
  return header + entries;
}

std::string ThreeArchitectures() {
  return Fatbinary(Entry(kPtx, 60, 0, "plain") + Entry(kPtx, 75, 0x2000, "lz4") +
                   Entry(kCubin, 86, 0, "") + Entry(kPtx, 90, 0x8000, "zstd"));
}

struct Wrapper {
  uint32_t magic = 0x466243B1, version = 1;
  const void *fatbinary = nullptr, *prelinked = nullptr;
};

std::string Chosen(uint32_t architecture, PtxChoice choice) {
  const std::string bytes = ThreeArchitectures();
  const Wrapper wrapper{.fatbinary = bytes.data()};
  const absl::StatusOr<DeviceCode> code = ReadDeviceCode(ImagesAt(&wrapper), architecture, choice);
  return code.ok() ? std::get<Function>(code->modules.at(0).items.at(0)).name : "none";
}

TEST(Fatbinary, GivesTheNewestPtxThatFits) {
  for (const auto& [newest, name] :
       {std::pair(50, "plain"), {60, "plain"}, {86, "lz4"}, {120, "zstd"}}) {
    EXPECT_EQ(Chosen(newest, PtxChoice::kNearest), name);
  }
}

TEST(Fatbinary, GivesAGpuNoPtxThatIsOlderThanItsMachineCode) {
  for (const auto& [architecture, name] :
       {std::pair(50, "none"), {80, "lz4"}, {86, "none"}, {89, "none"}, {120, "zstd"}}) {
    EXPECT_EQ(Chosen(architecture, PtxChoice::kAsTheGpuRuns), name) << architecture;
  }
}

TEST(Fatbinary, LeavesTheDeviceRuntimeForTheDriver) {
  const std::string own = Fatbinary(Entry(kPtx, 75, 0, "_Z14blur_3d_deviceIfEv"));
  const std::string runtime = Fatbinary(Entry(kPtx, 120, 0, "_Z16memcpy_3d_deviceIjEv"));
  const void* const parts[] = {own.data(), runtime.data(), nullptr};
  const Wrapper wrapper{.version = 2, .prelinked = parts};
  const DeviceCode code = ReadDeviceCode(ImagesAt(&wrapper), 90, PtxChoice::kAsTheGpuRuns).value();
  EXPECT_EQ(code.modules.size(), 1U);
  EXPECT_EQ(static_cast<const void*>(code.device_runtime.data()), runtime.data());
  EXPECT_EQ(code.device_runtime.size(), runtime.size());
  EXPECT_EQ(ReadDeviceCode(ImagesAt(&wrapper), 90, PtxChoice::kNearest).value().modules.size(), 2U);
}

TEST(Fatbinary, RefusesEveryTruncationAndHugeEntries) {
  const std::string bytes = ThreeArchitectures();
  for (size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_FALSE(ReadFatbinaries(std::as_bytes(std::span(bytes.data(), size))).ok()) << size;
  }
  EXPECT_FALSE(
      Unpack({.compression = FatbinaryEntry::Compression::kZstd, .plain_size = ~0ULL}).ok());
}

}  // namespace
}  // namespace cudacheck::ptx
