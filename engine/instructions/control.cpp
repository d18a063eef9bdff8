// Calls, indexed branches, traps and sleeps.
#include "engine/calls/system_calls.h"
#include "engine/decode/decoder.h"
#include "engine/decode/stack_frame.h"
#include "engine/instructions/instructions.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

const Op* Trap(Warp& warp, const Op* op) {
  warp.launch->faults.Abort({warp, *op}, KernelAbort::Kind::kTrap);
  return op;
}

// PTX promises no least duration, so a sleep only lets other threads run sooner.
const Op* Sleep(Warp& warp, const Op* op) {
  warp.Poll();
  return op + 1;
}

const Op* Enter(Warp& warp, const Op* op, const FunctionCode& callee) {
  const uint32_t caller_base = warp.activation()->local_base;
  if (!warp.PushCall(callee, *op)) return op;
  CopyFrameRanges(warp, callee.parameters, warp.activation()->local_base, op->call->arguments,
                  caller_base);
  return callee.ops.data();
}

const Op* Call(Warp& warp, const Op* op) { return Enter(warp, op, *op->call->callee); }

const Op* CallSystem(Warp& warp, const Op* op) {
  op->call->system(warp, *op);
  return op + 1;
}

// Lanes with other targets come back to this op later.
const Op* CallIndirectly(Warp& warp, const Op* op) {
  const uint64_t* targets = warp.At<uint64_t>(op->slots[0]);
  const Address target = targets[FirstLane(warp.active())];
  LaneMask others = 0;
  for (const int lane : Lanes(warp.active())) others |= LaneMask(targets[lane] != target) << lane;
  if (others != 0) warp.Split(others, op);
  const auto& functions = warp.launch->code.functions_by_address;
  if (const auto found = functions.find(target); found != functions.end()) {
    return Enter(warp, op, *found->second);
  }
  warp.launch->faults.Note({warp, *op}, FaultKind::kFatal,
                           BadAccess{.address = target, .size = 8, .origin = {.value = target}});
  warp.Exit(warp.active());
  return op;
}

}  // namespace

void LowerTrap(Builder& b) { b.EmitEffect(Trap, {}, Flow::kEnd); }

void LowerSleep(Builder& b) {
  b.TakeType();
  b.SkipOperandsFrom(0);
  b.EmitEffect(Sleep);
}

void LowerIndexedBranch(Builder& b) {
  const ptx::TargetList* list = b.Targets(b.operand(1).name);
  if (!b.Take("idx") || list == nullptr) return b.Refuse();
  const Value index = b.Source(0, Type::kU32);
  for (size_t i = 0; i < list->targets.size(); ++i) {
    b.Branch(b.Label(list->targets[i]), b.Compute(EqualHandler(), Spread::kCompute,
                                                  Width::kPredicate, {index, b.Constant(i)}));
  }
  LowerTrap(b);
}

void LowerCall(Builder& b) {
  DeviceCall& site = b.function().calls.emplace_back();
  const auto ranges = [&](size_t index, std::vector<FrameRange>& list) {
    if (index >= b.operand_count() || b.operand(index).kind != ptx::Operand::Kind::kList)
      return false;
    for (const ptx::Operand& part : b.operand(index).parts) list.push_back(b.FrameVariable(part));
    return true;
  };
  const size_t target = ranges(0, site.results);
  ranges(target + 1, site.arguments);

  const std::string& name = b.operand(target).name;
  const ptx::Symbol* symbol = b.GlobalSymbol(name);
  if (symbol == nullptr || symbol->function == nullptr) {
    b.decoder().AllowIndirectCalls();
    b.SkipOperandsFrom(b.operand_count() - 1);  // the prototype, or the list of possible targets
    // The pause keeps the target in the frame, where lanes that come back find it.
    const Value pointer = b.Source(target, Type::kU64);
    b.EmitEffect([](Warp&, const Op* op) { return op + 1; }, {}, Flow::kPause);
    VirtualOp& call = b.EmitEffect(CallIndirectly, {pointer}, Flow::kPause);
    call.op.call = call.call = &site;
    call.info.spread = Spread::kBranch;
    return;
  }
  site.system = FindSystemCall(name);
  b.kernel().calls_runtime |= name == "free" || FindDeviceRuntimeCall(name) != nullptr;
  // The device runtime comes with PTX of its own, which needs the driver.
  const bool is_runtime = name.starts_with("__cudaCDP");
  if (symbol->function->defined && !is_runtime) {
    site.callee = b.decoder().Callee(*symbol);
  } else if (site.system == nullptr) {
    return b.Refuse("the device function " + name);
  }
  VirtualOp& call = b.EmitEffect(site.callee != nullptr ? Call : CallSystem, {}, Flow::kPause);
  if (site.callee != nullptr) call.info.effect = Effect::kCall;
  call.op.call = call.call = &site;
}

}  // namespace cudacheck::engine
