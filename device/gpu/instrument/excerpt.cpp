#include "device/gpu/instrument/excerpt.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "ptx/instructions.h"

namespace cudacheck::gpu {
namespace {

using ptx::Symbol;

bool IsProvidedByDriver(const std::string& function) {
  return function == "vprintf" || function == "malloc" || function == "free" ||
         function == "__assertfail" || function.starts_with("__cuda_syscall") ||
         function == "__nv_aligned_device_malloc_impl";
}

bool HoldsFunctionPointer(const Symbol& symbol) {
  return symbol.variable != nullptr && std::ranges::any_of(symbol.addressed, [](const Symbol* to) {
           return to->function != nullptr || to->name().starts_with("_ZTV");
         });
}

// The original's constant memory is global memory to an excerpt, so the answer would be wrong.
bool TestsForConstantMemory(const ptx::Instruction* instruction) {
  return instruction->opcode == "isspacep" && instruction->Has("const");
}

bool IsRecursive(const Symbol* function) {
  return std::ranges::count(ptx::WithCallees(function->callees), function) != 0;
}

}  // namespace

bool IsCompilersConstant(const std::string& name) {
  return absl::StrContains(name, "$str") || absl::StrContains(name, "__unnamed") ||
         absl::StrContains(name, "__const_$") || absl::StrContains(name, "__cudart_") ||
         name.starts_with("_ZTV");
}

bool Excerpter::CanCopy(const Symbol& symbol) const {
  const ptx::Variable& variable = *symbol.variable;
  if (registered_.contains(variable.name) || variable.linkage == ptx::Linkage::kExtern)
    return false;
  return IsCompilersConstant(variable.name) || HoldsFunctionPointer(symbol) ||
         (variable.space == ptx::StateSpace::kConst && symbol.addressed.empty());
}

absl::Status Excerpter::AddVariable(Excerpt& excerpt, const Symbol& symbol) const {
  const std::string& name = symbol.name();
  if (symbol.variable->type >= ptx::Type::kTexRef)
    return absl::UnimplementedError("it uses a texture reference");
  if (symbol.variable->space == ptx::StateSpace::kShared) {
    excerpt.shared.push_back(&symbol);
  } else if (CanCopy(symbol)) {
    excerpt.copied.push_back(&symbol);
  } else if (name != ptx::SourceName(name)) {
    return absl::UnimplementedError("several files have a static variable " +
                                    ptx::SourceName(name));
  } else {
    excerpt.linked.push_back(&symbol);
    if (!HoldsFunctionPointer(symbol)) return absl::OkStatus();
    excerpt.reseeded.push_back(&symbol);
  }
  for (const Symbol* to : symbol.addressed) {
    if (to->function != nullptr ? to->function->is_kernel : !CanCopy(*to)) {
      return absl::UnimplementedError(name + " starts out pointing to " + to->name());
    }
  }
  return absl::OkStatus();
}

// Adds `pending`, and all that they and the excerpt's kernels can reach. It goes on after a
// refusal, so that uses_function_pointers is right in any case.
absl::Status Excerpter::Complete(Excerpt& excerpt, std::vector<const Symbol*> pending) const {
  absl::Status status;
  const auto follow = [&](const Symbol& from) {
    pending.insert(pending.end(), from.callees.begin(), from.callees.end());
    excerpt.uses_function_pointers |= from.calls_indirectly;
    for (const Symbol* to : from.addressed) {
      pending.push_back(to);
      if (to->function == nullptr) continue;
      excerpt.address_taken.insert(to);
      excerpt.uses_function_pointers |= !to->function->is_kernel;
    }
    if (from.function != nullptr &&
        std::ranges::any_of(ptx::InstructionsOf(*from.function), TestsForConstantMemory)) {
      status.Update(absl::UnimplementedError("it asks whether a pointer is to constant memory"));
    }
  };
  for (const Symbol* kernel : excerpt.kernels) follow(*kernel);
  for (absl::flat_hash_set<const Symbol*> seen; !pending.empty();) {
    const Symbol& symbol = *pending.back();
    pending.pop_back();
    if (!seen.insert(&symbol).second) continue;
    if (symbol.function != nullptr) {
      excerpt.functions.push_back(&symbol);
      excerpt.needs_device_runtime |=
          !symbol.function->defined && !IsProvidedByDriver(symbol.name());
    } else {
      status.Update(AddVariable(excerpt, symbol));
      // Its initial value stays in the original module.
      if (!CanCopy(symbol) && !HoldsFunctionPointer(symbol)) continue;
    }
    follow(symbol);
  }
  for (auto* symbols :
       {&excerpt.functions, &excerpt.shared, &excerpt.linked, &excerpt.copied, &excerpt.reseeded}) {
    std::ranges::sort(*symbols, {}, &Symbol::position);
  }
  return status;
}

std::vector<const Symbol*> Excerpter::KernelsWithFunctionPointers() const {
  std::vector<const Symbol*> kernels;
  for (const Symbol& symbol : program_.symbols()) {
    if (!symbol.IsDefinedKernel()) continue;
    Excerpt alone{.kernels = {&symbol}};
    Complete(alone, {}).IgnoreError();  // the excerpt that holds them all will be refused too
    if (alone.uses_function_pointers) kernels.push_back(&symbol);
  }
  return kernels;
}

const Symbol* Excerpter::FindKernel(const std::string& name) const {
  const Symbol* symbol = program_.Find(name);
  return symbol != nullptr && symbol->IsDefinedKernel() ? symbol : nullptr;
}

const ptx::Variable* Excerpter::FindVariable(const std::string& name) const {
  const Symbol* symbol = program_.Find(name);
  return symbol != nullptr ? symbol->variable : nullptr;
}

const Symbol* Excerpter::KernelToReseed(const std::string& variable) const {
  const Symbol* symbol = program_.Find(variable);
  if (symbol == nullptr || !HoldsFunctionPointer(*symbol)) return nullptr;
  const std::vector<const Symbol*> kernels = KernelsWithFunctionPointers();
  return kernels.empty() ? nullptr : kernels.front();
}

absl::StatusOr<Excerpt> Excerpter::ExcerptFor(const std::string& kernel) const {
  Excerpt excerpt{.kernels = {FindKernel(kernel)}};
  if (excerpt.kernels[0] == nullptr) return absl::NotFoundError("it was built without PTX");
  absl::Status status = Complete(excerpt, {});
  if (excerpt.uses_function_pointers) {
    // The host may read a function pointer from a variable that no kernel names.
    std::vector<const Symbol*> holders;
    for (const Symbol& symbol : program_.symbols()) {
      if (HoldsFunctionPointer(symbol) && registered_.contains(symbol.name()))
        holders.push_back(&symbol);
    }
    excerpt = {.kernels = KernelsWithFunctionPointers()};
    status = Complete(excerpt, std::move(holders));
  }
  if (!status.ok()) return status;
  excerpt.recursive =
      excerpt.uses_function_pointers || std::ranges::any_of(excerpt.functions, IsRecursive);
  return excerpt;
}

}  // namespace cudacheck::gpu
