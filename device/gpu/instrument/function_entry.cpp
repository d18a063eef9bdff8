#include "device/gpu/instrument/function_entry.h"

#include <algorithm>

#include "device/gpu/instrument/device_routines.h"
#include "device/gpu/instrument/layout.h"

namespace cudacheck::gpu {
namespace {

using ptx::Type;
using Role = FunctionPlan::Role;

constexpr char kBoundsParameter[] = "__cudacheck_bounds";
constexpr uint64_t kMaxParameterBytes = 4096;

uint64_t ParameterBytes(const ptx::Function& kernel) {
  uint64_t bytes = 0;
  for (const ptx::Variable& parameter : kernel.parameters) {
    const uint64_t alignment = parameter.Alignment();
    bytes = (bytes + alignment - 1) / alignment * alignment + parameter.Size();
  }
  return bytes;
}

bool IsInWindow(const ptx::Variable& variable) {
  return variable.space == ptx::StateSpace::kShared || variable.space == ptx::StateSpace::kLocal;
}

std::string Note(uint64_t kind, uint64_t value) {
  return absl::StrCat(kind << OriginNote::kKindShift | value);
}

}  // namespace

FunctionEntry::FunctionEntry(const FunctionPlan& plan, InstrumentedModule& module, Builder& builder)
    : plan_(plan), module_(module), builder_(builder), calls_("0") {
  if (plan.function().is_kernel) {
    module.calls.push_back({&plan.source});
    calls_ = absl::StrCat(module.calls.size());
  }
  if (plan.role == Role::kCallee) {
    for (std::string* word : {&launch_, &calls_}) {
      *word = builder.Value(Type::kB64, "ld.param.b64 $0, [$1];",
                            added_words_.emplace_back(builder.NewName()));
    }
  } else if (plan.role == Role::kFixed) {
    launch_ = builder.Value(Type::kB64, "ld.volatile.global.u64 $0, [$1];", kLastLaunchName);
  } else if (!module.excerpt.address_taken.empty()) {
    builder.Emit("st.volatile.global.u64 [$0], $1;", kLastLaunchName, Launch());
  }
  for (const size_t root : plan.needed_roots) StartRoot(root);
}

void FunctionEntry::StartRoot(size_t index) {
  const ptx::Root& root = plan_.provenance.roots()[index];
  if (root.kind != ptx::Root::Kind::kParameter) return;
  if (plan_.IsPassed(index)) {
    Bounds& bounds = held_[index];
    for (std::string* word : {&bounds.low, &bounds.size, &bounds.note}) {
      *word = builder_.Value(Type::kB64, "ld.param.b64 $0, [$1];",
                             added_words_.emplace_back(builder_.NewName()));
    }
  } else if (plan_.role == Role::kKernel &&
             ParameterBytes(plan_.function()) + sizeof(ObjectBounds) * (pointers_.size() + 2) <=
                 kMaxParameterBytes) {
    pointer_of_[index] = pointers_.size();
    pointers_.push_back(
        {static_cast<uint32_t>(root.parameter), static_cast<uint32_t>(root.offset)});
  } else {
    held_[index] =
        LookUp(builder_.Value(Type::kB64, "ld.param.b64 $0, [$1+$2];",
                              plan_.function().parameters[root.parameter].name, root.offset),
               plan_.function().is_kernel ? ArgumentNote(root) : "0");
  }
}

std::string FunctionEntry::Launch() {
  if (!launch_.empty()) return launch_;
  return builder_.Value(Type::kB64, "ld.param.b64 $0, [$1];", kBoundsParameter);
}

std::string FunctionEntry::ArgumentNote(const ptx::Root& root) const {
  const bool in_struct = !plan_.function().parameters[root.parameter].dimensions.empty();
  return Note(OriginNote::kArgument, root.parameter * 2 + (in_struct ? 1 : 0));
}

std::string FunctionEntry::VariableSize(const ptx::Root& root, uint32_t bits) {
  if (root.size != 0) return absl::StrCat(root.size);
  if (!IsInWindow(*root.variable)) return absl::StrCat(ObjectBounds::kEverything / 2);
  std::string size = builder_.Value(Type::kB32, "mov.u32 $0, %dynamic_smem_size;");
  return bits == 32 ? size : builder_.Value(Type::kB64, "cvt.u64.u32 $0, $1;", size);
}

std::optional<size_t> FunctionEntry::LinkOf(const ptx::Variable& variable) const {
  const std::vector<const Symbol*>& linked = module_.excerpt.linked;
  const auto found = std::ranges::find(linked, &variable, &Symbol::variable);
  if (found == linked.end()) return std::nullopt;
  return kFirstVariableLink + (found - linked.begin());
}

std::optional<std::string> FunctionEntry::LinkedAddress(const ptx::Variable& variable) {
  const std::optional<size_t> link = LinkOf(variable);
  if (!link) return std::nullopt;
  return builder_.Value(Type::kB64, "ld.const.u64 $0, [$1+$2];", kLinksName, 8 * *link);
}

Bounds FunctionEntry::BoundsOf(size_t index) {
  if (const auto held = held_.find(index); held != held_.end()) return held->second;
  const ptx::Root& root = plan_.provenance.roots()[index];
  if (root.kind == ptx::Root::Kind::kParameter) {
    const size_t at = sizeof(LaunchWord) + sizeof(ObjectBounds) * pointer_of_[index];
    return {builder_.Value(Type::kB64, "ld.param.b64 $0, [$1+$2];", kBoundsParameter, at),
            builder_.Value(Type::kB64, "ld.param.b64 $0, [$1+$2];", kBoundsParameter, at + 8),
            ArgumentNote(root)};
  }
  const ptx::Variable& variable = *root.variable;
  std::vector<NamedObject>& objects = module_.objects;
  auto object = std::ranges::find(objects, &variable, &NamedObject::variable);
  if (object == objects.end()) {
    object = objects.insert(object, {&variable, LinkOf(variable).has_value()});
  }
  std::optional<std::string> low = LinkedAddress(variable);
  if (!low) {
    const std::string start = builder_.Value(Type::kB64, "mov.u64 $0, $1;", variable.name);
    low = builder_.ToGeneric(builder_.Value(Type::kB64, "add.s64 $0, $1, $2;", start, root.offset),
                             IsInWindow(variable) ? variable.space : ptx::StateSpace::kGlobal);
  }
  return {*low, VariableSize(root, 64), Note(OriginNote::kVariable, object - objects.begin())};
}

std::optional<Bounds> FunctionEntry::BoundsInWindow(size_t index, ptx::StateSpace window,
                                                    uint32_t bits) {
  const ptx::Root& root = plan_.provenance.roots()[index];
  if (root.variable == nullptr || root.variable->space != window) return std::nullopt;
  const Type type = bits == 32 ? Type::kB32 : Type::kB64;
  const std::string start = builder_.Value(type, "mov.u$1 $0, $2;", bits, root.variable->name);
  return Bounds{.low = builder_.Value(type, "add.s$1 $0, $2, $3;", bits, start, root.offset),
                .size = VariableSize(root, bits)};
}

Bounds FunctionEntry::LookUp(const std::string& pointer, const std::string& note) {
  module_.needs_table = true;
  Bounds bounds{builder_.NewRegister(Type::kB64), builder_.NewRegister(Type::kB64), note};
  builder_.Call(kFindRoutine, {{8, pointer}, {8, Launch()}, {8, "1"}},
                {{8, bounds.low}, {8, bounds.size}});
  return bounds;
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
         .alignment = 8,
         .name = kBoundsParameter,
         .dimensions = {sizeof(LaunchWord) + sizeof(ObjectBounds) * pointers_.size()}});
  }
  for (const std::string& name : added_words_) {
    parameters.push_back({.space = ptx::StateSpace::kParam, .type = Type::kB64, .name = name});
  }
  return parameters;
}

}  // namespace cudacheck::gpu
