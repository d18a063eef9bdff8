#include "device/gpu/instrument/lookahead.h"

#include <algorithm>

#include "base/assertion.h"
#include "ptx/instructions.h"

namespace cudacheck::gpu {
namespace {

using ptx::Instruction;
using ptx::Operand;

// Other special registers, such as %clock, change from one reading to the next.
bool IsSteady(const std::string& name) {
  for (const char* prefix :
       {"%tid.", "%ntid.", "%ctaid.", "%nctaid.", "%laneid", "%dynamic_smem"}) {
    if (name.starts_with(prefix)) return true;
  }
  return !name.starts_with('%') && name.find('.') == std::string::npos;
}

bool ReadsUnchangingMemory(const Instruction& instruction) {
  const std::optional<ptx::StateSpace> space = ptx::SpaceOf(instruction);
  return instruction.opcode == "ld" &&
         (space == ptx::StateSpace::kParam || space == ptx::StateSpace::kConst);
}

}  // namespace

Lookahead::Lookahead(const Segment& segment, size_t start, const std::vector<bool>* checked,
                     Emitter& emitter)
    : segment_(segment), start_(start), checked_(checked), emitter_(emitter) {}

void Lookahead::Substitute(const std::string& name, std::string value) {
  substitutes_[name] = std::move(value);
}

bool Lookahead::CanLoadEarly(size_t index) const {
  const Instruction& load = *segment_.steps()[index].instruction();
  if (load.opcode != "ld" || checked_ == nullptr || !(*checked_)[index] ||
      ptx::IsSynchronizingLoad(load) || segment_.CanSkip(start_, index, index)) {
    return false;
  }
  const std::optional<ptx::StateSpace> space = ptx::SpaceOf(load);
  return std::ranges::all_of(
      segment_.steps().subspan(start_, index - start_), [&](const Step& step) {
        const Instruction* other = step.instruction();
        if (other == nullptr || ptx::IsPure(*other) || TargetOf(step) != nullptr) return true;
        if (other->opcode == "ld") return !ptx::IsSynchronizingLoad(*other);
        return other->opcode == "st" &&
               (load.Has("nc") || (space && ptx::SpaceOf(*other) && ptx::SpaceOf(*other) != space));
      });
}

bool Lookahead::CanCopy(size_t index) {
  if (const auto known = can_copy_.find(index); known != can_copy_.end()) return known->second;
  const Instruction& step = *segment_.steps()[index].instruction();
  bool can = step.guard.empty() &&
             (ptx::IsPure(step) || ReadsUnchangingMemory(step) || CanLoadEarly(index));
  ptx::ForEachDestination(step, [&](const Operand& destination) {
    can = can && emitter_.locals().TypeOf(destination.name);
  });
  ptx::ForEachSource(step, [&](const Operand& source) {
    can = can && (emitter_.locals().TypeOf(source.name) || IsSteady(source.name)) &&
          CanCompute(source.name, index);
  });
  return can_copy_[index] = can;
}

bool Lookahead::CanMerge(const Version& version) {
  const size_t definition = version.definition.value_or(0);
  const uint32_t bits = emitter_.BitsOf(version.name);
  const auto is_known = [&](const Segment::Skip& skip) {
    const ptx::Guard& guard = segment_.GuardOf(skip.branch);
    return skip.branch < start_ || (!guard.empty() && segment_.Dominates(skip.branch, definition) &&
                                    CanCompute(guard.name, skip.branch));
  };
  return (bits == 32 || bits == 64) &&
         segment_.steps()[definition].instruction()->operands[0].parts.empty() &&
         std::ranges::all_of(segment_.SkipsOver(definition), is_known) &&
         CanCompute(version.name, definition);
}

// Chooses between what the definition assigns and what was there before, as the branches would.
std::string Lookahead::Merge(const Version& version, const std::string& assigned) {
  const size_t definition = version.definition.value_or(0);
  if (const auto known = merges_.find(definition); known != merges_.end()) return known->second;
  const std::string earlier = Compute(version.name, definition);
  std::string value = assigned;
  for (const Segment::Skip& skip : segment_.SkipsOver(definition)) {
    if (skip.branch < start_) continue;
    const ptx::Guard& guard = segment_.GuardOf(skip.branch);
    const std::string skips = emitter_.Holds({Compute(guard.name, skip.branch), guard.negated});
    value = emitter_.Compute(Sized("selp.b", emitter_.BitsOf(version.name)), earlier, value, skips);
  }
  return merges_[definition] = value;
}

bool Lookahead::CanCompute(const std::string& name, size_t index) {
  const Version version = segment_.VersionAt(name, index);
  if (!version.definition || *version.definition < start_) return true;
  if (!CanCopy(*version.definition)) return false;
  if (!version.is_merged) return true;
  if (!can_merge_.contains(*version.definition)) {
    const bool can = CanMerge(version);
    can_merge_[*version.definition] = can;
  }
  return can_merge_[*version.definition];
}

Operand Lookahead::Compute(Operand operand, size_t index) {
  operand.name = Compute(operand.name, index);
  return operand;
}

Operand Lookahead::ComputeSize(const Operand& size, size_t index) {
  const auto [origin, added] = segment_.Origin(size.name, index);
  if (added != 0 || origin.is_merged || !origin.definition) return Compute(size, index);
  const Step& step = segment_.steps()[*origin.definition];
  return Compute(step.refines_flags ? step.instruction()->operands[1] : size, index);
}

std::string Lookahead::Compute(const std::string& name, size_t index) {
  const Version version = segment_.VersionAt(name, index);
  const std::optional<size_t> definition = version.definition;
  if (!definition || *definition < start_) {
    const auto substitute = substitutes_.find(name);
    return substitute != substitutes_.end() ? substitute->second : name;
  }
  const Instruction& original = *segment_.steps()[*definition].instruction();
  if (!copies_.contains(*definition)) {
    CHECK(CanCopy(*definition));
    Instruction copy = original;
    ptx::ForEachSource(copy,
                       [&](Operand& source) { source.name = Compute(source.name, *definition); });
    ptx::ForEachDestination(copy, [&](Operand& destination) {
      destination.name = emitter_.NewRegister(
          emitter_.locals().TypeOf(destination.name).value_or(ptx::Type::kB64));
    });
    copies_[*definition] = copy.operands[0];
    emitter_.Add({std::move(copy)});
  }
  const Operand copy = copies_[*definition];
  const std::vector<Operand>& parts = original.operands[0].parts;
  if (parts.empty()) return version.is_merged ? Merge(version, copy.name) : copy.name;
  return copy.parts[std::ranges::find(parts, name, &Operand::name) - parts.begin()].name;
}

}  // namespace cudacheck::gpu
