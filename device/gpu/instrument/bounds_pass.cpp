#include "device/gpu/instrument/bounds_pass.h"

#include <algorithm>
#include <utility>

#include "base/function_names.h"
#include "device/gpu/instrument/device_routines.h"
#include "device/gpu/instrument/layout.h"
#include "ptx/matrices.h"
#include "ptx/offsets.h"

namespace cudacheck::gpu {
namespace {

using ptx::Derivation;
using ptx::Instruction;
using ptx::Operand;
using ptx::StateSpace;
using ptx::Type;

// Code built with -G is optimised here, but must round as it did: without fused multiply-add.
void ForbidContraction(Instruction& instruction) {
  if (ptx::IsOneOf(instruction, {"add", "sub", "mul"}) &&
      !ptx::IsInteger(ptx::ResultType(instruction).value_or(Type::kB32)) &&
      !instruction.HasAny({"rn", "rz", "rm", "rp"})) {
    instruction.modifiers.insert(instruction.modifiers.begin(), "rn");
  }
}

std::optional<StateSpace> WindowOf(const ptx::MemoryAccess& access) {
  if (access.space != StateSpace::kShared && access.space != StateSpace::kLocal)
    return std::nullopt;
  return access.space;
}

class BoundsPass {
 public:
  BoundsPass(const FunctionPlan& plan, const LaunchShape& shape, FunctionEntry& entry,
             InstrumentedModule& module, Emitter& emitter)
      : plan_(plan),
        provenance_(plan.provenance),
        entry_(entry),
        module_(module),
        emitter_(emitter),
        body_(plan.function().body),
        shape_(shape),
        offsets_(plan.symbol, plan.provenance),
        is_librarys_kernel_(plan.function().is_kernel && IsOwnedByLibrary(plan.function().name)),
        is_debug_build_(plan.IsDebugBuild()) {}

  void Run() {
    emitter_.Reserve(2 * body_.size());
    std::vector<bool> in_call(body_.size());
    for (const auto& [index, call] : plan_.calls) {
      for (const size_t statement : call.statements) in_call[statement] = true;
    }
    for (size_t i = 0; i < body_.size(); ++i) {
      if (in_call[i]) {
        if (const auto call = plan_.calls.find(i); call != plan_.calls.end())
          AddCall(call->second, i);
      } else if (const auto* instruction = std::get_if<Instruction>(&body_[i])) {
        AddInstruction(*instruction, i);
      } else if (plan_.flow[i].is_branch_target || ptx::IsPragma(body_[i]) ||
                 std::holds_alternative<ptx::TargetList>(body_[i])) {
        emitter_.Add({body_[i]});
      }
    }
  }

 private:
  // The registers that carry the bounds of a pointer without a single root.
  const Bounds& ShadowOf(const std::string& name) {
    const auto [entry, first] = shadows_.try_emplace(name);
    if (first) {
      for (const auto word : kBoundsWords)
        (entry->second.*word).name = emitter_.NewRegister(Type::kB64);
    }
    return entry->second;
  }

  // The bounds of a pointer whose provenance is unknown are looked up by its value. A literal, such
  // as null, is left to the exact check. A value too narrow for a generic address is not checked.
  Bounds BoundsByValue(const Operand& operand, const Operand& note = ToOperand(0)) {
    if (operand.kind == Operand::Kind::kInteger) {
      return {operand, ToOperand(ObjectBounds::kExamine | ObjectBounds::kUnknown), note};
    }
    if (emitter_.BitsOf(operand.name) == 64) return entry_.LookUp(operand.name, note);
    return {ToOperand(0), ToOperand(ObjectBounds::kEverything), note};
  }

  Bounds BoundsOf(const Operand& operand) {
    if (const auto root = provenance_.RootOf(operand.name)) return entry_.BoundsOf(*root);
    return provenance_.IsTracked(operand.name) ? ShadowOf(operand.name) : BoundsByValue(operand);
  }

  void Assign(const ptx::Guard& guard, const std::string& name, const Bounds& from) {
    const Bounds to = ShadowOf(name);
    for (const auto word : kBoundsWords) {
      if (to.*word != from.*word) emitter_.Emit("mov.b64", to.*word, from.*word).guard = guard;
    }
  }

  // mapa moves a pointer to another block's copy of its variable, so the bounds move as far.
  Bounds MappedBounds(Instruction mapping) {
    Bounds bounds = BoundsOf(mapping.operands[1]);
    const uint32_t bits = emitter_.BitsOf(mapping.operands[0].name);
    const std::string from = emitter_.Compute(Sized("mov.u", bits), mapping.operands[1]);
    const std::string to = emitter_.NewRegister(bits == 64 ? Type::kB64 : Type::kB32);
    mapping.operands[0] = ToOperand(to);
    emitter_.Add({std::move(mapping)});
    std::string distance = emitter_.Compute(Sized("sub.s", bits), to, from);
    if (bits != 64) distance = emitter_.Compute("cvt.s64.s32", distance);
    bounds.low = ToOperand(emitter_.Compute("add.s64", bounds.low, distance));
    return bounds;
  }

  // The bounds that the instruction gives a register, if they can be had before it runs.
  std::optional<Bounds> BoundsBefore(const Instruction& instruction, const std::string& name) {
    const ptx::PointerFlow flow = provenance_.FlowInto(instruction, name);
    const std::vector<Operand>& operands = instruction.operands;
    if (flow.root) return entry_.BoundsOf(*flow.root);
    if (flow.derivation == Derivation::kCopy && instruction.opcode == "mapa")
      return MappedBounds(instruction);
    if (flow.derivation == Derivation::kCopy) return BoundsOf(operands[flow.first]);
    if (flow.derivation == Derivation::kLoad) {
      if (instruction.opcode != "mov" || operands.back().kind != Operand::Kind::kInteger) return {};
      return BoundsByValue(operands.back());
    }
    Bounds first = BoundsOf(operands[flow.first]), second = BoundsOf(operands[flow.second]);
    if (operands.back().negated) std::swap(first, second);
    // In a sum of a pointer and an offset, the pointer is the greater of the two.
    const std::string choice = flow.derivation == Derivation::kSelect
                                   ? operands.back().name
                                   : emitter_.Compute("setp.gt.s64", operands[flow.first].name,
                                                      operands[flow.second].name);
    for (const auto word : kBoundsWords) {
      first.*word = ToOperand(emitter_.Compute("selp.b64", first.*word, second.*word, choice));
    }
    return first;
  }

  // The OriginNote of a loaded pointer: the global address that it came from, or 0 if there is
  // none. `index` says which element of a vector load it is.
  Operand NoteOfLoaded(const Instruction& load, size_t index) {
    const std::vector<ptx::MemoryAccess> accesses = ptx::AccessesOf(load);
    if (accesses.size() != 1 || WindowOf(accesses[0])) return ToOperand(0);
    const Operand& address = load.operands[accesses[0].operand];
    if (emitter_.BitsOf(address.name) != 64) return ToOperand(0);
    return ToOperand(emitter_.Compute("add.s64", address.name, address.value + kWordBytes * index));
  }

  // Makes the instruction work in the new module. There, the original's variables are reached
  // through the links array, and its constant memory is global memory.
  Instruction Relinked(Instruction instruction) {
    if (is_debug_build_) ForbidContraction(instruction);
    if (ptx::SpaceOf(instruction) == StateSpace::kConst) {
      auto space = std::ranges::find(instruction.modifiers, "const");
      if (space != instruction.modifiers.end()) *space++ = "global";
      if (instruction.opcode == "ld") instruction.modifiers.insert(space, "nc");
    }
    ptx::ForEachSource(instruction, [&](Operand& operand) {
      const ptx::Symbol* symbol = plan_.symbol.Global(operand.name);
      if (symbol == nullptr) return;
      if (symbol->IsDefinedKernel()) operand.name += kChildSuffix;
      if (symbol->variable == nullptr) return;
      if (const std::optional<std::string> address = entry_.LinkedAddress(*symbol->variable)) {
        operand.name = emitter_.Compute("add.s64", *address, std::exchange(operand.value, 0));
      }
    });
    return instruction;
  }

  // Whether the access certainly lies inside its root, a variable.
  bool Prove(size_t index, const Operand& address, uint32_t bytes) {
    const ptx::Root& root = provenance_.roots()[index];
    const auto fits = [&](const ptx::Offsets& offsets, uint64_t size) {
      const uint64_t most = offsets.Of(address.name).most;
      return address.value >= 0 && most < ptx::ValueRange::kUnbounded &&
             most + address.value + bytes <= size;
    };
    if (fits(offsets_, root.size)) return true;
    const bool is_dynamic =
        root.size == 0 && root.variable != nullptr && root.variable->space == StateSpace::kShared;
    const uint64_t size = is_dynamic ? shape_.least_dynamic_shared_bytes : root.size;
    if (size == 0) return false;
    if (!offsets_in_shape_) offsets_in_shape_.emplace(plan_.symbol, provenance_, shape_.block);
    if (!fits(*offsets_in_shape_, size)) return false;
    module_.shape = shape_;
    return true;
  }

  // A library answers for the shared variables of its own kernels, which it launches itself. Their
  // checks would take a fifth of the time to compile.
  bool IsLibrarysStorage(const ptx::Root& root) const {
    return is_librarys_kernel_ && root.variable != nullptr &&
           root.variable->space == StateSpace::kShared && IsOwnedByLibrary(root.variable->name);
  }

  // `address` is the original's operand; `relinked` is what became of it. `goes_on` says that the
  // instruction reaches further than the access describes.
  std::optional<AccessCheck> CheckFor(const ptx::MemoryAccess& access, const Operand& address,
                                      const Operand& relinked, bool goes_on) {
    AccessCheck check{.base = relinked.name,
                      .offset = relinked.value,
                      .window = WindowOf(access),
                      .bytes = access.size,
                      .root = provenance_.RootOf(address.name)};
    if (check.root && IsLibrarysStorage(provenance_.roots()[*check.root])) {
      ++module_.counts.proved;
      return std::nullopt;
    }
    if (provenance_.IsTracked(address.name)) {
      const ptx::ValueRange range = offsets_.Of(address.name);
      check.offset_aligned = range.alignment >= access.size && address.value % access.size == 0;
      check.aligned =
          check.root && check.offset_aligned && entry_.AssumeAligned(*check.root, access.size);
      if (check.aligned && !goes_on && Prove(*check.root, address, access.size)) {
        ++module_.counts.proved;
        return std::nullopt;
      }
      if (!check.root) check.bounds = ShadowOf(address.name);
    } else if (check.window) {
      return std::nullopt;  // no table knows shared or local memory
    }
    check.aligned |= access.size == 1;
    if (!emitter_.locals().TypeOf(check.base)) {
      check.base =
          emitter_.Compute("mov.u64", check.base.empty() ? ToOperand(0) : ToOperand(check.base));
    }
    if (!provenance_.IsTracked(address.name)) {
      check.bounds = entry_.LookUp(
          emitter_.Compute("add.s64", emitter_.ToGeneric(check.base, {}), check.offset));
    }
    return check;
  }

  // For a copy whose length is an operand, with the checks of each side's first unit. Those of the
  // last units are added, and all go to a step of their own that lets the length through, or 0.
  // A multicast copy is only reported, since all the blocks that it reaches wait for its bytes.
  void LimitCopy(Instruction& copy, size_t length_operand, std::vector<AccessCheck> checks) {
    const uint32_t unit = checks.front().bytes;
    Operand& given = copy.operands[length_operand];
    std::string length;
    if (emitter_.locals().TypeOf(given.name) == Type::kPred) {
      length = emitter_.Compute("selp.b32", 0, copy.operands[2], given);
    } else {
      length = emitter_.Compute("and.b32", given, ~(unit - 1));
    }
    const std::string distance = emitter_.Compute("sub.u32", length, unit);
    for (AccessCheck last : std::vector(checks)) {
      const uint32_t bits = emitter_.BitsOf(last.base);
      last.base =
          emitter_.Compute(Sized("add.s", bits), last.base,
                           bits == 64 ? emitter_.Compute("cvt.u64.u32", distance) : distance);
      checks.push_back(std::move(last));
    }
    const std::string copies =
        emitter_.And(emitter_.Holds(copy.guard), emitter_.Compute("setp.ne.u32", length, 0));
    const std::string allowed = emitter_.Compute("mov.b32", 0);
    AddProbe({copies}, allowed, ToOperand(length), std::move(checks));
    if (ptx::ReportsToCluster(copy)) return;
    if (!copy.Has("bulk")) {
      given = ToOperand(allowed);  // the destination then gets zeros
      return;
    }
    copy.guard = {emitter_.Compute("setp.ne.u32", allowed, 0)};
    if (copy.Has("bulk_group")) return;
    // Other threads wait for these bytes, so a copy that is left out must still seem to arrive.
    const ptx::Guard left_out{emitter_.And(emitter_.Holds(copy.guard.Inverse()), copies)};
    emitter_
        .Emit("mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64", copy.operands[3], length)
        .guard = left_out;
  }

  // A move that stands in for an access: it is left out if one of the checks fails.
  void AddProbe(const ptx::Guard& guard, const std::string& to, const Operand& from,
                std::vector<AccessCheck> checks) {
    emitter_.Add({Instruction{guard, "mov", {"b32"}, {ToOperand(to), from}}, std::move(checks)});
  }

  // Makes the check of a tile's first bytes into those of both ends of each lane's line.
  std::vector<AccessCheck> ChecksOfLines(const Instruction& move, const ptx::Tile& tile,
                                         AccessCheck first) {
    const uint32_t bits = emitter_.BitsOf(first.base), element_bits = ptx::BitsOf(tile.element);
    Operand stride = ToOperand(tile.line_bytes);
    if (move.operands.size() > ptx::Tile::kStrideOperand) {
      const Operand& given = move.operands[ptx::Tile::kStrideOperand];
      stride = ToOperand(element_bits >= 8 ? emitter_.Compute("mul.lo.s32", given, element_bits / 8)
                                           : emitter_.Compute("div.s32", given, 8 / element_bits));
    }
    const std::string line =
        emitter_.Compute("and.b32", emitter_.Compute("mov.u32", "%laneid"), tile.lines - 1);
    first.base =
        emitter_.Compute(bits == 64 ? "mad.wide.s32" : "mad.lo.s32", line, stride, first.base);
    first.aligned = first.offset_aligned = first.bytes == 1;
    AccessCheck last = first;
    last.offset += tile.line_bytes - last.bytes;
    return {std::move(first), std::move(last)};
  }

  // Each lane checks one line of the matrix.
  void AddMatrixAccess(Instruction move, const AccessCheck& check) {
    const std::string after = emitter_.NewName();
    const ptx::Guard guard = std::exchange(move.guard, {});
    if (!guard.empty()) emitter_.Branch(after, guard.Inverse());
    const std::string allowed = emitter_.Compute("mov.b32", 1);
    if (const std::optional<ptx::Tile> tile = ptx::TileOf(move)) {
      AddProbe({}, allowed, ToOperand(1), ChecksOfLines(move, *tile, check));
    } else {
      const std::string lane = emitter_.Compute("mov.u32", "%laneid");
      AddProbe({emitter_.Compute("setp.lt.u32", lane, ptx::RowsOf(move))}, allowed, ToOperand(1),
               {check});
    }
    emitter_.Add({.statement = std::move(move), .verdict = allowed});
    if (!guard.empty()) emitter_.Label(after);
  }

  // Gives the step the checks that it needs, or puts them before it.
  void AddChecks(const Instruction& original, size_t index, Step& step) {
    Instruction& relinked = *step.instruction();
    if (ptx::HasUndescribedAccess(original)) module_.has_unchecked_accesses = true;
    std::vector<AccessCheck> of_any_length;
    size_t length_operand = 0;
    for (const ptx::MemoryAccess& access : ptx::AccessesOf(original)) {
      ++module_.counts.accesses;
      std::optional<AccessCheck> check =
          CheckFor(access, original.operands[access.operand], relinked.operands[access.operand],
                   access.length || ptx::TileOf(original));
      if (!check) continue;
      check->site = module_.sites.size();
      check->in_loop = plan_.flow[index].in_loop;
      module_.sites.push_back(
          {{&plan_.symbol, index}, access, plan_.function().is_kernel && !check->in_loop});
      length_operand = access.length.value_or(length_operand);
      (access.length ? of_any_length : step.checks).push_back(*std::move(check));
    }
    if (!of_any_length.empty()) LimitCopy(relinked, length_operand, std::move(of_any_length));
    // Without its update of a barrier the kernel would hang, so a bad one is only reported.
    if ((ptx::UpdatesMbarrier(original) || ptx::ReportsToCluster(original)) &&
        !step.checks.empty()) {
      emitter_.AddPlaceholder(original.guard).checks = std::exchange(step.checks, {});
    }
  }

  // A trap or a failed assert leaves a record first, by an access that fits no bounds.
  void RecordAbort(const Instruction& original, size_t index) {
    if (original.opcode != "trap" && !ptx::FailsAssertion(original)) return;
    const std::string after = emitter_.NewName();
    if (!original.guard.empty()) emitter_.Branch(after, original.guard.Inverse());
    emitter_.Call(kExamineRoutine,
                  {{ToOperand(0)},
                   {ToOperand(0)},
                   {ToOperand(ObjectBounds::kExamine)},
                   {ToOperand(OriginNote::kAbort << OriginNote::kKindShift)},
                   {ToOperand(module_.sites.size() << kSiteShift | 1), Type::kB32},
                   {ToOperand(entry_.Launch())},
                   {entry_.calls()}},
                  {emitter_.NewRegister(Type::kB32)});
    module_.sites.push_back({.original = {&plan_.symbol, index}, .once_per_thread = true});
    if (!original.guard.empty()) emitter_.Label(after);
  }

  void AddInstruction(const Instruction& original, size_t index) {
    RecordAbort(original, index);
    Step step{Relinked(original)};
    AddChecks(original, index, step);
    const Instruction& relinked = *step.instruction();
    if (ptx::ClassOf(original.opcode) == ptx::OpcodeClass::kMatrix && !step.checks.empty())
      return AddMatrixAccess(relinked, step.checks.front());
    const ptx::Guard& guard = original.guard;
    if (plan_.returns_bounds && plan_.StoresResult(original)) {
      const Bounds bounds = BoundsOf(original.operands[1]);
      for (size_t i = 0; i < std::size(kBoundsWords); ++i) {
        emitter_
            .Emit("st.param.b64", At(original.operands[0].name, kWordBytes * (1 + i)),
                  bounds.*kBoundsWords[i])
            .guard = guard;
      }
    }
    std::vector<std::pair<std::string, Operand>> loaded;  // registers and their notes
    size_t position = 0;
    ptx::ForEachDestination(original, [&](const Operand& destination) {
      ++position;
      if (!plan_.needed_registers.contains(destination.name)) return;
      if (const std::optional<Bounds> bounds = BoundsBefore(original, destination.name)) {
        Assign(guard, destination.name, *bounds);
      } else {
        loaded.emplace_back(destination.name, NoteOfLoaded(relinked, position - 1));
      }
    });
    emitter_.Add(std::move(step));
    for (const auto& [name, note] : loaded)
      Assign(guard, name, BoundsByValue({.name = name}, note));
  }

  // The order must match that in which the callee's FunctionEntry loads them.
  std::vector<Operand> AddedArguments(const PlannedCall& call, size_t index) {
    module_.calls.push_back({&plan_.symbol, index});
    std::vector<Operand> values = {
        ToOperand(entry_.Launch()),
        ToOperand(emitter_.Compute("mad.lo.u64", entry_.calls(), uint64_t{1} << module_.call_bits,
                                   module_.calls.size()))};
    for (const size_t root : call.callee->needed_roots) {
      if (!call.callee->IsPassed(root)) continue;
      const size_t parameter = call.callee->provenance.roots()[root].parameter;
      const Bounds bounds =
          BoundsOf(parameter < call.arguments.size() ? call.arguments[parameter] : Operand{});
      for (const auto word : kBoundsWords) values.push_back(bounds.*word);
    }
    return values;
  }

  void PassAlso(const std::vector<Operand>& values, Instruction& call) {
    if (!values.empty() && call.operands.back().kind != Operand::Kind::kList) {
      call.operands.push_back({.kind = Operand::Kind::kList});
    }
    for (const Operand& value : values) call.operands.back().parts.push_back(emitter_.Pass(value));
  }

  // Only the call's own statements may stand between its braces, so look-ups come before or after.
  void AddCall(const PlannedCall& call, size_t index) {
    RecordAbort(std::get<Instruction>(body_[index]), index);
    const std::vector<Operand> values =
        call.callee != nullptr ? AddedArguments(call, index) : std::vector<Operand>();
    const bool with_bounds = call.callee != nullptr && call.callee->returns_bounds;
    std::vector<std::string> to_look_up;
    emitter_.Add({ptx::ScopeBegin{}});
    for (const size_t i : call.statements) {
      Step step{body_[i]};
      auto* variable = std::get_if<ptx::Variable>(&step.statement);
      if (with_bounds && variable != nullptr && variable->name == call.result)
        WidenResult(*variable);
      if (i == index) PassAlso(values, *step.instruction());
      emitter_.Add(std::move(step));
      const auto* instruction = std::get_if<Instruction>(&body_[i]);
      if (instruction == nullptr) continue;
      ptx::ForEachDestination(*instruction, [&](const Operand& destination) {
        if (!plan_.needed_registers.contains(destination.name)) return;
        if (!with_bounds) return to_look_up.push_back(destination.name);
        const Bounds shadow = ShadowOf(destination.name);
        for (size_t word = 0; word < std::size(kBoundsWords); ++word) {
          emitter_.Emit("ld.param.b64", shadow.*kBoundsWords[word],
                        At(call.result, kWordBytes * (1 + word)));
        }
      });
    }
    emitter_.Add({ptx::ScopeEnd{}});
    for (const std::string& name : to_look_up) Assign({}, name, BoundsByValue({.name = name}));
  }

  const FunctionPlan& plan_;
  const ptx::Provenance& provenance_;
  FunctionEntry& entry_;
  InstrumentedModule& module_;
  Emitter& emitter_;
  const std::vector<ptx::Statement>& body_;
  const LaunchShape& shape_;
  const ptx::Offsets offsets_;
  std::optional<ptx::Offsets> offsets_in_shape_;  // made at its first use
  const bool is_librarys_kernel_, is_debug_build_;
  absl::flat_hash_map<std::string, Bounds> shadows_;  // by the pointer's register
};

}  // namespace

void WidenResult(ptx::Variable& result) {
  result.alignment = kWordBytes;
  result.type = Type::kB8;
  result.dimensions = {kWordBytes * (1 + std::size(kBoundsWords))};
}

void CarryBounds(const FunctionPlan& plan, const LaunchShape& shape, FunctionEntry& entry,
                 InstrumentedModule& module, Emitter& emitter) {
  BoundsPass(plan, shape, entry, module, emitter).Run();
}

}  // namespace cudacheck::gpu
