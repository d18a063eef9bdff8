#include "engine/ownership/address_slice.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "ptx/control_flow.h"
#include "ptx/instructions.h"

namespace cudacheck::engine::ownership {
namespace {

using enum Action;
using Names = std::initializer_list<std::pair<std::string_view, Action>>;
using Kind = ptx::Operand::Kind;

std::optional<Action> Named(Names names, std::string_view name) {
  const auto found = std::ranges::find(names, name, &Names::value_type::first);
  return found != names.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<IntegerType> AsInteger(std::optional<ptx::Type> type) {
  if (!type || !ptx::IsInteger(*type) || ptx::SizeOf(*type) > 8) return std::nullopt;
  return IntegerType{uint8_t(8 * ptx::SizeOf(*type)), ptx::IsSigned(*type)};
}

bool IsGlobal(const ptx::MemoryAccess& access) {
  return access.space.value_or(ptx::StateSpace::kGlobal) == ptx::StateSpace::kGlobal;
}

// Empty unless its effect on its one result is modelled.
std::optional<Action> ActionOf(const ptx::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  if (!ptx::HasScalarOperands(instruction) ||
      std::ranges::any_of(instruction.operands, &ptx::Operand::negated)) {
    return std::nullopt;
  }
  if (ptx::ResultType(instruction) == ptx::Type::kPred) {
    if (std::ranges::count(instruction.operands, Kind::kInteger, &ptx::Operand::kind) != 0)
      return std::nullopt;
    return Named({{"and", kBoth}, {"or", kEither}, {"not", kOpposite}}, opcode);
  }
  if (!AsInteger(ptx::ResultType(instruction)) || !AsInteger(ptx::SourceType(instruction)))
    return std::nullopt;
  if (opcode == "ld") return instruction.Has("param") ? kParameter : kLoad;
  if (opcode == "cvta") return instruction.Has("global") ? std::optional(kCopy) : std::nullopt;
  if (opcode == "setp" && instruction.operands.size() == 3) {
    return Named({{"lt", kLess},
                  {"gt", kLess},
                  {"le", kNoMore},
                  {"ge", kNoMore},
                  {"eq", kEqual},
                  {"ne", kUnequal}},
                 instruction.modifiers.front());
  }
  const auto is_understood = [](const std::string& modifier) {
    return modifier == "lo" || modifier == "wide" || AsInteger(ptx::TypeNamed(modifier));
  };
  if (!std::ranges::all_of(instruction.modifiers, is_understood)) return std::nullopt;
  return Named({{"mov", kCopy},
                {"cvt", kConvert},
                {"selp", kSelect},
                {"add", kAdd},
                {"sub", kSubtract},
                {"neg", kNegate},
                {"mul", kMultiply},
                {"mad", kMultiplyAdd},
                {"div", kDivide},
                {"rem", kRemainder},
                {"shl", kShiftLeft},
                {"shr", kShiftRight},
                {"and", kAnd},
                {"or", kOr},
                {"not", kNot},
                {"min", kMin},
                {"max", kMax}},
               opcode);
}

class Slicer {
 public:
  Slicer(const ptx::Function& kernel, const AddressSlice::ParameterOffsets& parameters)
      : body_(kernel.body), parameters_(parameters), flow_(ptx::ControlFlowOf(kernel)) {}

  std::optional<AddressSlice> Run() {
    for (size_t i = 0; i < body_.size(); ++i) {
      if (const auto* label = std::get_if<ptx::Label>(&body_[i])) labels_[label->name] = i;
      const auto* instruction = std::get_if<ptx::Instruction>(&body_[i]);
      if (instruction == nullptr) continue;
      if (instruction->opcode == "brx" || ptx::HasUndescribedAccess(*instruction))
        return std::nullopt;
      ptx::ForEachDestination(*instruction, [&](const ptx::Operand& destination) {
        definitions_[destination.name].push_back(i);
      });
    }
    for (size_t i = 0; i < body_.size(); ++i) AddEffects(i);
    while (!pending_.empty()) {
      const auto [name, is_predicate] = pending_.back();
      pending_.pop_back();
      for (const size_t statement : definitions_[name])
        AddDefinition(statement, name, is_predicate);
    }
    LayOut();
    return std::move(slice_);
  }

 private:
  int32_t Register(const std::string& name, bool is_predicate) {
    uint32_t& count = is_predicate ? slice_.predicates : slice_.integers;
    const auto [entry, is_new] = registers_.try_emplace({name, is_predicate}, count);
    if (is_new) pending_.push_back(entry->first);
    count += is_new;
    return entry->second;
  }

  Input InputOf(const ptx::Operand& operand) const {
    using enum Input::Kind;
    const int64_t own = operand.kind == Kind::kAddress ? 0 : operand.value;
    if (operand.name.empty() && operand.kind != Kind::kFloat32 && operand.kind != Kind::kFloat64)
      return {kConstant, own};
    if (const auto found = parameters_.find(operand.name); found != parameters_.end())
      return {kConstant, found->second + own};
    for (const auto& [name, kind] : {std::pair("%tid.", kThread),
                                     {"%ctaid.", kBlock},
                                     {"%ntid.", kBlockSize},
                                     {"%nctaid.", kGridSize}}) {
      const int axis = operand.name.starts_with(name) ? operand.name.back() - 'x' : -1;
      if (axis >= 0 && own == 0) return {kind, axis};
    }
    return {};
  }

  // Of an address, only its base.
  int32_t Source(const ptx::Operand& operand) {
    const bool is_bare = operand.kind == Kind::kAddress || operand.value == 0;
    if (is_bare && definitions_.contains(operand.name))
      return Register(operand.name, /*is_predicate=*/false);
    slice_.inputs.push_back(InputOf(operand));
    return ~int32_t(slice_.inputs.size() - 1);
  }

  void Add(size_t statement, Step step) {
    const ptx::Guard& guard = std::get<ptx::Instruction>(body_[statement]).guard;
    if (!guard.empty()) step.guard = Register(guard.name, /*is_predicate=*/true);
    step.is_guard_negated = guard.negated;
    steps_of_[statement].push_back(step);
  }

  void AddEffects(size_t statement) {
    const auto* instruction = std::get_if<ptx::Instruction>(&body_[statement]);
    if (instruction == nullptr) return;
    if (instruction->opcode == "bra")
      Add(statement, {.action = kJump, .offset = labels_.at(instruction->operands[0].name)});
    if (ptx::IsOneOf(*instruction, {"ret", "exit", "trap"})) Add(statement, {.action = kEnd});
    const bool is_plain = ptx::IsOneOf(*instruction, {"ld", "ldu", "st", "atom", "red"});
    for (const ptx::MemoryAccess& access : ptx::AccessesOf(*instruction)) {
      if (!IsGlobal(access)) continue;
      const ptx::Operand& address = instruction->operands[access.operand];
      const bool reads = access.kind == ptx::MemoryAccess::Kind::kRead;
      Add(statement, {.action = !is_plain || access.length ? kReach
                                : reads                    ? kRead
                                                           : kWrite,
                      .sources = {Source(address), Step::kNone, Step::kNone},
                      .offset = address.value,
                      .bytes = access.size});
    }
  }

  void AddDefinition(size_t statement, const std::string& name, bool is_predicate) {
    const auto& instruction = std::get<ptx::Instruction>(body_[statement]);
    const std::optional<Action> action = ActionOf(instruction);
    Step step{.action = is_predicate ? kForgetPredicate : kForget,
              .result = Register(name, is_predicate)};
    if (!action || GivesPredicate(*action) != is_predicate) return Add(statement, step);
    step.action = *action;
    step.from = AsInteger(ptx::SourceType(instruction)).value_or(IntegerType());
    step.to = AsInteger(ptx::ResultType(instruction)).value_or(IntegerType());
    if (instruction.Has("wide")) step.to.bits *= 2;
    for (size_t i = 1; i < instruction.operands.size() && *action != kLoad; ++i) {
      const ptx::Operand& operand = instruction.operands[i];
      const bool takes_predicate = *action >= kBoth || (*action == kSelect && i == 3);
      step.sources.at(i - 1) =
          takes_predicate ? Register(operand.name, /*is_predicate=*/true) : Source(operand);
      if (*action == kParameter) step.offset = operand.value;
    }
    if (instruction.HasAny({"gt", "ge"})) std::swap(step.sources[0], step.sources[1]);
    Add(statement, step);
  }

  void LayOut() {
    const std::vector<uint32_t> order = ptx::FindLoops(flow_);
    std::vector<Step>& steps = slice_.steps;
    std::vector<int64_t> first_step_of(flow_.size());
    for (size_t i = 0; i < order.size(); ++i) {
      const uint32_t statement = order[i];
      first_step_of[statement] = int64_t(steps.size());
      steps.insert(steps.end(), steps_of_[statement].begin(), steps_of_[statement].end());
      const bool goes_on = std::ranges::count(flow_[statement].successors, statement + 1) != 0;
      if (statement == body_.size()) {
        steps.push_back({.action = kEnd});
      } else if (goes_on && (i + 1 == order.size() || order[i + 1] != statement + 1)) {
        steps.push_back({.action = kJump, .offset = statement + 1});
      }
      slice_.has_loops |= flow_[statement].in_loop;
    }
    for (Step& step : steps) {
      if (step.action == kJump) step.offset = first_step_of[step.offset];
    }
    steps.push_back({.action = kEnd});
  }

  const std::vector<ptx::Statement>& body_;
  const AddressSlice::ParameterOffsets& parameters_;
  ptx::ControlFlowGraph flow_;
  absl::flat_hash_map<std::string, int64_t> labels_;
  absl::node_hash_map<std::string, std::vector<size_t>> definitions_;
  // By name, and whether it is a predicate.
  absl::flat_hash_map<std::pair<std::string, bool>, int32_t> registers_;
  std::vector<std::pair<std::string, bool>> pending_;      // whose definitions have no steps yet
  std::vector<std::vector<Step>> steps_of_{flow_.size()};  // by statement
  AddressSlice slice_;
};

}  // namespace

std::optional<AddressSlice> AddressSlice::Of(const ptx::Function& kernel,
                                             const ParameterOffsets& parameters) {
  return Slicer(kernel, parameters).Run();
}

bool MayReachGlobalMemory(const ptx::Instruction& instruction) {
  return ptx::HasUndescribedAccess(instruction) ||
         std::ranges::any_of(ptx::AccessesOf(instruction), IsGlobal);
}

}  // namespace cudacheck::engine::ownership
