#include "device/gpu/instrument/function_plan.h"

#include <utility>

namespace cudacheck::gpu {
namespace {

bool IsWord(const ptx::Variable& parameter) {
  return parameter.space == ptx::StateSpace::kParam && parameter.dimensions.empty() &&
         parameter.Size() == 8 && parameter.vector_width == 1;
}

bool MovesParameterWord(const ptx::Instruction& instruction, std::string_view opcode) {
  return instruction.opcode == opcode && instruction.operands.size() == 2 &&
         ptx::SpaceOf(instruction) == ptx::StateSpace::kParam &&
         ptx::TransferSize(instruction) == 8 && instruction.operands[0].parts.empty() &&
         instruction.operands[1].parts.empty();
}

class Planner {
 public:
  Planner(const Program& program, std::deque<FunctionPlan>& plans) : program_(program) {
    for (FunctionPlan& plan : plans) {
      if (plan.role == FunctionPlan::Role::kCallee) callees_[plan.function().name] = &plan;
    }
    for (FunctionPlan& plan : plans) Survey(plan);
    for (FunctionPlan& plan : plans) {
      for (const CallSite& call : plan.calls) callers_[call.callee].emplace_back(&plan, &call);
    }
    while (!pending_.empty()) {
      const auto [plan, name] = std::move(pending_.back());
      pending_.pop_back();
      NeedRegister(*plan, name);
    }
  }

 private:
  using Key = std::pair<FunctionPlan*, std::string>;

  void Survey(FunctionPlan& plan) {
    const std::vector<ptx::Statement>& body = plan.function().body;
    absl::flat_hash_map<std::string, const ptx::Operand*> stored;
    for (size_t i = 0; i < body.size(); ++i) {
      if (std::holds_alternative<ptx::ScopeBegin>(body[i])) plan.calls.push_back({.begin = i});
      if (std::holds_alternative<ptx::ScopeEnd>(body[i])) plan.calls.back().end = i;
      const auto* instruction = std::get_if<ptx::Instruction>(&body[i]);
      if (instruction == nullptr) continue;
      ptx::ForEachDestination(*instruction, [&](const ptx::Operand& destination) {
        definitions_[{&plan, destination.name}].push_back(instruction);
      });
      for (const ptx::MemoryAccess& access : ptx::AccessesOf(*instruction)) {
        pending_.emplace_back(&plan, instruction->operands[access.operand].name);
      }
      if (plan.StoresResult(*instruction)) {
        results_[&plan].push_back(instruction->operands[1].name);
      } else if (MovesParameterWord(*instruction, "st")) {
        stored[instruction->operands[0].name] = &instruction->operands[1];
      } else if (const std::optional<ptx::CallParts> parts = ptx::PartsOfCall(*instruction)) {
        CallSite& call = plan.calls.back();
        call.call = i;
        Describe(call, *parts, stored);
        if (call.callee != nullptr) result_of_[{&plan, call.result}] = call.callee;
      }
    }
  }

  void Describe(CallSite& call, const ptx::CallParts& parts,
                absl::flat_hash_map<std::string, const ptx::Operand*>& stored) {
    const Symbol* symbol = program_.Find(parts.callee->name);
    if (symbol != nullptr && symbol->function != nullptr) {
      const auto found = callees_.find(symbol->function->name);
      if (found != callees_.end()) call.callee = found->second;
    }
    if (parts.results != nullptr && parts.results->parts.size() == 1) {
      call.result = parts.results->parts[0].name;
    }
    if (parts.arguments == nullptr) return;
    for (const ptx::Operand& argument : parts.arguments->parts) {
      call.arguments.push_back(stored[argument.name]);
    }
  }

  void NeedRoot(FunctionPlan& plan, size_t root) {
    if (!plan.needed_roots.insert(root).second || !plan.IsPassed(root)) return;
    const size_t parameter = plan.provenance.roots()[root].parameter;
    for (const auto& [caller, call] : callers_[&plan]) {
      if (parameter < call->arguments.size() && call->arguments[parameter] != nullptr) {
        pending_.emplace_back(caller, call->arguments[parameter]->name);
      }
    }
  }

  void NeedResult(FunctionPlan& plan) {
    const auto results = results_.find(&plan);
    if (results == results_.end() || std::exchange(plan.returns_bounds, true)) return;
    for (const std::string& name : results->second) pending_.emplace_back(&plan, name);
  }

  void NeedRegister(FunctionPlan& plan, const std::string& name) {
    if (!plan.provenance.IsTracked(name)) return;
    if (const std::optional<size_t> root = plan.provenance.RootOf(name))
      return NeedRoot(plan, *root);
    if (!plan.needed_registers.insert(name).second) return;
    for (const ptx::Instruction* definition : definitions_[{&plan, name}]) {
      const ptx::Flow flow = plan.provenance.FlowInto(*definition, name);
      if (flow.kind == ptx::Flow::Kind::kRoot) NeedRoot(plan, flow.root);
      for (const size_t operand : {flow.first, flow.second}) {
        if (operand != 0) pending_.emplace_back(&plan, definition->operands[operand].name);
      }
      if (!MovesParameterWord(*definition, "ld")) continue;
      const auto callee = result_of_.find({&plan, definition->operands[1].name});
      if (callee != result_of_.end()) NeedResult(*callee->second);
    }
  }

  const Program& program_;
  absl::flat_hash_map<std::string, FunctionPlan*> callees_;
  absl::flat_hash_map<FunctionPlan*, std::vector<std::pair<FunctionPlan*, const CallSite*>>>
      callers_;
  absl::flat_hash_map<FunctionPlan*, std::vector<std::string>> results_;
  absl::flat_hash_map<Key, FunctionPlan*> result_of_;
  absl::flat_hash_map<Key, std::vector<const ptx::Instruction*>> definitions_;
  std::vector<Key> pending_;
};

}  // namespace

FunctionPlan::FunctionPlan(const Program& program, const SourceFunction& source, Role role)
    : source(source), role(role), provenance(source.flat, [&program](const std::string& name) {
        const Symbol* symbol = program.Find(name);
        return symbol != nullptr ? symbol->variable : nullptr;
      }) {}

bool FunctionPlan::IsPassed(size_t root) const {
  const ptx::Root& origin = provenance.roots()[root];
  return role == Role::kCallee && origin.kind == ptx::Root::Kind::kParameter &&
         IsWord(function().parameters[origin.parameter]);
}

bool FunctionPlan::StoresResult(const ptx::Instruction& instruction) const {
  const std::vector<ptx::Variable>& results = function().results;
  return results.size() == 1 && IsWord(results[0]) && MovesParameterWord(instruction, "st") &&
         instruction.operands[0].name == results[0].name;
}

void PlanBounds(const Program& program, std::deque<FunctionPlan>& plans) {
  const Planner planner(program, plans);
}

}  // namespace cudacheck::gpu
