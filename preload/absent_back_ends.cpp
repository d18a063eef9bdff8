// Stands in for the back ends that are not in the build.
#include "device/cpu/engine/engine.h"
#include "device/gpu/gpu_device.h"

#ifdef NO_GPU
absl::StatusOr<std::unique_ptr<cudacheck::Device>> cudacheck::gpu::CreateDevice(
    const DeviceContext&) {
  return absl::UnimplementedError("this build has no GPU back end");
}
#endif
#ifdef NO_ENGINE
namespace cudacheck::cpu {
struct AbsentEngine : Engine {
  absl::StatusOr<std::unique_ptr<Program>> Load(std::vector<ptx::Module>,
                                                std::string_view) override {
    return absl::UnimplementedError("this build has no PTX engine");
  }
  RunResult Run(Kernel&, const Launch&, std::span<const std::byte>, bool) override {
    return {Outcome::kUnsupported};
  }
  EngineLimits& limits() override { return limits_; }
  void Reset() override {}
  EngineLimits limits_;
};
std::unique_ptr<Engine> Engine::Create(const Options&, DeviceMemory&, StackDepot&, DeviceObserver&,
                                       FindingSink&) {
  return std::make_unique<AbsentEngine>();
}
}  // namespace cudacheck::cpu
#endif
