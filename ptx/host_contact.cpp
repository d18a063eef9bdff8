#include "ptx/host_contact.h"

#include <algorithm>
#include <vector>

#include "ptx/instructions.h"
#include "ptx/linker.h"

namespace cudacheck::ptx {
namespace {

bool ReachesHost(const Instruction* instruction) {
  const OpcodeClass opcode = ClassOf(instruction->opcode);
  return (AccessesMemory(opcode) || opcode == OpcodeClass::kFence) &&
         !instruction->HasAny({"shared", "local"}) &&
         instruction->HasAny({"sys", "volatile", "cv", "wt"});
}

}  // namespace

bool MaySignalHost(const Symbol& kernel) {
  std::vector<const Symbol*> starts;
  if (std::ranges::any_of(WithCallees({&kernel}), &Symbol::calls_indirectly)) {
    starts = kernel.program->IndirectCallees();
  }
  starts.push_back(&kernel);
  return std::ranges::any_of(WithCallees(starts), [](const Symbol* symbol) {
    return std::ranges::any_of(InstructionsOf(*symbol->function), ReachesHost);
  });
}

}  // namespace cudacheck::ptx
