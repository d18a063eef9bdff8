#include "device/gpu/instrument/instrumenter.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_split.h"
#include "device/gpu/instrument/bounds_pass.h"
#include "device/gpu/instrument/check_pass.h"
#include "device/gpu/instrument/device_routines.h"
#include "device/gpu/instrument/function_entry.h"
#include "device/gpu/instrument/function_plan.h"
#include "device/gpu/instrument/layout.h"
#include "device/gpu/instrument/short_branches.h"
#include "ptx/printer.h"

namespace cudacheck::gpu {
namespace {

using Role = FunctionPlan::Role;

// A kernel that is launched from the device keeps its parameters, under this name.
constexpr char kChildSuffix[] = "$child";

std::pair<int, int> VersionOf(const ptx::Module* module) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(module->version, '.');
  return {std::atoi(parts.first.c_str()), std::atoi(parts.second.c_str())};
}

// Code built with -G is optimised here, but must round as it did: without fused multiply-add.
void ForbidContraction(ptx::Instruction& instruction) {
  if (!ptx::IsOneOf(instruction, {"add", "sub", "mul"}) ||
      ptx::IsInteger(ptx::ResultType(instruction).value_or(ptx::Type::kB32))) {
    return;
  }
  for (const char* rounding : {"rn", "rz", "rm", "rp"}) {
    if (instruction.Has(rounding)) return;
  }
  instruction.modifiers.insert(instruction.modifiers.begin(), "rn");
}

// A fault may be what leads to the trap, so it must be reported before.
bool Traps(const ptx::Function& function) {
  return std::ranges::any_of(function.body, [](const ptx::Statement& statement) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    return instruction != nullptr && instruction->opcode == "trap";
  });
}

class Instrumenter {
 public:
  Instrumenter(const Program& program, Excerpt excerpt, const InstrumentOptions& options)
      : program_(program), options_(options), module_{.excerpt = std::move(excerpt)} {}

  absl::StatusOr<InstrumentedModule> Run() {
    const Excerpt& excerpt = module_.excerpt;
    absl::Status status;
    for (const Symbol* symbol : excerpt.functions) {
      if (!symbol->function->defined) {
        Declare(*symbol->function);
      } else {
        status.Update(AddPlan(
            *symbol, excerpt.address_taken.contains(symbol) ? Role::kFixed : Role::kCallee));
      }
    }
    for (const Symbol* symbol : excerpt.kernels) status.Update(AddPlan(*symbol, Role::kKernel));
    if (!status.ok()) return status;
    PlanBounds(program_, plans_);
    size_t calls = 0;
    for (const FunctionPlan& plan : plans_) calls += plan.calls.size() + 1;
    module_.call_bits = std::bit_width(calls);
    for (const FunctionPlan& plan : plans_) Define(plan);
    module_.ptx =
        absl::StrCat(Header(), DeviceRoutines(), declarations_, Variables(), definitions_);
    return std::move(module_);
  }

 private:
  absl::Status AddPlan(const Symbol& symbol, Role role) {
    absl::StatusOr<ptx::FlatFunction> flat = ptx::Flatten(*symbol.function);
    if (!flat.ok()) return flat.status();
    plans_.emplace_back(
        program_, module_.functions.emplace_back(SourceFunction{symbol.module, *std::move(flat)}),
        role);
    return absl::OkStatus();
  }

  void Declare(const ptx::Function& function) {
    ptx::Function declaration{.linkage = function.linkage,
                              .is_kernel = function.is_kernel,
                              .name = function.name,
                              .results = function.results,
                              .parameters = function.parameters};
    if (!function.is_kernel) declaration.attributes = function.attributes;
    ptx::AppendSignature(declarations_, declaration);
    declarations_ += ";\n";
  }

  void RenameFunction(ptx::Operand& operand) const {
    const Symbol* symbol = operand.name.starts_with('%') ? nullptr : program_.Find(operand.name);
    if (symbol == nullptr || symbol->function == nullptr) return;
    operand.name = symbol->function->name;  // not its alias
    if (symbol->function->is_kernel) operand.name += kChildSuffix;
  }

  void Define(const FunctionPlan& plan) {
    const ptx::Function& original = plan.function();
    Builder builder(plan.source.flat.registers);
    for (const ptx::Statement& statement : original.body) {
      if (!std::holds_alternative<ptx::Variable>(statement)) break;
      builder.Add({statement});
    }
    FunctionEntry entry(plan, module_, builder);
    CarryBounds(plan, entry, module_, builder);
    const bool returns =
        std::ranges::find(original.attributes, "noreturn", &ptx::FunctionAttribute::name) ==
        original.attributes.end();
    builder.Emit(returns ? "ret;" : "exit;");
    module_.defers = options_.may_defer && plans_.size() == 1 && plan.calls.empty() &&
                     !module_.needs_table && !Traps(original);
    Code code = PlaceChecks(GuardShortBranches(builder.Take()), module_.defers, entry, builder,
                            module_.counts);

    const std::vector<std::string>& targets = plan.source.module->targets;
    const bool debug = std::ranges::find(targets, "debug") != targets.end();
    for (Step& step : code) {
      ptx::Instruction* instruction = step.instruction();
      if (instruction == nullptr) continue;
      if (debug) ForbidContraction(*instruction);
      ptx::ForEachSource(*instruction, [&](ptx::Operand& operand) { RenameFunction(operand); });
    }

    ptx::Function function{
        .linkage = original.is_kernel ? ptx::Linkage::kVisible : ptx::Linkage::kInternal,
        .is_kernel = original.is_kernel,
        .name = original.name,
        .results = original.results,
        .parameters = original.parameters,
        .attributes = original.attributes};
    std::ranges::move(entry.AddedParameters(), std::back_inserter(function.parameters));
    if (plan.returns_bounds) WidenResult(function.results[0]);
    if (const auto used = options_.registers.find(original.name);
        used != options_.registers.end()) {
      std::erase_if(function.attributes, [](const ptx::FunctionAttribute& attribute) {
        return attribute.name == "maxnreg" || attribute.name == "minnctapersm";
      });
      function.attributes.push_back({"maxnreg", {RegisterBudget(used->second)}});
    }
    if (plan.role == Role::kKernel) {
      module_.kernels.push_back({original.name, original.parameters.size(), entry.pointers()});
    } else {
      if (function.is_kernel) function.name += kChildSuffix;
      Declare(function);
    }
    ptx::AppendSignature(definitions_, function);
    definitions_ += "\n{\n";
    for (const ptx::Statement& statement : builder.Finish(std::move(code))) {
      ptx::Append(definitions_, statement);
    }
    definitions_ += "}\n";
  }

  std::string Header() const {
    std::vector<const ptx::Module*> modules;
    for (const SourceFunction& function : module_.functions) modules.push_back(function.module);
    std::pair<int, std::string> target;  // sm_90 sorts before sm_90a, and that before sm_100
    for (const ptx::Module* module : modules) {
      for (const std::string& name : module->targets) {
        if (name.starts_with("sm_")) target = std::max(target, {std::atoi(name.c_str() + 3), name});
      }
    }
    return absl::Substitute(
        ".version $0\n.target $1\n.address_size 64\n"
        ".visible .const .align 8 .u64 $2[$3];\n.global .align 8 .u64 $4;\n",
        std::ranges::max(modules, {}, VersionOf)->version, target.second, kLinksName,
        kFirstVariableLink + module_.excerpt.linked.size(), kLastLaunchName);
  }

  std::string Variables() const {
    std::string text;
    const auto copy = [&](ptx::Variable variable, std::string name, ptx::Linkage linkage) {
      variable.name = std::move(name);
      variable.linkage = linkage;
      variable.managed = false;
      if (variable.space == ptx::StateSpace::kConst) variable.space = ptx::StateSpace::kGlobal;
      for (ptx::Operand& value : variable.initializer) {
        ptx::ForEachNamed(value, [&](ptx::Operand& operand) { RenameFunction(operand); });
      }
      ptx::Append(text, ptx::Statement(std::move(variable)));
    };
    for (const Symbol* symbol : module_.excerpt.shared) {
      const ptx::Variable& variable = *symbol->variable;
      copy(variable, variable.name,
           variable.Size() == 0 ? variable.linkage : ptx::Linkage::kInternal);
    }
    for (const Symbol* symbol : module_.excerpt.copied) {
      copy(*symbol->variable, symbol->variable->name, ptx::Linkage::kInternal);
    }
    for (const Symbol* symbol : module_.excerpt.reseeded) {
      copy(*symbol->variable, SeedName(symbol->variable->name), ptx::Linkage::kVisible);
    }
    return text;
  }

  const Program& program_;
  const InstrumentOptions& options_;
  InstrumentedModule module_;
  std::deque<FunctionPlan> plans_;
  std::string declarations_, definitions_;
};

}  // namespace

std::string SeedName(const std::string& variable) { return variable + "$seed"; }

bool CanDefer(const ObjectBounds& argument) {
  if ((argument.size & ObjectBounds::kUnknown) == 0)
    return (argument.size & ObjectBounds::kMisaligned) == 0;
  return static_cast<int64_t>(argument.low) < static_cast<int64_t>(kLowestPointer);
}

uint32_t RegisterBudget(uint32_t registers) {
  // Each quarter of a multiprocessor has 512 registers a lane, for at most 16 warps, in eights.
  const uint32_t warps = 512 / std::clamp((registers + 7) / 8 * 8, 32U, 256U);
  return std::min(512 / warps / 8 * 8, 255U);
}

absl::StatusOr<InstrumentedModule> Instrument(const Program& program, Excerpt excerpt,
                                              const InstrumentOptions& options) {
  return Instrumenter(program, std::move(excerpt), options).Run();
}

}  // namespace cudacheck::gpu
