#include "device/gpu/instrument/segment.h"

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

Segment::Segment(std::span<const Step> steps) : steps_(steps) {
  for (size_t i = 0; i < steps.size(); ++i) {
    if (const Instruction* instruction = steps[i].instruction()) {
      ptx::ForEachDestination(*instruction, [&](const Operand& destination) {
        definitions_[destination.name].push_back(i);
      });
    }
  }
}

Version Segment::VersionAt(const std::string& name, size_t index) const {
  const auto found = definitions_.find(name);
  if (found == definitions_.end()) return {name};
  const auto next = std::ranges::lower_bound(found->second, index);
  if (next == found->second.begin()) return {name};
  return {name, *(next - 1)};
}

std::pair<Version, int64_t> Segment::Origin(const std::string& name, size_t index) const {
  Version version = VersionAt(name, index);
  uint64_t offset = 0;
  while (version.definition) {
    const Instruction& step = *steps_[*version.definition].instruction();
    const std::vector<Operand>& operands = step.operands;
    const bool moves = operands.size() == 2 &&
                       (step.opcode == "mov" || (step.opcode == "cvta" && step.Has("global")));
    const bool adds = operands.size() == 3 && step.opcode == "add" && step.modifiers.size() == 1 &&
                      operands[2].kind == Operand::Kind::kInteger;
    if (!step.guard.empty() || !(moves || adds) || !operands[0].parts.empty() ||
        operands[1].kind != Operand::Kind::kName) {
      break;
    }
    offset += operands[1].value;
    if (adds) offset += operands[2].value;
    version = VersionAt(operands[1].name, *version.definition);
  }
  return {version, offset};
}

Lookahead::Lookahead(const Segment& segment, size_t start, const std::vector<bool>* checked,
                     Emitter& emitter)
    : segment_(segment), start_(start), checked_(checked), emitter_(emitter) {}

void Lookahead::Substitute(const std::string& name, std::string value) {
  substitutes_[name] = std::move(value);
}

bool Lookahead::CanLoadEarly(size_t index) const {
  const Instruction& load = *segment_.steps()[index].instruction();
  if (load.opcode != "ld" || checked_ == nullptr || !(*checked_)[index] ||
      ptx::IsSynchronizingLoad(load)) {
    return false;
  }
  const std::optional<ptx::StateSpace> space = ptx::SpaceOf(load);
  return std::ranges::all_of(
      segment_.steps().subspan(start_, index - start_), [&](const Step& step) {
        const Instruction* other = step.instruction();
        if (other == nullptr || ptx::IsPure(*other)) return true;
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

bool Lookahead::CanCompute(const std::string& name, size_t index) {
  const std::optional<size_t> definition = segment_.VersionAt(name, index).definition;
  return !definition || *definition < start_ || CanCopy(*definition);
}

Operand Lookahead::Compute(Operand operand, size_t index) {
  operand.name = Compute(operand.name, index);
  return operand;
}

std::string Lookahead::Compute(const std::string& name, size_t index) {
  const std::optional<size_t> definition = segment_.VersionAt(name, index).definition;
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
  const Operand& copy = copies_[*definition];
  const std::vector<Operand>& parts = original.operands[0].parts;
  if (parts.empty()) return copy.name;
  return copy.parts[std::ranges::find(parts, name, &Operand::name) - parts.begin()].name;
}

}  // namespace cudacheck::gpu
