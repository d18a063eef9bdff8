#include "ptx/flat_function.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "ptx/instructions.h"

namespace cudacheck::ptx {
namespace {

// "%r" for "%r12".
std::string RunOf(const std::string& name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

// Gives the names that inner scopes declare a prefix of their own.
class Renamer {
 public:
  explicit Renamer(std::vector<Statement>& body) : body_(body) {}

  void Run() {
    for (size_t i = 0; i < body_.size(); ++i) {
      Statement& statement = body_[i];
      if (std::holds_alternative<ScopeBegin>(statement)) {
        Open(i);
      } else if (std::holds_alternative<ScopeEnd>(statement)) {
        if (!scopes_.empty()) scopes_.pop_back();
      } else if (!scopes_.empty()) {
        RenameIn(statement);
      }
    }
  }

 private:
  struct Scope {
    std::string prefix;
    absl::flat_hash_set<std::string> names;
    absl::flat_hash_map<std::string, uint32_t> runs;
  };

  // Labels are known before their place; variables only from their declaration on.
  void Open(size_t begin) {
    Scope& scope = scopes_.emplace_back(Scope{.prefix = absl::StrCat("__s", begin, "_")});
    int depth = 1;
    for (size_t i = begin + 1; i < body_.size() && depth > 0; ++i) {
      depth += std::holds_alternative<ScopeBegin>(body_[i]);
      depth -= std::holds_alternative<ScopeEnd>(body_[i]);
      if (depth != 1) continue;
      if (const auto* label = std::get_if<Label>(&body_[i])) scope.names.insert(label->name);
      if (const auto* list = std::get_if<TargetList>(&body_[i])) scope.names.insert(list->label);
    }
  }

  static void AddPrefix(const Scope& scope, std::string& name) {
    if (name.starts_with('%')) name[0] = '$';
    name.insert(0, scope.prefix);
  }

  void Rename(std::string& name) const {
    const std::string whole = name.substr(0, name.find('.'));
    const std::string run = RunOf(whole);
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      const auto found = scope->runs.find(run);
      if (scope->names.contains(whole) ||
          (found != scope->runs.end() && run != whole &&
           std::strtoull(whole.c_str() + run.size(), nullptr, 10) < found->second)) {
        return AddPrefix(*scope, name);
      }
    }
  }

  void RenameIn(Statement& statement) {
    if (auto* instruction = std::get_if<Instruction>(&statement)) {
      if (!instruction->guard.empty()) Rename(instruction->guard);
      for (Operand& operand : instruction->operands) {
        ForEachNamed(operand, [&](Operand& named) { Rename(named.name); });
      }
    } else if (auto* variable = std::get_if<Variable>(&statement)) {
      if (variable->register_count != 0) {
        scopes_.back().runs[variable->name] = variable->register_count;
      } else {
        scopes_.back().names.insert(variable->name);
      }
      AddPrefix(scopes_.back(), variable->name);
    } else if (auto* label = std::get_if<Label>(&statement)) {
      Rename(label->name);
    } else if (auto* list = std::get_if<TargetList>(&statement)) {
      Rename(list->label);
      for (std::string& target : list->targets) Rename(target);
    }
  }

  std::vector<Statement>& body_;
  std::vector<Scope> scopes_;
};

absl::flat_hash_set<std::string> BranchTargets(const std::vector<Statement>& body) {
  absl::flat_hash_set<std::string> targets;
  for (const Statement& statement : body) {
    const auto* instruction = std::get_if<Instruction>(&statement);
    if (instruction != nullptr && instruction->opcode == "bra" && !instruction->operands.empty()) {
      targets.insert(instruction->operands[0].name);
    } else if (const auto* list = std::get_if<TargetList>(&statement)) {
      targets.insert(list->targets.begin(), list->targets.end());
    }
  }
  return targets;
}

// Gathers each call's statements, which the compiler may have mixed with others.
class Sorter {
 public:
  absl::Status Add(Statement statement) {
    const auto* variable = std::get_if<Variable>(&statement);
    const auto* instruction = std::get_if<Instruction>(&statement);
    const auto* directive = std::get_if<Directive>(&statement);
    if (variable != nullptr && variable->space != StateSpace::kParam) {
      declarations_.push_back(std::move(statement));
    } else if (std::holds_alternative<ScopeEnd>(statement)) {
      if (called_) CloseCall();
    } else if (std::holds_alternative<ScopeBegin>(statement)) {
      return absl::OkStatus();
    } else if (variable != nullptr) {
      if (called_) CloseCall();
      parameters_.insert(variable->name);
      call_.push_back(std::move(statement));
    } else if (instruction != nullptr && instruction->opcode == "call") {
      if (called_) CloseCall();
      call_.push_back(std::move(statement));
      called_ = true;
    } else if (instruction != nullptr && NamesParameter(*instruction)) {
      if (instruction->opcode != (called_ ? "ld" : "st")) return Unusual();
      call_.push_back(std::move(statement));
    } else if (directive != nullptr && !directive->text.starts_with(".pragma")) {
      if (called_) CloseCall();
      call_.push_back(std::move(statement));  // a prototype
    } else if (!call_.empty() && !called_ && std::holds_alternative<Label>(statement)) {
      return Unusual();
    } else {
      (called_ ? after_call_ : code_).push_back(std::move(statement));
    }
    return absl::OkStatus();
  }

  std::vector<Statement> Finish() {
    if (!call_.empty()) CloseCall();
    MoveAll(code_, declarations_);
    return std::move(declarations_);
  }

 private:
  static absl::Status Unusual() {
    return absl::UnimplementedError("a call's parameters are used in an unusual way");
  }

  static void MoveAll(std::vector<Statement>& from, std::vector<Statement>& to) {
    std::ranges::move(from, std::back_inserter(to));
    from.clear();
  }

  bool NamesParameter(const Instruction& instruction) const {
    return !parameters_.empty() && std::ranges::any_of(instruction.operands, [&](const Operand& o) {
      return parameters_.contains(o.name);
    });
  }

  void CloseCall() {
    code_.emplace_back(ScopeBegin{});
    MoveAll(call_, code_);
    code_.emplace_back(ScopeEnd{});
    MoveAll(after_call_, code_);
    parameters_.clear();
    called_ = false;
  }

  std::vector<Statement> declarations_, code_, call_, after_call_;
  absl::flat_hash_set<std::string> parameters_;
  bool called_ = false;
};

}  // namespace

void Registers::Declare(const Variable& variable) {
  if (variable.space != StateSpace::kReg || variable.vector_width != 1) return;
  (variable.register_count != 0 ? runs_ : single_)[variable.name] = variable.type;
}

std::optional<Type> Registers::TypeOf(const std::string& name) const {
  if (const auto found = single_.find(name); found != single_.end()) return found->second;
  const auto found = runs_.find(RunOf(name));
  if (found == runs_.end() || found->first == name) return std::nullopt;
  return found->second;
}

uint32_t Registers::WidthOf(const std::string& name) const {
  const std::optional<Type> type = TypeOf(name);
  return type ? SizeOf(*type) : 0;
}

absl::StatusOr<FlatFunction> Flatten(const Function& function) {
  FlatFunction flat{.function = function};
  std::vector<Statement>& body = flat.function.body;
  Renamer(body).Run();
  const absl::flat_hash_set<std::string> targets = BranchTargets(body);
  Sorter sorter;
  for (Statement& statement : body) {
    const auto* label = std::get_if<Label>(&statement);
    if (label != nullptr && !targets.contains(label->name)) continue;
    if (const auto* variable = std::get_if<Variable>(&statement)) flat.registers.Declare(*variable);
    if (absl::Status status = sorter.Add(std::move(statement)); !status.ok()) return status;
  }
  body = sorter.Finish();
  for (const Variable& parameter : function.parameters) flat.registers.Declare(parameter);
  for (const Variable& result : function.results) flat.registers.Declare(result);
  return flat;
}

}  // namespace cudacheck::ptx
