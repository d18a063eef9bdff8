#include "ptx/host_contact.h"

#include <algorithm>
#include <vector>

#include "ptx/instructions.h"
#include "ptx/linker.h"

namespace cudacheck::ptx {
namespace {

HostContact ContactOf(const Instruction& instruction) {
  const OpcodeClass opcode = ClassOf(instruction.opcode);
  if ((!AccessesMemory(opcode) && opcode != OpcodeClass::kFence) ||
      instruction.HasAny({"shared", "local"})) {
    return HostContact::kNone;
  }
  if (instruction.HasAny({"sys", "volatile", "cv", "wt"})) return HostContact::kLikely;
  const bool can_poll =
      instruction.opcode == "atom" ||
      (opcode == OpcodeClass::kLoad && instruction.HasAny({"acquire", "relaxed", "cg"}));
  return can_poll ? HostContact::kUnlikely : HostContact::kNone;
}

}  // namespace

HostContact HostContactOf(const Symbol& kernel) {
  std::vector<const Symbol*> starts;
  if (std::ranges::any_of(WithCallees({&kernel}), &Symbol::calls_indirectly)) {
    starts = kernel.program->IndirectCallees();
  }
  starts.push_back(&kernel);
  HostContact contact = HostContact::kNone;
  for (const Symbol* symbol : WithCallees(starts)) {
    for (const Instruction* instruction : InstructionsOf(*symbol->function)) {
      contact = std::max(contact, ContactOf(*instruction));
    }
  }
  return contact;
}

}  // namespace cudacheck::ptx
