#include "device/gpu/rehearsal/rehearser.h"

#include <algorithm>

#include "device/gpu/rehearsal/certainty.h"
#include "device/gpu/rehearsal/memory_reader.h"

namespace cudacheck::gpu {
namespace {

// The twins number their launches in 32 bits.
constexpr uint64_t kFirstLaunchId = uint64_t{1} << 32;

uint64_t StatementsIn(const Excerpt& excerpt) {
  uint64_t statements = 0;
  for (const auto* symbols : {&excerpt.kernels, &excerpt.functions}) {
    for (const ptx::Symbol* symbol : *symbols) statements += symbol->function->body.size();
  }
  return statements;
}

// Other undefined values may only be unknown to the rehearsal.
std::vector<UndefinedOrigin> UnwrittenInputs(const LaunchKernel& launch,
                                             std::vector<UndefinedOrigin> origins,
                                             const std::vector<KernelFault>& faults) {
  for (const KernelFault& fault : faults) {
    const auto* use = std::get_if<UndefinedUse>(&fault);
    if (use != nullptr && use->kind != UndefinedUse::Kind::kLoad) origins.push_back(use->origin);
  }
  std::erase_if(origins, [&](const UndefinedOrigin& origin) {
    return std::ranges::none_of(launch.unwritten,
                                [&](Range rest) { return rest.Contains(origin.address); });
  });
  return origins;
}

}  // namespace

Rehearser::Rehearser(const Driver& driver, const DeviceContext& context, const ObjectTable& table,
                     Launcher& launcher)
    : driver_(driver),
      context_(context),
      table_(table),
      launcher_(launcher),
      budget_(std::chrono::milliseconds(context.options.rehearsal_ms)) {}

Rehearsal Rehearser::Rehearse(const LaunchKernel& launch, CUstream stream) {
  Rehearsal rehearsal;
  if (!context_.options.rehearse || !launch.HasAllArguments()) return rehearsal;
  // Bad accesses are left to the twin, so a kernel without one is not rehearsed.
  const TwinFamily* family = launcher_.FamilyOf(*launch.kernel);
  if (family == nullptr) return rehearsal;
  LaunchLimits limits = launcher_.LimitsOf(launch.kernel);
  limits.shape.allows_large_clusters = true;  // if not, the launch fails and says so
  if (FirstBrokenLimit(launch.launch, limits) != BrokenLimit::kNone) return rehearsal;
  const MutexLock lock(mutex_);
  const bool comes_first = places_.insert({launch.launch.stack, launch.kernel}).second &&
                           !launch.kernel->info.is_of_library;
  const uint64_t statements =
      decoded_.contains(launch.kernel) ? 0 : StatementsIn(family->source().excerpt);
  RehearsalBudget::Share share = budget_.ShareOf(comes_first, statements);
  engine::Kernel* kernel = share.ops != 0 ? KernelOf(*launch.kernel, *family) : nullptr;
  // An attribute of the function or of a graph's node may give clusters that the launch does not.
  if (kernel == nullptr ||
      (kernel->facts().sees_cluster && !limits.shape.Apply(launch.launch).cluster)) {
    if (comes_first) ++given_up_;
    return rehearsal;
  }
  decoded_.insert(launch.kernel);

  const RelaxedCapture relaxed(driver_);
  const auto start = std::chrono::steady_clock::now();
  const bool drained = stream != nullptr && DrainsWithin(driver_, stream, budget_.LongestWait());
  budget_.ChargeWait(std::chrono::steady_clock::now() - start);
  MemoryReader reader(driver_, table_, family->state().window(), drained);
  engine::Mirrors mirrors(reader, share.pages, launch.unwritten);
  memory_->mirrors = &mirrors;
  const bool ended_well = Run(*kernel, launch, mirrors, share, rehearsal);
  if (ended_well && (drained || stream == nullptr)) {
    ++launches_;
    kernels_ += rehearsed_.insert(launch.kernel).second ? 1 : 0;
  } else {
    ++given_up_;
  }
  memory_->mirrors = nullptr;
  engine_->Reset();
  budget_.Charge({share.ops, mirrors.pages()}, statements);
  return rehearsal;
}

engine::Kernel* Rehearser::KernelOf(const KnownKernel& kernel, const TwinFamily& family) {
  const Excerpt& excerpt = family.source().excerpt;
  // What a kernel's children do, and the runtime's state, are the GPU's alone.
  if (excerpt.needs_device_runtime) return nullptr;
  if (engine_ == nullptr) {
    // Unknown bytes are followed as undefined ones, whatever the options say.
    const engine::EngineSettings settings{.detect_races = context_.options.detect_races,
                                          .pedantic = context_.options.pedantic,
                                          .cpu_threads = 1,
                                          .rehearses = true};
    auto memory = engine::DeviceMemory::Create(settings, witness_);
    if (!memory.ok()) return nullptr;
    memory_ = *std::move(memory);
    engine_ = engine::Engine::Create(settings, *memory_, context_.stacks, witness_, witness_);
  }
  const auto [program, is_new] = programs_.try_emplace(&family);
  if (is_new) {
    std::vector<const ptx::Symbol*> symbols;
    for (const auto* part : {&excerpt.kernels, &excerpt.functions, &excerpt.copied})
      symbols.insert(symbols.end(), part->begin(), part->end());
    program->second = engine_
                          ->Borrow(*symbols.front()->program, kernel.module->binary, symbols,
                                   family.source().variables)
                          .value_or(nullptr);
  }
  return program->second != nullptr ? program->second->FindKernel(kernel.info.name) : nullptr;
}

bool Rehearser::Run(engine::Kernel& kernel, const LaunchKernel& launch, engine::Mirrors& mirrors,
                    RehearsalBudget::Share& share, Rehearsal& rehearsal) {
  LaunchKernel saved = launch;
  saved.SaveArguments();
  saved.launch.id = kFirstLaunchId + runs_++;
  engine_->limits().rehearsal_ops = share.ops;
  engine::RunResult result =
      engine_->Run(kernel, saved.launch, saved.parameters, saved.cooperative);
  share.ops = result.ops;
  std::vector<KernelFault> faults = std::exchange(witness_.faults, {});
  rehearsal.unwritten_inputs = UnwrittenInputs(launch, std::exchange(witness_.inputs, {}), faults);
  const bool has_unknown_bytes = mirrors.has_unknown_bytes();
  if (!KeptToKernelsPath(faults) || (has_unknown_bytes && memory_->origins().IsFull())) {
    return false;
  }
  std::erase_if(faults, [&](const KernelFault& fault) {
    return !IsCertain(fault, has_unknown_bytes) ||
           (std::holds_alternative<UndefinedUse>(fault) && !context_.options.detect_uninitialized);
  });
  rehearsal.faults = std::move(faults);
  using enum engine::Outcome;
  if (result.outcome != kDone) {
    rehearsal.effect.is_unfinished =
        result.outcome == kParked && !launch.kernel->info.is_of_library;
    return false;
  }
  // The engine's own objects are no memory of the program's, and an unknown index into a variable
  // is not noticed.
  std::erase_if(result.footprint, [&](const MemoryUse& use) {
    const engine::MemoryObject* object = mirrors.Holder(use.bytes.Hull().begin);
    return object == nullptr ||
           (has_unknown_bytes && !Writes(use.kind) && object->kind == MemoryKind::kGlobalVariable);
  });
  rehearsal.effect.footprint = std::move(result.footprint);
  if (context_.options.detect_uninitialized) FindUndefinedResults(rehearsal);
  return true;
}

void Rehearser::FindUndefinedResults(Rehearsal& rehearsal) {
  constexpr size_t kMostResults = 64;
  std::vector<Definedness>& results = rehearsal.undefined_results;
  const auto is_unknown = [](const UndefinedOrigin& origin) { return !IsKernelsOwn(origin); };
  for (const MemoryUse& use : rehearsal.effect.footprint) {
    if (!Writes(use.kind)) continue;
    use.bytes.ForEachRange([&](Range written) {
      mutex_.AssumeHeld();
      const Definedness found = memory_->DefinednessOf(written, is_unknown);
      if (found.computed_from) results.push_back({{}, found.computed_from, found.first_computed});
      return results.size() < kMostResults;
    });
  }
}

void Rehearser::Report(Rehearsal& rehearsal) {
  for (const UndefinedOrigin& origin : rehearsal.unwritten_inputs)
    context_.observer.OnComputedWithUnwritten(origin);
  if (!rehearsal.undefined_results.empty()) {
    const MutexLock lock(mutex_);
    undefined_results_ = std::move(rehearsal.undefined_results);
    has_undefined_results_ = true;
  }
  if (rehearsal.faults.empty()) return;
  // The faults of earlier kernels may be the cause.
  launcher_.Collect(Collection::kIfWritten);
  context_.observer.OnKernelFaults(rehearsal.faults);
}

void Rehearser::ForgetResults() { has_undefined_results_.store(false, std::memory_order_relaxed); }

std::optional<Definedness> Rehearser::DefinednessOf(Range range, IsExcused is_excused) {
  if (!has_undefined_results_) return std::nullopt;
  const MutexLock lock(mutex_);
  for (const Definedness& result : undefined_results_) {
    if (range.Contains(result.first_computed) && result.computed_from &&
        !is_excused(*result.computed_from)) {
      return result;
    }
  }
  return std::nullopt;
}

void Rehearser::ForgetCode() {
  const MutexLock lock(mutex_);
  programs_.clear();
  decoded_.clear();
}

}  // namespace cudacheck::gpu
