#include "device/cpu/libraries/routine_runner.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <climits>
#include <cstring>

#include "absl/strings/str_format.h"
#include "base/exhaustion.h"
#include "base/own_threads.h"
#include "base/usable_cores.h"
#include "device/cpu/libraries/plug_in.h"
#include "device/cpu/libraries/unwritten_results.h"

namespace cudacheck::cpu::cudart {
namespace {

struct TakenFromCall {
  std::string_view name;
  // A generator's numbers follow the order of the calls, whenever their work runs.
  std::vector<std::byte> numbers;
};

bool IsComputed(const Routine& routine) { return routine.kind != Routine::Kind::kRandomNumbers; }

bool IsFactor(const Operand& operand) {
  return operand.slot == Slot::kAlpha || operand.slot == Slot::kBeta;
}

bool HasHugeCount(const Operand& operand) {
  return std::ranges::any_of(operand.axes, [](const Axis& axis) { return axis.count > INT_MAX; });
}

}  // namespace

void RoutineRunner::Preload(const Routine& routine) {
  if (IsComputed(routine)) NumericPlugIn();
}

void RoutineRunner::ReadTables(Routine& routine, int device) {
  memory_.ViewFrom(device);
  for (Operand& operand : routine.operands) {
    if (operand.has_table) operand.members = ReadTable(memory_, operand);
  }
}

cudaError_t RoutineRunner::Accept(const Routine& routine, std::string_view name,
                                  std::shared_ptr<void>& taken) {
  const auto kept = std::make_shared<TakenFromCall>(TakenFromCall{name});
  taken = kept;
  if (!IsComputed(routine)) {
    kept->numbers.resize(routine.Find(Slot::kOutput)->Hull(0).size);
    // The decoder reports a refusal in the library's own words, as on a GPU.
    return routine.draw(kept->numbers.data()) ? cudaSuccess : cudaErrorNotReady;
  }
  if (!NumericPlugIn().ok()) {
    sink_.ReportGap({absl::StrFormat("%s needs the CPU device's numeric plug-in: %s", name,
                                     NumericPlugIn().status().message()),
                     "install cudacheck again, with all of its folder lib/cudacheck."});
  } else if (std::ranges::any_of(routine.operands, HasHugeCount)) {
    sink_.ReportGap(
        {absl::StrFormat("the CPU device's %s takes no dimension above %d", name, INT_MAX),
         std::string(kRunOnGpu)});
  } else {
    return cudaSuccess;
  }
  return cudaErrorNotSupported;
}

std::string_view RoutineRunner::NameIn(const void* taken) {
  return static_cast<const TakenFromCall*>(taken)->name;
}

bool RoutineRunner::Run(const Routine& routine, const void* taken, StackId stack, int device) try {
  const auto& kept = *static_cast<const TakenFromCall*>(taken);
  memory_.ViewFrom(device);
  const auto run_tasks = [this](auto... arguments) { RunTasks(arguments...); };
  numerics::Job job{routine, run_tasks};
  Factors factors = routine.factors;
  std::vector<LocatedOperand> used;
  // The factors come first, since they decide what else is read.
  for (const bool factors_turn : {true, false}) {
    for (const Operand& operand : routine.operands) {
      if (IsFactor(operand) != factors_turn || !operand.MayBeUsed(factors)) continue;
      if (factors_turn && operand.on_host) continue;
      std::optional<LocatedOperand> located = LocateOperand(memory_, operand);
      if (!located) return false;
      if (factors_turn) {
        (operand.slot == Slot::kAlpha ? factors.alpha : factors.beta) =
            ScalarAt(located->members.front().bytes(), operand.element);
      }
      for (const LocatedOperand::Member& member : located->members)
        job.members[static_cast<size_t>(operand.slot)].push_back(member.bytes());
      used.push_back(*std::move(located));
    }
  }
  if (!job.Has(Slot::kOutput)) return true;
  // The analyzer lets no factor through that the host could not read.
  job.alpha = factors.alpha.value();
  job.beta = factors.beta.value();
  const CallSite call{kept.name, stack};
  shortcuts_.Run(routine, used, call, device, [&](bool computes) {
    if (!IsComputed(routine)) {
      std::memcpy(used.front().members.front().bytes(), kept.numbers.data(), kept.numbers.size());
    } else if (computes) {
      (*NumericPlugIn().value())(job);
    }
    MarkResults(routine, used, call, memory_.origins());
  });
  return true;
} catch (const std::bad_alloc&) {
  RunOutOf(Resource::kMemory);
}

void RoutineRunner::RunTasks(uint64_t count, double steps, absl::FunctionRef<void(uint64_t)> task) {
  // A thread takes about as long to start as a tenth of this.
  constexpr double kStepsPerThread = 1e6;
  // OpenBLAS has a fixed number of buffers for its callers.
  constexpr double kMostThreads = 48;
  if (threads_ == 0) threads_ = UsableCores();
  const double wanted = std::min<double>({static_cast<double>(count), steps / kStepsPerThread,
                                          static_cast<double>(threads_), kMostThreads});

  // The program may have changed the rounding, or be built with -ffast-math. Helpers inherit this.
  femode_t program_mode;
  fegetmode(&program_mode);
  fesetmode(FE_DFL_MODE);
  std::atomic<uint64_t> next = 0;
  const auto work = [&] {
    try {
      for (uint64_t index = next++; index < count; index = next++) task(index);
    } catch (const std::bad_alloc&) {
      RunOutOf(Resource::kMemory);
    }
  };
  std::vector<pthread_t> helpers;
  // A limit on processes may refuse some; the routine then runs on fewer.
  while (static_cast<double>(helpers.size() + 2) <= wanted) {
    const std::optional<pthread_t> helper =
        TryStartThread("cudacheck-math", StackSize::kSmall, work);
    if (!helper) break;
    helpers.push_back(*helper);
  }
  work();
  for (const pthread_t helper : helpers) pthread_join(helper, nullptr);
  fesetmode(&program_mode);
}

}  // namespace cudacheck::cpu::cudart
