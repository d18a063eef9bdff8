#include "ptx/host_contact.h"

#include <algorithm>
#include <vector>

namespace cudacheck::ptx {
namespace {

// Stands for whatever an indirect call reaches. No PTX function can have this name.
constexpr char kAnyFunction[] = "*";

HostContact ContactOf(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  bool load = opcode == "ld", atomic = opcode == "atom";
  if (!load && !atomic && opcode != "st" && opcode != "red" && opcode != "membar" &&
      opcode != "fence") {
    return HostContact::kNone;
  }
  if (instruction.Has("shared") || instruction.Has("local")) return HostContact::kNone;
  for (const char* modifier : {"sys", "volatile", "cv", "wt"}) {
    if (instruction.Has(modifier)) return HostContact::kLikely;
  }
  bool ordered = instruction.Has("acquire") || instruction.Has("relaxed") || instruction.Has("cg");
  return atomic || (load && ordered) ? HostContact::kUnlikely : HostContact::kNone;
}

std::string CalleeOf(const Instruction& call) {
  auto target = std::ranges::find(call.operands, Operand::Kind::kName, &Operand::kind);
  return target == call.operands.end() || target->name.starts_with('%') ? kAnyFunction
                                                                        : target->name;
}

}  // namespace

absl::flat_hash_map<std::string, HostContact> FindHostContact(std::span<const Module> modules) {
  absl::flat_hash_map<std::string, HostContact> contacts;
  absl::flat_hash_map<std::string, std::vector<std::string>> callers;
  std::vector<std::string> raised;
  auto raise = [&](const std::string& name, HostContact contact) {
    if (contact == HostContact::kNone || contacts[name] >= contact) return;
    contacts[name] = contact;
    raised.push_back(name);
  };

  for (const Module& module : modules) {
    for (const auto& item : module.items) {
      const auto* function = std::get_if<Function>(&item);
      if (function == nullptr) continue;
      if (!function->is_kernel) callers[function->name].emplace_back(kAnyFunction);
      for (const Statement& statement : function->body) {
        const auto* instruction = std::get_if<Instruction>(&statement);
        if (instruction == nullptr) continue;
        raise(function->name, ContactOf(*instruction));
        if (instruction->opcode == "call")
          callers[CalleeOf(*instruction)].push_back(function->name);
      }
    }
  }
  while (!raised.empty()) {
    std::string callee = std::move(raised.back());
    raised.pop_back();
    HostContact contact = contacts[callee];
    for (const std::string& caller : callers[callee]) raise(caller, contact);
  }
  return contacts;
}

}  // namespace cudacheck::ptx
