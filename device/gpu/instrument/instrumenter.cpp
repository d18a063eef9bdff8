#include "device/gpu/instrument/instrumenter.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "absl/strings/str_split.h"
#include "base/assertion.h"
#include "device/gpu/instrument/bounds_pass.h"
#include "device/gpu/instrument/check_pass.h"
#include "device/gpu/instrument/device_routines.h"
#include "device/gpu/instrument/exact_check.h"
#include "device/gpu/instrument/function_entry.h"
#include "device/gpu/instrument/function_plan.h"
#include "device/gpu/instrument/layout.h"
#include "ptx/printer.h"

namespace cudacheck::gpu {
namespace {

using Role = FunctionPlan::Role;

std::pair<int, int> VersionOf(const ptx::Module* module) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(module->version, '.');
  return {std::atoi(parts.first.c_str()), std::atoi(parts.second.c_str())};
}

// A fault may be what leads to a trap, so a kernel that traps cannot wait to report it.
bool Traps(const ptx::Function& function) {
  return std::ranges::count(ptx::InstructionsOf(function), "trap", &ptx::Instruction::opcode) != 0;
}

// A kernel's declaration must not repeat its launch bounds.
ptx::Function DeclarationOf(const ptx::Function& function) {
  return {.linkage = function.linkage,
          .is_kernel = function.is_kernel,
          .name = function.name,
          .results = function.results,
          .parameters = function.parameters,
          .attributes =
              function.is_kernel ? std::vector<ptx::FunctionAttribute>() : function.attributes};
}

constexpr int kFirstWithCacheHints = 80;

class Instrumenter {
 public:
  Instrumenter(Excerpt excerpt, const InstrumentOptions& options)
      : options_(options), module_{.excerpt = std::move(excerpt), .tuning = options.tuning} {}

  absl::StatusOr<InstrumentedModule> Run() {
    const Excerpt& excerpt = module_.excerpt;
    CHECK(!excerpt.kernels.empty());
    for (const ptx::Symbol* symbol : excerpt.functions) {
      if (!symbol->function->defined) continue;
      plans_.emplace_back(*symbol,
                          excerpt.address_taken.contains(symbol) ? Role::kFixed : Role::kCallee);
    }
    for (const ptx::Symbol* symbol : excerpt.kernels) plans_.emplace_back(*symbol, Role::kKernel);
    const int target = ChooseTarget();
    AddRuntime(target);
    // Code for older targets has instructions that newer ones have lost.
    constexpr int kFirstWithSyncingWarps = 70;
    module_.has_cache_hints =
        options_.architecture >= kFirstWithCacheHints && target >= kFirstWithSyncingWarps;
    for (const ptx::Symbol* symbol : excerpt.functions) {
      if (!symbol->function->defined) output_.items.emplace_back(DeclarationOf(*symbol->function));
    }
    if (absl::Status status = PlanBounds(plans_); !status.ok()) return status;
    size_t calls = 0;
    for (const FunctionPlan& plan : plans_) calls += plan.calls.size() + 1;
    module_.call_bits = std::bit_width(calls);

    // Functions are declared first, since variables and other functions may refer to any of them.
    std::vector<ptx::Function> functions;
    for (const FunctionPlan& plan : plans_) {
      functions.push_back(Define(plan));
      if (plan.role != Role::kKernel) output_.items.emplace_back(DeclarationOf(functions.back()));
    }
    CHECK(module_.calls.size() <= calls);
    if (module_.needs_table && module_.has_cache_hints) AllowCacheHints(target);
    AddVariables();
    std::ranges::move(functions, std::back_inserter(output_.items));
    module_.ptx = ptx::Print(output_);
    return std::move(module_);
  }

 private:
  ptx::Function Define(const FunctionPlan& plan) {
    const ptx::Function& original = plan.function();
    Emitter emitter(plan.symbol.locals);
    for (const ptx::Statement& statement : original.body) {
      const auto* variable = std::get_if<ptx::Variable>(&statement);
      if (variable != nullptr && variable->space != ptx::StateSpace::kParam)
        emitter.Add({statement});
    }
    FunctionEntry entry(plan, module_, emitter);
    CarryBounds(plan, options_.shape, entry, module_, emitter);
    const bool returns =
        std::ranges::count(original.attributes, "noreturn", &ptx::FunctionAttribute::name) == 0;
    emitter.Emit(returns ? "ret" : "exit");
    module_.defers = options_.may_defer && plans_.size() == 1 && plan.calls.empty() &&
                     !module_.needs_table && !Traps(original) &&
                     module_.sites.size() <= ExactCheck::kMostDeferredSites &&
                     plan.provenance.roots().size() <= ExactCheck::kMostDeferredRoots;
    Code code = PlaceChecks(emitter.Take(), entry, module_, emitter);

    ptx::Function function = DeclarationOf(original);
    function.linkage = original.is_kernel ? ptx::Linkage::kVisible : ptx::Linkage::kInternal;
    function.attributes = original.attributes;
    function.defined = true;
    function.body = emitter.Finish(std::move(code));
    module_.counts.statements += function.body.size();
    std::ranges::move(entry.AddedParameters(), std::back_inserter(function.parameters));
    if (plan.returns_bounds) WidenResult(function.results[0]);
    if (const auto used = options_.registers.find(original.name);
        used != options_.registers.end()) {
      std::erase_if(function.attributes, [](const ptx::FunctionAttribute& attribute) {
        return attribute.name == "maxnreg" || attribute.name == "minnctapersm";
      });
      function.attributes.push_back({"maxnreg", {RegisterCap(used->second)}});
    }
    if (plan.role == Role::kKernel) {
      module_.kernels.push_back({original.name, original.parameters.size(), entry.pointers()});
    } else if (function.is_kernel) {
      function.name += kChildSuffix;
    }
    return function;
  }

  uint32_t RegisterCap(uint32_t used) const {
    int least = options_.room >= RegisterRoom::kForSpills ? kRegistersForSpills : 0;
    // A short thread mostly waits for its chain of loads, which only other threads can hide.
    constexpr uint32_t kMostOfShortThread = 24;
    const bool is_short = used <= kMostOfShortThread && plans_.size() == 1 &&
                          std::ranges::all_of(module_.sites, &AccessSite::once_per_thread);
    if (options_.room >= RegisterRoom::kForCalls && !module_.defers && !is_short)
      least = kRegistersForCalls;
    return RegisterBudget(std::max<uint32_t>(used, least));
  }

  // Under -rdc the functions may come from files with different targets, so take the newest. Gives
  // its number.
  int ChooseTarget() {
    std::vector<const ptx::Module*> modules;
    std::pair<int, std::string> target;  // sm_90 sorts before sm_90a, and that before sm_100
    for (const FunctionPlan& plan : plans_) {
      for (const std::string& name : modules.emplace_back(plan.symbol.module)->targets) {
        if (name.starts_with("sm_")) target = std::max(target, {std::atoi(name.c_str() + 3), name});
      }
    }
    output_.version = std::ranges::max(modules, {}, VersionOf)->version;
    output_.targets = {target.second};
    return target.first;
  }

  void AllowCacheHints(int target) {
    if (target < kFirstWithCacheHints)
      output_.targets = {absl::StrCat("sm_", kFirstWithCacheHints)};
    if (VersionOf(&output_) < std::pair(7, 4)) output_.version = "7.4";
  }

  void AddRuntime(int target) {
    constexpr int kFirstWithClusters = 90;
    output_.items = {
        ptx::Variable{.linkage = ptx::Linkage::kVisible,
                      .space = ptx::StateSpace::kConst,
                      .type = ptx::Type::kU64,
                      .name = kLinksName,
                      .dimensions = {kFirstVariableLink + module_.excerpt.linked.size()}},
        ptx::Variable{
            .space = ptx::StateSpace::kGlobal, .type = ptx::Type::kU64, .name = kLastLaunchName},
        ptx::Directive{DeviceRoutines(target >= kFirstWithClusters)}};
  }

  void AddVariables() {
    const auto copy = [&](ptx::Variable variable, std::string name, ptx::Linkage linkage) {
      variable.name = std::move(name);
      variable.linkage = linkage;
      variable.managed = false;
      if (variable.space == ptx::StateSpace::kConst) variable.space = ptx::StateSpace::kGlobal;
      output_.items.emplace_back(std::move(variable));
    };
    for (const ptx::Symbol* symbol : module_.excerpt.shared) {
      const ptx::Variable& variable = *symbol->variable;
      copy(variable, variable.name,
           variable.Size() == 0 ? variable.linkage : ptx::Linkage::kInternal);
    }
    for (const ptx::Symbol* symbol : module_.excerpt.copied) {
      copy(*symbol->variable, symbol->name(), ptx::Linkage::kInternal);
    }
    for (const ptx::Symbol* symbol : module_.excerpt.reseeded) {
      copy(*symbol->variable, SeedName(symbol->name()), ptx::Linkage::kVisible);
    }
  }

  const InstrumentOptions& options_;
  InstrumentedModule module_;
  std::deque<FunctionPlan> plans_;
  ptx::Module output_;
};

}  // namespace

bool LaunchShape::Covers(const LaunchShape& other) const {
  return std::ranges::equal(block, other.block, std::greater_equal()) &&
         least_dynamic_shared_bytes <= other.least_dynamic_shared_bytes;
}

std::string SeedName(const std::string& variable) { return variable + "$seed"; }

bool CanDefer(const ObjectBounds& argument) {
  if ((argument.size & ObjectBounds::kUnknown) == 0)
    return (argument.size & ObjectBounds::kMisaligned) == 0;
  return static_cast<int64_t>(argument.low) < static_cast<int64_t>(kLowestPointer);
}

uint32_t RegisterBudget(uint32_t registers) {
  // Each quarter of a multiprocessor has 512 registers for a lane. It gives them to at most 16
  // warps, in multiples of 8.
  constexpr uint32_t kPerLane = 512, kMostWarps = 16, kGranule = 8, kMostPerThread = 255;
  const uint32_t taken =
      RoundUp(std::clamp(registers, kPerLane / kMostWarps, kMostPerThread), kGranule);
  return std::min(kPerLane / (kPerLane / taken) / kGranule * kGranule, kMostPerThread);
}

absl::StatusOr<InstrumentedModule> Instrument(Excerpt excerpt, const InstrumentOptions& options) {
  return Instrumenter(std::move(excerpt), options).Run();
}

}  // namespace cudacheck::gpu
