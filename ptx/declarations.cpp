#include "ptx/declarations.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/assertion.h"
#include "ptx/instructions.h"

namespace cudacheck::ptx {
namespace {

struct Scope {
  std::string prefix;
  absl::flat_hash_set<std::string> labels;
  Declarations variables;
};

// A label is visible in its whole scope, a variable only from its declaration on.
absl::flat_hash_set<std::string> LabelsOfScope(std::span<const Statement> from_its_start) {
  absl::flat_hash_set<std::string> labels;
  int depth = 0;
  for (const Statement& statement : from_its_start) {
    depth += std::holds_alternative<ScopeBegin>(statement);
    depth -= std::holds_alternative<ScopeEnd>(statement);
    if (depth == 0) break;
    if (depth > 1) continue;
    if (const auto* label = std::get_if<Label>(&statement)) labels.insert(label->name);
    if (const auto* list = std::get_if<TargetList>(&statement)) labels.insert(list->label);
  }
  return labels;
}

// Prefixes the name as the innermost scope that declares it says.
void Rename(const std::vector<Scope>& scopes, std::string& name) {
  const std::string whole = name.substr(0, name.find('.'));  // the vector, for v.x
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    if (!scope->labels.contains(whole) && scope->variables.Find(whole) == nullptr) continue;
    if (name.starts_with('%')) name[0] = '$';
    name.insert(0, scope->prefix);
    return;
  }
}

void RenameIn(std::vector<Scope>& scopes, Statement& statement) {
  if (auto* instruction = std::get_if<Instruction>(&statement)) {
    Rename(scopes, instruction->guard.name);
    for (Operand& operand : instruction->operands) {
      ForEachNamed(operand, [&](Operand& named) { Rename(scopes, named.name); });
    }
  } else if (auto* variable = std::get_if<Variable>(&statement)) {
    scopes.back().variables.Declare(*variable);
    std::ranges::replace(variable->name, '%', '$');
    variable->name.insert(0, scopes.back().prefix);
  } else if (auto* label = std::get_if<Label>(&statement)) {
    Rename(scopes, label->name);
  } else if (auto* list = std::get_if<TargetList>(&statement)) {
    Rename(scopes, list->label);
    for (std::string& target : list->targets) Rename(scopes, target);
  }
}

// nvcc takes the address of each local variable with `add.u64 r, %SP, start`, and does all other
// pointer arithmetic with add.s64. That is the only trace of the variables' limits in PTX.
std::optional<uint64_t> StartOfLocal(const Instruction& add) {
  if (add.operands.size() != 3 || !IsFramePointer(add.operands[1].name) || add.opcode != "add" ||
      !add.Has("u64") || add.operands[2].kind != Operand::Kind::kInteger) {
    return std::nullopt;
  }
  return add.operands[2].value;
}

}  // namespace

void ResolveScopes(Function& function) {
  std::vector<Scope> scopes;
  for (size_t i = 0; i < function.body.size(); ++i) {
    if (std::holds_alternative<ScopeBegin>(function.body[i])) {
      scopes.push_back(
          {absl::StrCat("__s", i, "_"), LabelsOfScope(std::span(function.body).subspan(i))});
    } else if (std::holds_alternative<ScopeEnd>(function.body[i])) {
      CHECK(!scopes.empty());  // the parser matches braces
      scopes.pop_back();
    } else if (!scopes.empty()) {
      RenameIn(scopes, function.body[i]);
    }
  }
}

Declarations::Declarations(const Function& function) {
  for (const Variable& result : function.results) Declare(result);
  for (const Variable& parameter : function.parameters) Declare(parameter);
  for (const Statement& statement : function.body) {
    if (const auto* variable = std::get_if<Variable>(&statement)) {
      Declare(*variable);
    } else if (const auto* instruction = std::get_if<Instruction>(&statement)) {
      if (const auto start = StartOfLocal(*instruction)) local_starts_.insert(*start);
    }
  }
}

void Declarations::Declare(const Variable& variable) {
  (variable.register_count != 0 ? runs_ : singles_)[variable.name] = &variable;
  if (variable.space == StateSpace::kLocal && variable.name.starts_with("__local_depot")) {
    depot_ = &variable;
  }
}

const Variable* Declarations::Find(const std::string& name) const {
  if (const auto single = singles_.find(name); single != singles_.end()) return single->second;
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const auto run = digits < name.size() ? runs_.find(name.substr(0, digits)) : runs_.end();
  if (run == runs_.end()) return nullptr;
  return std::strtoull(&name[digits], nullptr, 10) < run->second->register_count ? run->second
                                                                                 : nullptr;
}

std::optional<Type> Declarations::TypeOf(const std::string& name) const {
  const Variable* variable = Find(name);
  if (variable == nullptr || variable->space != StateSpace::kReg || variable->vector_width != 1) {
    return std::nullopt;
  }
  return variable->type;
}

uint32_t Declarations::WidthOf(const std::string& name) const {
  const std::optional<Type> type = TypeOf(name);
  return type ? SizeOf(*type) : 0;
}

std::optional<DepotRange> Declarations::LocalAddressedBy(const Instruction& instruction) const {
  const std::optional<uint64_t> start = StartOfLocal(instruction);
  if (!start || depot_ == nullptr || *start >= depot_->Size()) return std::nullopt;
  const auto next = local_starts_.upper_bound(*start);
  const uint64_t end = std::min(next != local_starts_.end() ? *next : UINT64_MAX, depot_->Size());
  return DepotRange{*start, end - *start};
}

}  // namespace cudacheck::ptx
