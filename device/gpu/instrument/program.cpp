#include "device/gpu/instrument/program.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ptx/instructions.h"

namespace cudacheck::gpu {
namespace {

constexpr char kClashSuffix[] = "$file";

// Visits every operand that names something, in a function or an initialiser.
template <typename Item, typename Visit>
void ForEachName(Item& item, Visit visit) {
  if (auto* variable = std::get_if<ptx::Variable>(&item)) {
    for (auto& value : variable->initializer) ptx::ForEachNamed(value, visit);
  } else if (auto* function = std::get_if<ptx::Function>(&item)) {
    for (auto& statement : function->body) {
      auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction == nullptr) continue;
      for (auto& operand : instruction->operands) ptx::ForEachNamed(operand, visit);
    }
  }
}

// Null for what is neither a function nor a variable.
template <typename Item>
std::pair<std::string*, ptx::Linkage> NameAndLinkage(Item& item) {
  if (auto* variable = std::get_if<ptx::Variable>(&item))
    return {&variable->name, variable->linkage};
  if (auto* function = std::get_if<ptx::Function>(&item))
    return {&function->name, function->linkage};
  return {nullptr, ptx::Linkage::kExtern};
}

// A strong definition wins over a weak one, and that over a declaration.
int Strength(const Symbol& symbol) {
  if (symbol.function == nullptr && symbol.variable == nullptr) return 0;
  if (symbol.function != nullptr && !symbol.function->defined) return 1;
  const ptx::Linkage linkage =
      symbol.function != nullptr ? symbol.function->linkage : symbol.variable->linkage;
  return linkage == ptx::Linkage::kExtern ? 1 : linkage == ptx::Linkage::kWeak ? 2 : 3;
}

// String literals, and the compiler's and the math library's tables.
bool IsCompilersConstant(const ptx::Variable& variable) {
  const std::string& name = variable.name;
  return absl::StrContains(name, "$str") || absl::StrContains(name, "__unnamed") ||
         absl::StrContains(name, "__const_$") || absl::StrContains(name, "__cudart_") ||
         name.starts_with("_ZTV");
}

bool IsProvidedByDriver(const std::string& function) {
  return function == "vprintf" || function == "malloc" || function == "free" ||
         function == "__assertfail" || function.starts_with("__cuda_syscall") ||
         function == "__nv_aligned_device_malloc_impl";
}

void SortBySource(std::vector<const Symbol*>& symbols) {
  std::ranges::sort(symbols, {}, &Symbol::order);
}

}  // namespace

// Collects all that some kernels can reach.
class Program::Walk {
 public:
  explicit Walk(const Program& program) : program_(program) {}

  void AddKernel(const Symbol& kernel) {
    excerpt_.kernels.push_back(&kernel);
    VisitBody(kernel);
  }

  void Add(const Symbol& symbol) {
    if (seen_.insert(&symbol).second) pending_.push_back(&symbol);
  }

  absl::StatusOr<Excerpt> Finish() {
    while (!pending_.empty()) {
      const Symbol& symbol = *pending_.back();
      pending_.pop_back();
      symbol.function != nullptr ? VisitFunction(symbol) : VisitVariable(symbol);
    }
    if (!status_.ok()) return status_;
    excerpt_.recursive = excerpt_.uses_function_pointers || HasCycle();
    for (auto* symbols : {&excerpt_.functions, &excerpt_.linked, &excerpt_.copied}) {
      SortBySource(*symbols);
    }
    return excerpt_;
  }

  bool uses_function_pointers() const { return excerpt_.uses_function_pointers; }

 private:
  void Refuse(const std::string& why) { status_.Update(absl::UnimplementedError(why)); }

  void TakeAddress(const Symbol& symbol) {
    Add(symbol);
    if (symbol.function == nullptr) return;
    excerpt_.address_taken.insert(&symbol);
    excerpt_.uses_function_pointers |= !symbol.function->is_kernel;
  }

  void VisitFunction(const Symbol& symbol) {
    excerpt_.functions.push_back(&symbol);
    excerpt_.needs_device_runtime |=
        !symbol.function->defined && !IsProvidedByDriver(symbol.function->name);
    VisitBody(symbol);
  }

  void VisitBody(const Symbol& symbol) {
    for (const ptx::Statement& statement : symbol.function->body) {
      if (const auto* list = std::get_if<ptx::TargetList>(&statement)) {
        for (const std::string& name : list->targets) {
          if (const Symbol* target = program_.Find(name)) TakeAddress(*target);
        }
      }
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction == nullptr) continue;
      // To a twin, the original's constant memory is global memory.
      if (instruction->opcode == "isspacep" && instruction->Has("const"))
        Refuse("it asks whether a pointer is to constant memory");
      if (const std::optional<ptx::CallParts> call = ptx::PartsOfCall(*instruction)) {
        const Symbol* callee = program_.Find(call->callee->name);
        excerpt_.uses_function_pointers |= callee == nullptr;
        if (callee == nullptr) continue;
        Add(*callee);
        callees_[&symbol].insert(callee);
        continue;
      }
      ptx::ForEachSource(*instruction, [&](const ptx::Operand& operand) {
        if (operand.name.starts_with('%')) return;
        if (const Symbol* named = program_.Find(operand.name)) TakeAddress(*named);
      });
    }
  }

  void VisitVariable(const Symbol& symbol) {
    const ptx::Variable& variable = *symbol.variable;
    if (variable.type >= ptx::Type::kTexRef) return Refuse("it uses a texture reference");
    if (variable.space == ptx::StateSpace::kShared) return excerpt_.shared.push_back(&symbol);
    const bool copied = program_.CanCopy(symbol);
    (copied ? excerpt_.copied : excerpt_.linked).push_back(&symbol);
    if (!copied) {
      if (variable.name != SourceName(variable.name)) {
        return Refuse("several files have a static variable " + SourceName(variable.name));
      }
      if (!program_.HoldsFunctionPointer(symbol)) return;
      excerpt_.reseeded.push_back(&symbol);
    }
    for (const ptx::Operand& value : variable.initializer) {
      ptx::ForEachNamed(value, [&](const ptx::Operand& operand) {
        const Symbol* named = program_.Find(operand.name);
        if (named == nullptr ||
            (named->function != nullptr ? named->function->is_kernel : !program_.CanCopy(*named))) {
          return Refuse(variable.name + " starts out pointing to " + operand.name);
        }
        TakeAddress(*named);
      });
    }
  }

  // Drops functions that call nothing more until none is left, or only cycles.
  bool HasCycle() {
    for (size_t before = 0; before != callees_.size();) {
      before = callees_.size();
      for (auto entry = callees_.begin(); entry != callees_.end();) {
        const auto current = entry++;
        if (std::ranges::none_of(current->second,
                                 [&](const Symbol* callee) { return callees_.contains(callee); })) {
          callees_.erase(current);
        }
      }
    }
    return !callees_.empty();
  }

  const Program& program_;
  Excerpt excerpt_;
  absl::Status status_;
  absl::flat_hash_set<const Symbol*> seen_;
  std::vector<const Symbol*> pending_;
  absl::flat_hash_map<const Symbol*, absl::flat_hash_set<const Symbol*>> callees_;
};

Program::Program(std::vector<ptx::Module> modules, absl::flat_hash_set<std::string> registered)
    : modules_(std::move(modules)), registered_(std::move(registered)) {
  if (modules_.size() > 1) RenameClashes();
  size_t order = 0;
  for (const ptx::Module& module : modules_) {
    for (const auto& item : module.items) {
      if (const auto* alias = std::get_if<ptx::Alias>(&item)) aliases_[alias->name] = alias->target;
      const Symbol symbol{&module, std::get_if<ptx::Function>(&item),
                          std::get_if<ptx::Variable>(&item), order++};
      if (Strength(symbol) == 0) continue;
      Symbol& known =
          symbols_[symbol.function != nullptr ? symbol.function->name : symbol.variable->name];
      if (Strength(symbol) > Strength(known)) known = symbol;
    }
  }
}

void Program::RenameClashes() {
  absl::flat_hash_map<std::string, absl::flat_hash_set<const ptx::Module*>> users;
  for (ptx::Module& module : modules_) {
    for (auto& item : module.items) {
      if (const std::string* name = NameAndLinkage(item).first) users[*name].insert(&module);
    }
  }
  for (ptx::Module& module : modules_) {
    const std::string suffix = absl::StrCat(kClashSuffix, &module - modules_.data());
    absl::flat_hash_set<std::string> clashing;
    for (auto& item : module.items) {
      const auto [name, linkage] = NameAndLinkage(item);
      if (linkage != ptx::Linkage::kInternal || users[*name].size() == 1) continue;
      clashing.insert(*name);
      *name += suffix;
    }
    for (auto& item : module.items) {
      ForEachName(item, [&](ptx::Operand& operand) {
        if (clashing.contains(operand.name)) operand.name += suffix;
      });
    }
  }
}

std::string Program::SourceName(const std::string& name) {
  return name.substr(0, name.rfind(kClashSuffix));
}

const Symbol* Program::Find(const std::string& name) const {
  const auto alias = aliases_.find(name);
  const auto found = symbols_.find(alias != aliases_.end() ? alias->second : name);
  return found != symbols_.end() ? &found->second : nullptr;
}

bool Program::HoldsFunctionPointer(const Symbol& variable) const {
  bool holds = false;
  for (const ptx::Operand& value : variable.variable->initializer) {
    ptx::ForEachNamed(value, [&](const ptx::Operand& operand) {
      const Symbol* named = Find(operand.name);
      holds |= operand.name.starts_with("_ZTV") || (named != nullptr && named->function != nullptr);
    });
  }
  return holds;
}

bool Program::CanCopy(const Symbol& symbol) const {
  const ptx::Variable& variable = *symbol.variable;
  if (registered_.contains(variable.name) || variable.linkage == ptx::Linkage::kExtern)
    return false;
  const bool points_nowhere = std::ranges::all_of(variable.initializer, [](const ptx::Operand& o) {
    return o.name.empty() && o.parts.empty();
  });
  return IsCompilersConstant(variable) || HoldsFunctionPointer(symbol) ||
         (variable.space == ptx::StateSpace::kConst && points_nowhere);
}

std::vector<const Symbol*> Program::KernelsWithFunctionPointers() const {
  std::vector<const Symbol*> kernels;
  for (const auto& [name, symbol] : symbols_) {
    if (symbol.function == nullptr || !symbol.function->is_kernel) continue;
    Walk walk(*this);
    walk.AddKernel(symbol);
    walk.Finish().IgnoreError();  // the whole excerpt will meet the same
    if (walk.uses_function_pointers()) kernels.push_back(&symbol);
  }
  SortBySource(kernels);
  return kernels;
}

const Symbol* Program::KernelToReseed(const std::string& variable) const {
  const Symbol* symbol = Find(variable);
  if (symbol == nullptr || symbol->variable == nullptr || !HoldsFunctionPointer(*symbol)) {
    return nullptr;
  }
  const std::vector<const Symbol*> kernels = KernelsWithFunctionPointers();
  return kernels.empty() ? nullptr : kernels.front();
}

absl::StatusOr<Excerpt> Program::ExcerptFor(const std::string& kernel) const {
  const Symbol* symbol = Find(kernel);
  if (symbol == nullptr || symbol->function == nullptr || !symbol->function->is_kernel ||
      !symbol->function->defined) {
    return absl::NotFoundError("it was built without PTX");
  }
  Walk alone(*this);
  alone.AddKernel(*symbol);
  absl::StatusOr<Excerpt> excerpt = alone.Finish();
  if (!alone.uses_function_pointers()) return excerpt;

  Walk together(*this);
  for (const Symbol* member : KernelsWithFunctionPointers()) together.AddKernel(*member);
  // The host may read a function pointer from a variable that no kernel names.
  for (const ptx::Module& module : modules_) {
    for (const auto& item : module.items) {
      const auto* variable = std::get_if<ptx::Variable>(&item);
      if (variable == nullptr || !registered_.contains(variable->name)) continue;
      const Symbol* known = Find(variable->name);
      if (known->variable != nullptr && HoldsFunctionPointer(*known)) together.Add(*known);
    }
  }
  return together.Finish();
}

}  // namespace cudacheck::gpu
