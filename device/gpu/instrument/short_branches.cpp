#include "device/gpu/instrument/short_branches.h"

#include <algorithm>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "ptx/instructions.h"

namespace cudacheck::gpu {
namespace {

constexpr size_t kLongestGuardedRun = 16;

using Mentions = absl::flat_hash_map<std::string, int>;

Mentions CountMentions(std::span<const Step> steps) {
  Mentions mentions;
  for (const Step& step : steps) {
    if (const auto* list = std::get_if<ptx::TargetList>(&step.statement)) {
      for (const std::string& target : list->targets) ++mentions[target];
    }
    const ptx::Instruction* instruction = step.instruction();
    if (instruction == nullptr) continue;
    ++mentions[instruction->guard.name];
    for (const ptx::Operand& operand : instruction->operands) {
      ptx::ForEachNamed(operand, [&](const ptx::Operand& named) { ++mentions[named.name]; });
    }
    for (const AccessCheck& check : step.checks) {
      for (const auto word : kBoundsWords) ++mentions[(check.bounds.*word).name];
    }
  }
  return mentions;
}

bool CanGuard(const Step& step, const std::string& guard) {
  const ptx::Instruction* instruction = step.instruction();
  if (instruction == nullptr || !instruction->guard.empty()) return false;
  bool keeps_guard = true;
  ptx::ForEachDestination(*instruction, [&](const ptx::Operand& destination) {
    keeps_guard &= destination.name != guard;
  });
  if (ptx::IsPure(*instruction)) return keeps_guard && !ptx::IsOneOf(*instruction, {"div", "rem"});
  return ptx::IsOneOf(*instruction, {"ld", "st"}) && !instruction->Has("volatile") &&
         !ptx::IsSynchronizingLoad(*instruction) &&
         (instruction->opcode == "ld" || ptx::SpaceOf(*instruction) != ptx::StateSpace::kParam);
}

// The steps that the branch at `index` jumps over, if they are worth guarding.
std::span<Step> Skipped(Code& code, size_t index, Mentions& mentions) {
  const std::string* target = TargetOf(code[index]);
  if (target == nullptr || mentions[*target] != 1) return {};
  const std::string& guard = code[index].instruction()->guard.name;
  size_t end = index + 1;
  while (end < code.size() && end - index <= kLongestGuardedRun && CanGuard(code[end], guard))
    ++end;
  const auto* label = end < code.size() ? std::get_if<ptx::Label>(&code[end].statement) : nullptr;
  const std::span<Step> skipped(code.data() + index + 1, end - index - 1);
  const bool checked =
      std::ranges::any_of(skipped, [](const Step& s) { return !s.checks.empty(); });
  return checked && !guard.empty() && label != nullptr && label->name == *target
             ? skipped
             : std::span<Step>();
}

}  // namespace

Code GuardShortBranches(Code code) {
  Mentions everywhere = CountMentions(code);
  Code result;
  result.reserve(code.size());
  for (size_t i = 0; i < code.size(); ++i) {
    const std::span<Step> skipped = Skipped(code, i, everywhere);
    if (skipped.empty()) {
      result.push_back(std::move(code[i]));
      continue;
    }
    const ptx::Instruction& branch = *code[i].instruction();
    Mentions inside = CountMentions(skipped);
    Mentions before;
    for (Step& step : skipped) {
      ptx::Instruction& instruction = *step.instruction();
      ptx::ForEachSource(instruction, [&](const ptx::Operand& source) { ++before[source.name]; });
      // Arithmetic needs no guard if its result is used only here, and not by a later iteration of
      // a loop. Without a guard, Lookahead can copy it.
      bool private_result = ptx::IsPure(instruction);
      ptx::ForEachDestination(instruction, [&](const ptx::Operand& destination) {
        private_result &= inside[destination.name] == everywhere[destination.name] &&
                          !before.contains(destination.name);
      });
      if (!private_result) instruction.guard = branch.guard.Inverse();
      result.push_back(std::move(step));
    }
    i += skipped.size() + 1;
  }
  return result;
}

}  // namespace cudacheck::gpu
