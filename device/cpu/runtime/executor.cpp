#include "device/cpu/runtime/executor.h"

#include <cstring>

#include "base/assertion.h"
#include "base/inside_checker.h"
#include "device/cpu/runtime/modules.h"

namespace cudacheck::cpu::cudart {
namespace {

constinit thread_local bool in_host_function = false;

cudaError_t StatusOf(engine::Outcome outcome) {
  switch (outcome) {
    case engine::Outcome::kDone:
    case engine::Outcome::kParked:
      return cudaSuccess;
    case engine::Outcome::kIllegalAddress:
    case engine::Outcome::kStackOverflow:
      return cudaErrorIllegalAddress;
    case engine::Outcome::kAssert:
      return cudaErrorAssert;
    case engine::Outcome::kTrap:
      return cudaErrorLaunchFailure;
    case engine::Outcome::kDeadlock:
    case engine::Outcome::kBudget:
      return cudaErrorLaunchTimeout;
    case engine::Outcome::kUnsupported:
      break;
  }
  return cudaErrorNotSupported;
}

}  // namespace

bool Executor::InHostFunction() { return in_host_function; }

Step Executor::Run(const Work& work) {
  if (const auto* launch = work.As<LaunchKernel>()) {
    CHECK(work.function->kernel != nullptr);
    if (fault_ != cudaSuccess) return {};
    return StepOf(engine_.Run(*work.function->kernel, launch->launch, launch->parameters,
                              launch->cooperative));
  } else if (const auto* copy = work.As<Copy>()) {
    if (fault_ == cudaSuccess && !copy->box().empty()) RunCopy(*copy);
  } else if (const auto* fill = work.As<Fill>()) {
    if (fault_ == cudaSuccess) RunFill(*fill);
  } else if (const auto* host = work.As<HostFunction>()) {
    RunHostFunction(*host);
  } else if (const auto* allocate = work.As<Allocate>()) {
    memory_.AddPoolBlock(allocate->range);
  } else if (const auto* free = work.As<Free>()) {
    allocations_.Free(free->pointer);
  } else {
    CHECK(work.time != nullptr);
    *work.time = std::chrono::steady_clock::now();
  }
  return {};
}

Step Executor::Resume(std::unique_ptr<engine::ParkedKernel> kernel) {
  // One kernel's failure ends all others.
  return fault_ == cudaSuccess ? StepOf(engine_.Resume(std::move(kernel))) : Step{};
}

Step Executor::ReportDeadlock(std::unique_ptr<engine::ParkedKernel> kernel) {
  return StepOf(engine_.ReportDeadlock(std::move(kernel)));
}

Step Executor::StepOf(engine::RunResult result) {
  if (const cudaError_t status = StatusOf(result.outcome)) {
    fault_ = status;
    return {};
  }
  return {{.footprint = std::move(result.footprint), .is_partial = result.is_partial},
          std::move(result.parked)};
}

bool Executor::Reaches(const Region& region) {
  const std::optional<engine::ObjectView> object = memory_.Find(region.object);
  if (object && object->freed) fault_ = cudaErrorIllegalAddress;
  return !object || !object->freed;
}

void Executor::RunCopy(const Copy& copy) {
  if (!Reaches(copy.source) || !Reaches(copy.destination)) return;
  copy.box().ForEachRow([&](uint64_t y, uint64_t z) {
    memory_.Copy(copy.destination.Row(y, z), copy.source.Row(y, z), copy.box().width);
  });
}

void Executor::RunFill(const Fill& fill) {
  const Region& region = fill.destination;
  if (!Reaches(region)) return;
  if (fill.element_size == 1) {
    region.box.ForEachRow([&](uint64_t y, uint64_t z) {
      memory_.Set(region.Row(y, z), fill.value, region.box.width);
    });
    return;
  }
  std::byte pattern[4096];
  for (size_t at = 0; at < sizeof pattern; at += fill.element_size) {
    std::memcpy(pattern + at, &fill.value, fill.element_size);
  }
  region.box.ForEachRow([&](uint64_t y, uint64_t z) {
    for (uint64_t x = 0; x < region.box.width; x += sizeof pattern) {
      memory_.Copy(region.Row(y, z) + x, AddressOf(pattern),
                   std::min<uint64_t>(sizeof pattern, region.box.width - x));
    }
  });
}

void Executor::RunHostFunction(const HostFunction& host) {
  const InsideChecker programs_code(false);
  in_host_function = true;
  if (host.callback != nullptr) {
    host.callback(host.stream_for_callback, fault_, host.data);
  } else if (fault_ == cudaSuccess) {
    host.function(host.data);
  }
  in_host_function = false;
}

}  // namespace cudacheck::cpu::cudart
