#include "ptx/linker.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "ptx/instructions.h"

namespace cudacheck::ptx {
namespace {

constexpr char kClashSuffix[] = "$file";

// Of the items with one name, the first of the greatest strength wins.
enum class Strength : uint8_t { kDeclaration, kWeak, kStrong };

Strength StrengthOf(const Symbol& symbol) {
  const Function* function = symbol.function;
  const Linkage linkage = function != nullptr ? function->linkage : symbol.variable->linkage;
  if (function != nullptr ? !function->defined : linkage == Linkage::kExtern) {
    return Strength::kDeclaration;
  }
  return linkage == Linkage::kWeak ? Strength::kWeak : Strength::kStrong;
}

}  // namespace

const Symbol* Symbol::Global(const std::string& name) const {
  return name.starts_with('%') || locals.Find(name) != nullptr ? nullptr : program->Find(name);
}

LinkedProgram::LinkedProgram(std::vector<Module> modules) : modules_(std::move(modules)) {
  DefineSymbols();
  for (Module& module : modules_) {
    for (auto& item : module.items) {
      auto* alias = std::get_if<Alias>(&item);
      if (alias == nullptr) continue;
      Resolve(module, alias->name);
      if (const Symbol* target = Resolve(module, alias->target)) by_name_[alias->name] = target;
    }
  }
  // The casts are safe: the symbols point into modules_, and are constant only to their users.
  for (Symbol& symbol : symbols_) {
    if (symbol.function != nullptr) {
      ResolveIn(symbol, const_cast<Function&>(*symbol.function));
      continue;
    }
    for (Operand& value : const_cast<Variable*>(symbol.variable)->initializer) {
      ForEachNamed(value, [&](Operand& named) {
        if (const Symbol* to = Resolve(*symbol.module, named.name)) symbol.addressed.push_back(to);
      });
    }
  }
}

void LinkedProgram::DefineSymbols() {
  absl::flat_hash_map<std::string, absl::flat_hash_set<const Module*>> users;
  std::vector<std::pair<const Module*, std::string*>> statics;
  for (Module& module : modules_) {
    const auto add = [&](auto* item) {
      if (item == nullptr) return;
      users[item->name].insert(&module);
      if (item->linkage == Linkage::kInternal) statics.emplace_back(&module, &item->name);
    };
    for (auto& item : module.items) {
      auto* function = std::get_if<Function>(&item);
      auto* variable = std::get_if<Variable>(&item);
      add(function);
      add(variable);
      if (function == nullptr && variable == nullptr) continue;
      symbols_.push_back({this, &module, function, variable, symbols_.size()});
    }
  }
  for (const auto& [module, name] : statics) {
    if (users[*name].size() > 1) *name += SuffixOf(*module);
  }
  absl::flat_hash_map<std::string, size_t> winners;
  for (const Symbol& symbol : symbols_) {
    size_t& winner = winners.try_emplace(symbol.name(), symbol.position).first->second;
    if (StrengthOf(symbol) > StrengthOf(symbols_[winner])) winner = symbol.position;
  }
  std::erase_if(symbols_,
                [&](const Symbol& each) { return winners[each.name()] != each.position; });
  for (const Symbol& symbol : symbols_) by_name_[symbol.name()] = &symbol;
}

std::string LinkedProgram::SuffixOf(const Module& module) const {
  return absl::StrCat(kClashSuffix, &module - modules_.data());
}

// Looks a name up as `module` wrote it, and replaces it by the symbol's own.
const Symbol* LinkedProgram::Resolve(const Module& module, std::string& name) const {
  const Symbol* symbol = modules_.size() > 1 ? Find(name + SuffixOf(module)) : nullptr;
  if (symbol == nullptr) symbol = Find(name);
  if (symbol != nullptr) name = symbol->name();
  return symbol;
}

void LinkedProgram::ResolveIn(Symbol& symbol, Function& function) const {
  ResolveScopes(function);
  symbol.locals = Declarations(function);
  const auto refer = [&](std::string& name, std::vector<const Symbol*>& references) {
    if (name.starts_with('%') || symbol.locals.Find(name) != nullptr) return false;
    const Symbol* global = Resolve(*symbol.module, name);
    if (global != nullptr) references.push_back(global);
    return global != nullptr;
  };
  for (Statement& statement : function.body) {
    if (auto* list = std::get_if<TargetList>(&statement); list != nullptr && list->calls) {
      for (std::string& target : list->targets) refer(target, symbol.addressed);
    }
    auto* instruction = std::get_if<Instruction>(&statement);
    if (instruction == nullptr || instruction->opcode == "bra") continue;
    const std::optional<CallParts> call = PartsOfCall(*instruction);
    for (Operand& operand : instruction->operands) {
      if (call && &operand == call->callee) {
        symbol.calls_indirectly |= !refer(operand.name, symbol.callees);
      } else {
        ForEachNamed(operand, [&](Operand& named) { refer(named.name, symbol.addressed); });
      }
    }
  }
}

const Symbol* LinkedProgram::Find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

std::vector<const Symbol*> LinkedProgram::IndirectCallees() const {
  std::vector<const Symbol*> callees;
  for (const Symbol& holder : symbols_) {
    for (const Symbol* symbol : holder.addressed) {
      const Function* function = symbol->function;
      if (function != nullptr && function->defined && !function->is_kernel)
        callees.push_back(symbol);
    }
  }
  return callees;
}

std::string SourceName(const std::string& name) { return name.substr(0, name.rfind(kClashSuffix)); }

std::vector<const Symbol*> WithCallees(const std::vector<const Symbol*>& functions) {
  std::vector<const Symbol*> reached, pending = functions;
  absl::flat_hash_set<const Symbol*> seen;
  while (!pending.empty()) {
    const Symbol* next = pending.back();
    pending.pop_back();
    if (next->function == nullptr || !seen.insert(next).second) continue;
    reached.push_back(next);
    pending.insert(pending.end(), next->callees.begin(), next->callees.end());
  }
  return reached;
}

}  // namespace cudacheck::ptx
