#include "device/gpu/instrument/function_entry.h"

#include <algorithm>

#include "base/assertion.h"
#include "device/gpu/instrument/layout.h"
#include "device/gpu/instrument/table_lookup.h"

namespace cudacheck::gpu {
namespace {

using ptx::Type;
using Role = FunctionPlan::Role;

constexpr char kBoundsParameter[] = "__cudacheck_bounds";
constexpr uint64_t kMaxParameterBytes = 4096;

uint64_t ParameterBytes(const ptx::Function& kernel) {
  uint64_t bytes = 0;
  for (const ptx::Variable& parameter : kernel.parameters) {
    bytes = RoundUp(bytes, parameter.Alignment()) + parameter.Size();
  }
  return bytes;
}

bool IsInWindow(const ptx::Variable& variable) {
  return variable.space == ptx::StateSpace::kShared || variable.space == ptx::StateSpace::kLocal;
}

ptx::Operand Note(uint64_t kind, uint64_t value) {
  return ToOperand(kind << OriginNote::kKindShift | value);
}

}  // namespace

FunctionEntry::FunctionEntry(const FunctionPlan& plan, InstrumentedModule& module, Emitter& emitter)
    : plan_(plan), module_(module), emitter_(emitter) {
  if (plan.function().is_kernel) {
    module.calls.push_back({&plan.symbol});
    calls_ = ToOperand(module.calls.size());
  }
  if (plan.role == Role::kCallee) {
    launch_ = LoadAddedWord();
    calls_ = ToOperand(LoadAddedWord());
  } else if (plan.role == Role::kFixed) {
    launch_ = emitter.Compute("ld.volatile.global.u64", At(kLastLaunchName));
  } else if (!module.excerpt.address_taken.empty()) {
    emitter.Emit("st.volatile.global.u64", At(kLastLaunchName), Launch());
  }
  for (const size_t root : plan.needed_roots) StartRoot(root);
}

std::string FunctionEntry::LoadAddedWord() {
  return emitter_.Compute("ld.param.b64", At(added_words_.emplace_back(emitter_.NewName())));
}

void FunctionEntry::StartRoot(size_t index) {
  const ptx::Root& root = plan_.provenance.roots()[index];
  if (root.variable != nullptr) return;
  // Room for this pointer's bounds, and for the LaunchWord with its padding.
  const uint64_t added_bytes = sizeof(ObjectBounds) * (pointers_.size() + 2);
  if (plan_.IsPassed(index)) {
    for (const auto word : kBoundsWords) held_[index].*word = ToOperand(LoadAddedWord());
  } else if (plan_.role == Role::kKernel &&
             ParameterBytes(plan_.function()) + added_bytes <= kMaxParameterBytes) {
    pointer_of_[index] = pointers_.size();
    pointers_.push_back(
        {static_cast<uint32_t>(root.parameter), static_cast<uint32_t>(root.offset)});
  } else {
    const std::string& parameter = plan_.function().parameters[root.parameter].name;
    held_[index] = LookUp(emitter_.Compute("ld.param.b64", At(parameter, root.offset)),
                          plan_.function().is_kernel ? ArgumentNote(root) : ToOperand(0));
  }
}

std::string FunctionEntry::Launch() {
  if (!launch_.empty()) return launch_;
  return emitter_.Compute("ld.param.b64", At(kBoundsParameter));
}

ptx::Operand FunctionEntry::ArgumentNote(const ptx::Root& root) const {
  const bool in_struct = !plan_.function().parameters[root.parameter].dimensions.empty();
  return Note(OriginNote::kArgument, root.parameter * 2 + (in_struct ? 1 : 0));
}

ptx::Operand FunctionEntry::VariableSize(const ptx::Root& root, uint32_t bits) {
  if (root.size != 0) return ToOperand(root.size);
  if (!IsInWindow(*root.variable)) return ToOperand(ObjectBounds::kEverything / 2);
  const std::string size = emitter_.Compute("mov.u32", "%dynamic_smem_size");
  return ToOperand(bits == 32 ? size : emitter_.Compute("cvt.u64.u32", size));
}

std::optional<std::string> FunctionEntry::LinkedAddress(const ptx::Variable& variable) {
  const std::vector<const ptx::Symbol*>& linked = module_.excerpt.linked;
  const auto found = std::ranges::find(linked, &variable, &ptx::Symbol::variable);
  if (found == linked.end()) return std::nullopt;
  const size_t link = kFirstVariableLink + (found - linked.begin());
  return emitter_.Compute("ld.const.u64", At(kLinksName, kWordBytes * link));
}

Bounds FunctionEntry::BoundsOf(size_t index) {
  if (const auto held = held_.find(index); held != held_.end()) return held->second;
  const ptx::Root& root = plan_.provenance.roots()[index];
  if (root.variable == nullptr) {
    CHECK(pointer_of_.contains(index));  // the plan needs every root whose bounds are asked for
    const size_t at = sizeof(LaunchWord) + sizeof(ObjectBounds) * pointer_of_[index];
    return {ToOperand(emitter_.Compute("ld.param.b64", At(kBoundsParameter, at))),
            ToOperand(emitter_.Compute("ld.param.b64", At(kBoundsParameter, at + kWordBytes))),
            ArgumentNote(root)};
  }
  const ptx::Variable& variable = *root.variable;
  std::vector<NamedObject>& objects = module_.objects;
  auto object = std::ranges::find(objects, &variable, &NamedObject::variable);
  std::optional<std::string> low = LinkedAddress(variable);
  if (object == objects.end()) object = objects.insert(object, {&variable, low.has_value()});
  if (!low) {
    const std::string start = emitter_.Compute("mov.u64", variable.name);
    low = emitter_.ToGeneric(emitter_.Compute("add.s64", start, root.offset),
                             IsInWindow(variable) ? variable.space : ptx::StateSpace::kGlobal);
  }
  return {ToOperand(*low), VariableSize(root, 64),
          Note(OriginNote::kVariable, object - objects.begin())};
}

std::optional<Bounds> FunctionEntry::BoundsInWindow(size_t index, ptx::StateSpace window,
                                                    uint32_t bits) {
  const ptx::Root& root = plan_.provenance.roots()[index];
  if (root.variable == nullptr || root.variable->space != window) return std::nullopt;
  const std::string start = emitter_.Compute(Sized("mov.u", bits), root.variable->name);
  return Bounds{.low = ToOperand(emitter_.Compute(Sized("add.s", bits), start, root.offset)),
                .size = VariableSize(root, bits)};
}

Bounds FunctionEntry::LookUp(const std::string& pointer, ptx::Operand note) {
  module_.needs_table = true;
  const TableSearch search{pointer, emitter_.NewRegister(Type::kB64),
                           emitter_.NewRegister(Type::kB64)};
  // Code built with -G loads most of its pointers from the stack, and many of them lead there too.
  const bool is_inline = module_.tuning == Tuning::kFastToRun && !plan_.IsDebugBuild();
  if (is_inline) {
    LookUpInline(search, Launch(), module_.has_cache_hints, emitter_);
  } else {
    SearchTable(search, Launch(), emitter_);
  }
  return {ToOperand(search.low), ToOperand(search.size), std::move(note)};
}

bool FunctionEntry::AssumeAligned(size_t index, uint32_t alignment) {
  const ptx::Root& root = plan_.provenance.roots()[index];
  if (root.variable != nullptr) {
    return root.variable->Alignment() >= alignment && root.offset % alignment == 0;
  }
  const auto pointer = pointer_of_.find(index);
  if (pointer == pointer_of_.end()) return false;
  uint32_t& assumed = pointers_[pointer->second].alignment;
  assumed = std::max(assumed, alignment);
  return true;
}

std::vector<ptx::Variable> FunctionEntry::AddedParameters() const {
  std::vector<ptx::Variable> parameters;
  if (plan_.role == Role::kKernel) {
    parameters.push_back(
        {.space = ptx::StateSpace::kParam,
         .alignment = kWordBytes,
         .name = kBoundsParameter,
         .dimensions = {sizeof(LaunchWord) + sizeof(ObjectBounds) * pointers_.size()}});
  }
  for (const std::string& name : added_words_) {
    parameters.push_back({.space = ptx::StateSpace::kParam, .type = Type::kB64, .name = name});
  }
  return parameters;
}

}  // namespace cudacheck::gpu
