#include "device/gpu/gpu_device.h"

#include <algorithm>
#include <utility>

#include "device/gpu/last_error.h"
#include "device/gpu/overrides.h"

namespace cudacheck::gpu {
namespace {

// Keeps our own driver calls from the hooks when the program has made none.
class OwnCall final : public Call {
 public:
  OwnCall() : Call(kEntry) {}
  StackId Stack() override { return StackId::kNone; }

 private:
  static constexpr EntryPoint kEntry{};
};

class GpuDevice final : public Device {
 public:
  GpuDevice(Driver driver, const DeviceContext& context) : parts_(std::move(driver), context) {
    parts = &parts_;
  }

  std::string_view Name() const override { return "gpu"; }
  bool IsReal() const override { return true; }

  std::string Description() const override {
    char name[256] = "the GPU";
    parts_.driver.device_name(name, sizeof name, 0);
    return name;
  }

  void* Implementation(const EntryPoint& entry) override {
    for (const std::span<const Override> rows : {MemoryOverrides(), LaunchOverrides()}) {
      const auto row = std::ranges::find(rows, entry.name, &Override::name);
      if (row != rows.end()) return row->function;
    }
    return entry.original;
  }

  void AddModule(const Registration& module) override { parts_.launcher.AddModule(module); }

  void RemoveModule(const Registration& module) override {
    parts_.launcher.RemoveModule(module);
    module.runtime->Original<void(void**)>("__cudaUnregisterFatBinary")(module.handle);
  }

  void ResolveVariable(const void* stand_in) override { parts_.launcher.ResolveVariable(stand_in); }
  const KernelInfo* FindKernel(const void* function) override {
    return parts_.launcher.FindKernel(function);
  }
  LaunchLimits LimitsOf(const void* function) override {
    return parts_.launcher.LimitsOf(function);
  }
  cudaError_t Fail(cudaError_t status) override { return SetLastError(status); }

  int CurrentOrdinal() override { return CurrentDevice(parts_.driver); }

  bool IsCapturing(cudaStream_t stream) override {
    return gpu::IsCapturing(parts_.driver, StreamInCall(stream));
  }

  std::optional<MemoryKind> Classify(Address address) override {
    const std::optional<PointerFacts> facts = AskAbout(parts_.driver, address);
    // The driver does not know a graph's own memory until the graph has run.
    if (!facts)
      return parts_.table.IsOfGraph(address) ? std::optional(MemoryKind::kDevice) : std::nullopt;
    if (facts->managed) return MemoryKind::kManaged;
    return facts->on_host ? MemoryKind::kPinned : MemoryKind::kDevice;
  }

  std::optional<Definedness> DefinednessOf(Range) override { return std::nullopt; }
  void AssumeWritten(Range) override {}

  void AddPoolBlock(Range block) override {
    parts_.table.Add({.range = block, .kind = MemoryKind::kPoolBlock});
  }
  void RemovePoolBlock(Address base) override { parts_.table.MarkBlockFreed(base); }

  PageFault OnPageFault(Address, bool, ucontext_t&) override { return {}; }
  bool OnTrap(ucontext_t&) override { return false; }

  void BeforeDownload() override {
    if (Call::Current()->entry().name.find("Async") == std::string_view::npos) {
      parts_.launcher.Await(StreamInCall(nullptr));
    }
  }
  void OnFailedCall() override { parts_.launcher.Collect(true); }

  void Drain() override {
    std::optional<OwnCall> call;
    if (Call::Current() == nullptr) call.emplace();
    parts_.launcher.Drain();
  }

  DeviceSummary Summary() const override {
    return {parts_.launcher.unchecked(),
            {Check::kMissingSync, Check::kDataRace, Check::kBarrierDivergence, Check::kDeadlock}};
  }

 private:
  Parts parts_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateDevice(const DeviceContext& context) {
  absl::StatusOr<Driver> driver = Driver::Open();
  if (!driver.ok()) return driver.status();
  return std::make_unique<GpuDevice>(*std::move(driver), context);
}

}  // namespace cudacheck::gpu
