#include "device/gpu/instrument/bounds_pass.h"

#include <algorithm>
#include <utility>

#include "device/gpu/instrument/layout.h"
#include "ptx/offsets.h"

namespace cudacheck::gpu {
namespace {

using ptx::Flow;
using ptx::Instruction;
using ptx::Operand;
using ptx::StateSpace;
using ptx::Type;

constexpr std::string Bounds::*kWords[] = {&Bounds::low, &Bounds::size, &Bounds::note};

// For each statement, whether a backward branch spans it.
std::vector<bool> InLoops(const std::vector<ptx::Statement>& body) {
  absl::flat_hash_map<std::string, size_t> labels;
  std::vector<size_t> loop_end(body.size());
  for (size_t i = 0; i < body.size(); ++i) {
    if (const auto* label = std::get_if<ptx::Label>(&body[i])) labels[label->name] = i;
    const auto* branch = std::get_if<Instruction>(&body[i]);
    if (branch == nullptr || branch->operands.empty()) continue;
    if (branch->opcode == "brx") loop_end[0] = body.size();
    const auto target = labels.find(branch->operands[0].name);
    if (target != labels.end()) loop_end[target->second] = std::max(loop_end[target->second], i);
  }
  std::vector<bool> inside(body.size());
  for (size_t i = 0, end = 0; i < body.size(); ++i) {
    end = std::max(end, loop_end[i]);
    inside[i] = i < end;
  }
  return inside;
}

std::optional<StateSpace> WindowOf(const ptx::MemoryAccess& access) {
  if (access.space != StateSpace::kShared && access.space != StateSpace::kLocal)
    return std::nullopt;
  return access.space;
}

class BoundsPass {
 public:
  BoundsPass(const FunctionPlan& plan, FunctionEntry& entry, InstrumentedModule& module,
             Builder& builder)
      : plan_(plan),
        provenance_(plan.provenance),
        entry_(entry),
        module_(module),
        builder_(builder),
        body_(plan.function().body),
        offsets_(plan.source.flat, plan.provenance),
        in_loop_(InLoops(body_)) {}

  void Run() {
    auto call = plan_.calls.begin();
    for (size_t i = 0; i < body_.size(); ++i) {
      if (call != plan_.calls.end() && call->begin == i) {
        AddCall(*call);
        i = call++->end;
      } else if (const auto* instruction = std::get_if<Instruction>(&body_[i])) {
        AddInstruction(*instruction, i);
      } else if (!std::holds_alternative<ptx::Loc>(body_[i]) &&
                 !std::holds_alternative<ptx::Variable>(body_[i])) {
        builder_.Add({body_[i]});
      }
    }
  }

 private:
  const Bounds& ShadowOf(const std::string& name) {
    const auto [entry, first] = shadows_.try_emplace(name);
    if (first) {
      for (const auto word : kWords) entry->second.*word = builder_.NewRegister(Type::kB64);
    }
    return entry->second;
  }

  // A literal, such as null, and what is too narrow for a generic address have no object.
  Bounds BoundsByValue(const Operand& operand, const std::string& note = "0") {
    if (operand.kind == Operand::Kind::kInteger) {
      return {absl::StrCat(operand.value),
              absl::StrCat(ObjectBounds::kExamine | ObjectBounds::kUnknown), note};
    }
    if (builder_.registers().WidthOf(operand.name) == 8) return entry_.LookUp(operand.name, note);
    return {"0", absl::StrCat(ObjectBounds::kEverything), note};
  }

  Bounds BoundsOf(const Operand& operand) {
    if (const auto root = provenance_.RootOf(operand.name)) return entry_.BoundsOf(*root);
    return provenance_.IsTracked(operand.name) ? ShadowOf(operand.name) : BoundsByValue(operand);
  }

  void Assign(const std::string& guard, const std::string& name, const Bounds& from) {
    const Bounds to = ShadowOf(name);
    for (const auto word : kWords) {
      if (to.*word != from.*word) builder_.Emit("$0mov.b64 $1, $2;", guard, to.*word, from.*word);
    }
  }

  // The bounds that the instruction gives a register, if they can be had before it runs.
  std::optional<Bounds> BoundsBefore(const Instruction& instruction, const std::string& name) {
    const Flow flow = provenance_.FlowInto(instruction, name);
    const std::vector<Operand>& operands = instruction.operands;
    if (flow.kind == Flow::Kind::kRoot) return entry_.BoundsOf(flow.root);
    if (flow.kind == Flow::Kind::kCopy) return BoundsOf(operands[flow.first]);
    if (flow.kind == Flow::Kind::kOpaque) {
      if (instruction.opcode != "mov" || operands.back().kind != Operand::Kind::kInteger) return {};
      return BoundsByValue(operands.back());
    }
    Bounds first = BoundsOf(operands[flow.first]), second = BoundsOf(operands[flow.second]);
    if (operands.back().negated) std::swap(first, second);
    // Of a pointer and an offset, the pointer is the greater.
    const std::string choice =
        flow.kind == Flow::Kind::kSelect
            ? operands.back().name
            : builder_.Value(Type::kPred, "setp.gt.s64 $0, $1, $2;", operands[flow.first].name,
                             operands[flow.second].name);
    for (const auto word : kWords) {
      first.*word =
          builder_.Value(Type::kB64, "selp.b64 $0, $1, $2, $3;", first.*word, second.*word, choice);
    }
    return first;
  }

  // The address from which a load fills its destination of that index.
  std::string PlaceOfLoaded(const Instruction& load, size_t index) {
    const std::vector<ptx::MemoryAccess> accesses = ptx::AccessesOf(load);
    if (accesses.size() != 1 || WindowOf(accesses[0])) return "0";
    const Operand& address = load.operands[accesses[0].operand];
    if (builder_.registers().WidthOf(address.name) != 8) return "0";
    return builder_.Value(Type::kB64, "add.s64 $0, $1, $2;", address.name,
                          address.value + 8 * index);
  }

  // Constant memory of the original module is global memory to this one.
  Instruction Relinked(Instruction instruction) {
    if (ptx::SpaceOf(instruction) == StateSpace::kConst) {
      auto space = std::ranges::find(instruction.modifiers, "const");
      if (space != instruction.modifiers.end()) *space++ = "global";
      if (instruction.opcode == "ld") instruction.modifiers.insert(space, "nc");
    }
    ptx::ForEachSource(instruction, [&](Operand& operand) {
      const std::optional<size_t> root = provenance_.RootOf(operand.name);
      const ptx::Variable* variable = root ? provenance_.roots()[*root].variable : nullptr;
      if (variable == nullptr || variable->name != operand.name) return;
      const std::optional<std::string> address = entry_.LinkedAddress(*variable);
      if (!address) return;
      operand.name = builder_.Value(Type::kB64, "add.s64 $0, $1, $2;", *address,
                                    std::exchange(operand.value, 0));
    });
    return instruction;
  }

  // `address` is the original's operand; `relinked` is what became of it.
  std::optional<Check> CheckFor(const ptx::MemoryAccess& access, const Operand& address,
                                const Operand& relinked) {
    Check check{.base = relinked.name,
                .offset = relinked.value,
                .window = WindowOf(access),
                .bytes = access.size,
                .root = provenance_.RootOf(address.name)};
    if (provenance_.IsTracked(address.name)) {
      const ptx::Extent extent = offsets_.Of(address.name);
      check.in_step = extent.alignment >= access.size && address.value % access.size == 0;
      check.aligned = check.root && check.in_step && entry_.AssumeAligned(*check.root, access.size);
      if (check.aligned && address.value >= 0 && extent.most < ptx::Extent::kUnbounded &&
          extent.most + address.value + access.size <= provenance_.roots()[*check.root].size) {
        ++module_.counts.proved;
        return std::nullopt;
      }
      if (!check.root) check.bounds = ShadowOf(address.name);
    } else if (check.window) {
      return std::nullopt;  // no table knows shared or local memory
    }
    check.aligned |= access.size == 1;
    if (!builder_.registers().TypeOf(check.base)) {
      check.base =
          builder_.Value(Type::kB64, "mov.u64 $0, $1;", check.base.empty() ? "0" : check.base);
    }
    if (!provenance_.IsTracked(address.name)) {
      check.bounds = entry_.LookUp(builder_.Value(Type::kB64, "add.s64 $0, $1, $2;",
                                                  builder_.ToGeneric(check.base, {}), check.offset),
                                   "0");
    }
    return check;
  }

  void AddInstruction(const Instruction& original, size_t index) {
    const Instruction relinked = Relinked(original);
    Step step{relinked};
    for (const ptx::MemoryAccess& access : ptx::AccessesOf(original)) {
      ++module_.counts.accesses;
      std::optional<Check> check =
          CheckFor(access, original.operands[access.operand], relinked.operands[access.operand]);
      if (!check) continue;
      check->site = module_.sites.size();
      module_.sites.push_back(
          {{&plan_.source, index}, access, plan_.function().is_kernel && !in_loop_[index]});
      step.checks.push_back(*std::move(check));
    }
    const std::string guard = GuardOf(original);
    if (plan_.returns_bounds && plan_.StoresResult(original)) {
      const Bounds bounds = BoundsOf(original.operands[1]);
      for (size_t i = 0; i < std::size(kWords); ++i) {
        builder_.Emit("$0st.param.b64 [$1+$2], $3;", guard, original.operands[0].name, 8 + 8 * i,
                      bounds.*kWords[i]);
      }
    }
    std::vector<std::pair<std::string, std::string>> loaded;  // registers and their notes
    size_t position = 0;
    ptx::ForEachDestination(original, [&](const Operand& destination) {
      ++position;
      if (!plan_.needed_registers.contains(destination.name)) return;
      if (const std::optional<Bounds> bounds = BoundsBefore(original, destination.name)) {
        Assign(guard, destination.name, *bounds);
      } else {
        loaded.emplace_back(destination.name, PlaceOfLoaded(relinked, position - 1));
      }
    });
    builder_.Add(std::move(step));
    for (const auto& [name, note] : loaded)
      Assign(guard, name, BoundsByValue({.name = name}, note));
  }

  // In the order of FunctionEntry's added parameters.
  std::vector<std::string> AddedArguments(const CallSite& call) {
    module_.calls.push_back({&plan_.source, call.call});
    std::vector<std::string> values = {
        entry_.Launch(), builder_.Value(Type::kB64, "mad.lo.u64 $0, $1, $2, $3;", entry_.calls(),
                                        uint64_t{1} << module_.call_bits, module_.calls.size())};
    for (const size_t root : call.callee->needed_roots) {
      if (!call.callee->IsPassed(root)) continue;
      const size_t parameter = call.callee->provenance.roots()[root].parameter;
      const Operand* argument =
          parameter < call.arguments.size() ? call.arguments[parameter] : nullptr;
      const Bounds bounds = BoundsOf(argument != nullptr ? *argument : Operand{});
      for (const auto word : kWords) values.push_back(bounds.*word);
    }
    return values;
  }

  void AddCallInstruction(Instruction instruction, const std::vector<std::string>& values) {
    if (!values.empty() && instruction.operands.back().kind != Operand::Kind::kList) {
      instruction.operands.push_back({.kind = Operand::Kind::kList});
    }
    for (const std::string& value : values) {
      const std::string name = builder_.NewName();
      builder_.Emit(".param .b64 $0; st.param.b64 [$0], $1;", name, value);
      instruction.operands.back().parts.push_back({.name = name});
    }
    builder_.Add({std::move(instruction)});
  }

  // Nothing but parameters may stand between a call's braces.
  void AddCall(const CallSite& call) {
    std::vector<std::string> values, to_look_up;
    if (call.callee != nullptr) values = AddedArguments(call);
    const bool with_bounds = call.callee != nullptr && call.callee->returns_bounds;
    for (size_t i = call.begin; i <= call.end; ++i) {
      ptx::Statement statement = body_[i];
      auto* variable = std::get_if<ptx::Variable>(&statement);
      if (with_bounds && variable != nullptr && variable->name == call.result)
        WidenResult(*variable);
      const auto* instruction = std::get_if<Instruction>(&body_[i]);
      if (instruction == nullptr) {
        builder_.Add({std::move(statement)});
        continue;
      }
      i == call.call ? AddCallInstruction(*instruction, values)
                     : builder_.Add({std::move(statement)});
      ptx::ForEachDestination(*instruction, [&](const Operand& destination) {
        if (!plan_.needed_registers.contains(destination.name)) return;
        if (!with_bounds) return to_look_up.push_back(destination.name);
        const Bounds shadow = ShadowOf(destination.name);
        for (size_t word = 0; word < std::size(kWords); ++word) {
          builder_.Emit("ld.param.b64 $0, [$1+$2];", shadow.*kWords[word], call.result,
                        8 + 8 * word);
        }
      });
    }
    for (const std::string& name : to_look_up) Assign("", name, BoundsByValue({.name = name}));
  }

  const FunctionPlan& plan_;
  const ptx::Provenance& provenance_;
  FunctionEntry& entry_;
  InstrumentedModule& module_;
  Builder& builder_;
  const std::vector<ptx::Statement>& body_;
  const ptx::Offsets offsets_;
  const std::vector<bool> in_loop_;
  absl::flat_hash_map<std::string, Bounds> shadows_;
};

}  // namespace

void WidenResult(ptx::Variable& result) {
  result.alignment = 8;
  result.type = Type::kB8;
  result.dimensions = {8 * (1 + std::size(kWords))};
}

void CarryBounds(const FunctionPlan& plan, FunctionEntry& entry, InstrumentedModule& module,
                 Builder& builder) {
  BoundsPass(plan, entry, module, builder).Run();
}

}  // namespace cudacheck::gpu
