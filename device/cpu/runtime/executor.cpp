#include "device/cpu/runtime/executor.h"

#include <cstring>

#include "device/cpu/runtime/modules.h"

namespace cudacheck::cpu::cudart {
namespace {

constinit thread_local bool in_host_function = false;

cudaError_t StatusOf(engine::Outcome outcome) {
  switch (outcome) {
    case engine::Outcome::kDone:
      return cudaSuccess;
    case engine::Outcome::kIllegalAddress:
    case engine::Outcome::kStackOverflow:
      return cudaErrorIllegalAddress;
    case engine::Outcome::kMisalignedAddress:
      return cudaErrorMisalignedAddress;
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

template <typename Visit>
void ForEachRow(const BoxSize& extent, Visit visit) {
  for (uint64_t z = 0; z < extent.depth; ++z) {
    for (uint64_t y = 0; y < extent.height; ++y) visit(y, z);
  }
}

}  // namespace

bool Executor::InHostFunction() { return in_host_function; }

Effect Executor::Run(const Work& work) {
  return std::visit([this](const auto& kind) { return Perform(kind); }, work);
}

Effect Executor::Perform(const KernelWork& work) {
  if (fault_ != cudaSuccess) return {};
  engine::RunResult result =
      engine_.Run(*work.function->kernel, work.launch, work.parameters, work.cooperative);
  if (result.outcome != engine::Outcome::kDone) {
    fault_ = StatusOf(result.outcome);
    return {};
  }
  // Such a kernel can hand data over by flags, and then the host need not wait for its end.
  if (work.function->facts.host_contact == ptx::HostContact::kLikely) return {};
  return {std::move(result.footprint), work.launch.kernel, work.launch.stack};
}

bool Executor::Touch(const Rows& rows, const BoxSize& extent, std::vector<Range>& footprint) {
  std::optional<engine::ObjectView> object = memory_.Find(rows.base);
  if (!object) return true;
  if (object->freed) {
    fault_ = cudaErrorIllegalAddress;
    return false;
  }
  if (object->kind != MemoryKind::kManaged && object->kind != MemoryKind::kPinned) return true;
  ForEachRow(extent, [&](uint64_t y, uint64_t z) {
    Address begin = rows.At(y, z);
    if (footprint.empty() || footprint.back().end() < begin) {
      footprint.push_back({begin, extent.width});
    } else if (begin + extent.width > footprint.back().end()) {
      footprint.back().size = begin + extent.width - footprint.back().begin;
    }
  });
  return true;
}

Effect Executor::Perform(const CopyWork& work) {
  Effect effect{.stack = work.stack};
  if (fault_ != cudaSuccess || work.extent.IsEmpty() ||
      !Touch(work.source, work.extent, effect.footprint.read) ||
      !Touch(work.destination, work.extent, effect.footprint.written)) {
    return {};
  }
  ForEachRow(work.extent, [&](uint64_t y, uint64_t z) {
    memory_.Copy(work.destination.At(y, z), work.source.At(y, z), work.extent.width);
  });
  return effect;
}

Effect Executor::Perform(const SetWork& work) {
  Effect effect{.stack = work.stack};
  if (fault_ != cudaSuccess || work.extent.IsEmpty() ||
      !Touch(work.destination, work.extent, effect.footprint.written)) {
    return {};
  }
  if (work.element_size == 1) {
    ForEachRow(work.extent, [&](uint64_t y, uint64_t z) {
      memory_.Set(work.destination.At(y, z), work.value, work.extent.width);
    });
    return effect;
  }
  std::byte pattern[4096];
  for (size_t at = 0; at < sizeof pattern; at += work.element_size) {
    std::memcpy(pattern + at, &work.value, work.element_size);
  }
  ForEachRow(work.extent, [&](uint64_t y, uint64_t z) {
    for (uint64_t x = 0; x < work.extent.width; x += sizeof pattern) {
      memory_.Copy(work.destination.At(y, z) + x, AddressOf(pattern),
                   std::min<uint64_t>(sizeof pattern, work.extent.width - x));
    }
  });
  return effect;
}

Effect Executor::Perform(const HostWork& work) {
  in_host_function = true;
  if (work.callback != nullptr) {
    work.callback(work.stream, fault_, work.data);
  } else if (fault_ == cudaSuccess) {
    work.function(work.data);
  }
  in_host_function = false;
  return {};
}

Effect Executor::Perform(const FreeWork& work) {
  allocations_.Free(work.base);
  return {};
}

Effect Executor::Perform(const StampWork& work) {
  *work.time = std::chrono::steady_clock::now();
  return {};
}

}  // namespace cudacheck::cpu::cudart
