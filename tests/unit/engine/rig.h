// Runs hand-written PTX on the engine and keeps what it reports.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "gtest/gtest.h"
#include "ptx/parser.h"

namespace cudacheck::engine {

// Random and repeated tests take this share of their rounds. A sanitizer makes them many times
// slower.
#ifdef UNDER_SANITIZER
inline constexpr uint32_t kSeedDivisor = 8;
#else
inline constexpr uint32_t kSeedDivisor = 1;
#endif

class Rig : public DeviceObserver, public GapSink {
 public:
  explicit Rig(EngineSettings chosen = {})
      : settings(chosen),
        memory(*DeviceMemory::Create(settings, *this)),
        engine(Engine::Create(settings, *memory, stacks, *this, *this)) {}

  // Without contents the memory is undefined.
  template <typename T = uint32_t>
  Address Allocate(size_t count, const std::vector<T>& contents = {}) {
    const Address address = memory->Allocate(count * sizeof(T), MemoryKind::kDevice).value_or(0);
    memory->Copy(address, reinterpret_cast<Address>(contents.data()), contents.size() * sizeof(T));
    return address;
  }
  Address Zeros(size_t count) { return Allocate(count, std::vector<uint32_t>(count)); }

  template <typename T = uint32_t>
  std::vector<T> Read(Address address, size_t count) {
    std::vector<T> values(count);
    memory->Copy(reinterpret_cast<Address>(values.data()), address, count * sizeof(T));
    return values;
  }

  Outcome Run(const std::string& text, const char* kernel, uint32_t blocks, uint32_t threads,
              const std::vector<uint64_t>& arguments) {
    return RunGrid(text, kernel, {blocks}, {threads}, arguments);
  }
  Outcome RunGrid(const std::string& text, const char* kernel, Dim3 grid, Dim3 block,
                  const std::vector<uint64_t>& arguments) {
    absl::StatusOr<ptx::Module> module = ptx::Parse(text);
    EXPECT_TRUE(module.ok()) << module.status();
    if (!module.ok()) return Outcome::kUnsupported;
    const std::unique_ptr<Program> program = *engine->Load({*module}, "test");
    RunResult result = engine->Run(
        *program->FindKernel(kernel),
        {.kernel = kernel, .grid = grid, .block = block, .id = ++launches, .cluster = cluster},
        std::as_bytes(std::span(arguments)), false);
    while (result.parked != nullptr) {
      const bool goes_on = on_parking(result.parked->waiting);
      result = goes_on ? engine->Resume(std::move(result.parked))
                       : engine->ReportDeadlock(std::move(result.parked));
    }
    return result.outcome;
  }

  Definedness DefinednessOf(Range range) const {
    return memory->DefinednessOf(range, [](const UndefinedOrigin&) { return false; });
  }

  void OnKernelFaults(std::span<const KernelFault> met) override {
    faults.insert(faults.end(), met.begin(), met.end());
    ++batches;
  }
  void OnVariable(std::string_view, MemoryKind, Range, Address, int) override {}
  void OnHeapAllocation(const KernelSite&, Range range) override { on_malloc(range); }
  void OnHeapFree(const HeapFree&) override {}
  void OnAddressReleased(Address base) override { released.push_back(base); }
  void ReportGap(const Gap& gap) override { gaps.push_back(gap.cause); }
  void ReportLapse(const Lapse& lapse) override { notes.emplace_back(lapse.where); }
  void Note(std::string_view text) override { notes.emplace_back(text); }

  std::function<void(Range)> on_malloc = [](Range) {};
  // Stands in for the host while a kernel is parked. False if it will never release it.
  std::function<bool(Waiting)> on_parking = [](Waiting why) { return why != Waiting::kStillStuck; };
  std::optional<Dim3> cluster;
  std::vector<KernelFault> faults;
  uint64_t launches = 0, batches = 0;
  std::vector<std::string> gaps, notes;
  std::vector<Address> released;
  EngineSettings settings;
  StackDepot stacks;
  std::unique_ptr<DeviceMemory> memory;
  std::unique_ptr<Engine> engine;
};

}  // namespace cudacheck::engine
