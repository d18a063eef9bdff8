#include "device/gpu/instrument/counted_loop.h"

#include <algorithm>

#include "ptx/instructions.h"
#include "ptx/printer.h"

namespace cudacheck::gpu {

using ptx::Instruction;
using ptx::Operand;
using ptx::Type;

CountedLoop::CountedLoop(const Segment& body, const Instruction& branch, Builder& builder)
    : body_(body), builder_(builder), feasible_(body, 0, nullptr, builder) {
  FindTest(branch);
}

void CountedLoop::FindTest(const Instruction& branch) {
  const std::optional<size_t> index =
      body_.VersionAt(branch.guard, body_.steps().size()).definition;
  if (!index || !feasible_.CanCompute(branch.guard, body_.steps().size())) return;
  const Instruction& test = *body_.steps()[*index].instruction();
  const Type type = ptx::SourceType(test).value_or(Type::kPred);
  if (test.opcode != "setp" || test.operands.size() != 3 || !test.operands[0].parts.empty() ||
      !ptx::IsInteger(type) || ptx::SizeOf(type) < 4) {
    return;
  }
  const Change left = ChangeOf(test.operands[1].name, *index);
  const Change right = ChangeOf(test.operands[2].name, *index);
  if (std::min(left, right) != Change::kNone || std::max(left, right) != Change::kLinear) return;
  counter_ = left == Change::kLinear ? 1 : 2;
  const bool less = test.Has("lt") || test.Has("le"), greater = test.Has("gt") || test.Has("ge");
  ordered_ = less || greater;
  if (!ordered_ && !test.Has(branch.guard_negated ? "eq" : "ne")) return;
  rising_ = (less == (counter_ == 1)) != branch.guard_negated;
  inclusive_ = (test.Has("le") || test.Has("ge")) != branch.guard_negated;
  test_ = &test;
  test_index_ = *index;
}

CountedLoop::Change CountedLoop::ChangeOf(const std::string& name, size_t index) {
  if (!feasible_.CanCompute(name, index)) return Change::kOther;
  const std::optional<size_t> definition = body_.VersionAt(name, index).definition;
  if (!definition) return ChangeOfCarried(name);
  if (const auto known = steps_.find(*definition); known != steps_.end()) return known->second;
  const Change change = ChangeOfStep(*definition);
  return steps_[*definition] = change;
}

CountedLoop::Change CountedLoop::ChangeOfStep(size_t index) {
  const Instruction& step = *body_.steps()[index].instruction();
  Change most = Change::kNone;
  ptx::ForEachSource(
      step, [&](const Operand& source) { most = std::max(most, ChangeOf(source.name, index)); });
  if (most != Change::kLinear) return most;
  const auto steady = [&](size_t operand) {
    return operand < step.operands.size() &&
           ChangeOf(step.operands[operand].name, index) == Change::kNone;
  };
  const auto is_wide_integer = [](std::optional<Type> type) {
    return type && ptx::IsInteger(*type) && ptx::SizeOf(*type) >= 4;
  };
  const bool linear = ptx::IsOneOf(step, {"mov", "add", "sub", "cvt", "cvta", "neg"}) ||
                      (step.opcode == "shl" && steady(2)) ||
                      (ptx::IsOneOf(step, {"mul", "mad"}) && (steady(1) || steady(2)));
  const bool plain =
      is_wide_integer(ptx::ResultType(step)) && is_wide_integer(ptx::SourceType(step)) &&
      !step.Has("hi") && !step.Has("sat") &&
      std::ranges::all_of(step.operands, [](const Operand& o) { return o.parts.empty(); });
  return linear && plain ? Change::kLinear : Change::kOther;
}

CountedLoop::Change CountedLoop::ChangeOfCarried(const std::string& name) {
  const size_t end = body_.steps().size();
  if (!body_.VersionAt(name, end).definition) return Change::kNone;
  if (body_.Origin(name, end) == std::pair(Version{name}, int64_t{0})) return Change::kNone;
  // It counts as irregular while it is being examined, which ends cycles.
  const auto [entry, first] = carried_.emplace(name, Change::kOther);
  if (!first) return entry->second;
  const bool linear = feasible_.CanCompute(name, end) && builder_.registers().WidthOf(name) >= 4 &&
                      AddsConstantTo(name, body_.VersionAt(name, end));
  return carried_[name] = linear ? Change::kLinear : Change::kOther;
}

bool CountedLoop::AddsConstantTo(const std::string& name, const Version& version) {
  if (!version.definition) return version.name == name;
  const size_t index = *version.definition;
  const Instruction& step = *body_.steps()[index].instruction();
  if (step.modifiers.size() != 1 || !ptx::IsInteger(ptx::ResultType(step).value_or(Type::kPred)) ||
      !step.operands[0].parts.empty()) {
    return false;
  }
  const auto carries = [&](size_t operand) {
    return AddsConstantTo(name, body_.VersionAt(step.operands[operand].name, index));
  };
  // Only what the loop never assigns: asking ChangeOf would remember provisional answers.
  const auto steady = [&](size_t operand) {
    return !body_.VersionAt(step.operands[operand].name, body_.steps().size()).definition;
  };
  if (step.opcode == "mov") return step.operands.size() == 2 && carries(1);
  if (step.operands.size() != 3) return false;
  if (ptx::IsOneOf(step, {"add", "sub"}) && steady(2)) return carries(1);
  return step.opcode == "add" && steady(1) && carries(2);
}

std::string CountedLoop::StepOf(const std::string& name, Lookahead& first) {
  const uint32_t bits = 8 * builder_.registers().WidthOf(name);
  return builder_.Value(bits == 64 ? Type::kB64 : Type::kB32, "sub.s$1 $0, $2, $3;", bits,
                        first.Compute(name, body_.steps().size()), name);
}

std::string CountedLoop::LookAtLastRound(Lookahead& first, Lookahead& last) {
  Lookahead second(body_, 0, nullptr, builder_);
  for (const auto& [name, change] : carried_) {
    if (change == Change::kLinear)
      second.Substitute(name, first.Compute(name, body_.steps().size()));
  }
  const Type tested = ptx::SourceType(*test_).value_or(Type::kS32);
  const uint32_t bits = 8 * ptx::SizeOf(tested);
  const Type type = bits == 64 ? Type::kB64 : Type::kB32;
  const auto operand = [&](Lookahead& round, size_t position) {
    Operand value = test_->operands[position];
    if (!value.name.empty()) value.name = round.Compute(value.name, test_index_);
    std::string text;
    ptx::Append(text, value);
    return text;
  };
  const auto compute = [&](const char* format, const std::string& a, const std::string& b) {
    return builder_.Value(type, format, bits, a, b);
  };
  const std::string start = operand(first, counter_), limit = operand(first, 3 - counter_);
  const std::string next = operand(second, counter_);
  const bool falling = ordered_ && !rising_;
  const std::string step =
      compute("sub.s$1 $0, $2, $3;", falling ? start : next, falling ? next : start);
  std::string distance =
      compute("sub.s$1 $0, $2, $3;", falling ? start : limit, falling ? limit : start);

  // `rounds` counts those after the first.
  std::string rounds, failed;
  if (ordered_) {
    if (!inclusive_) distance = compute("sub.s$1 $0, $2, $3;", distance, "1");
    const auto goes_on = [&](const std::string& counter) {
      return builder_.Value(Type::kPred, "setp.$1.$2$3 $0, $4, $5;", inclusive_ ? "le" : "lt",
                            ptx::IsSigned(tested) ? "s" : "u", bits, rising_ ? counter : limit,
                            rising_ ? limit : counter);
    };
    const std::string again = goes_on(start);
    rounds = compute("div.u$1 $0, $2, $3;", distance, compute("max.s$1 $0, $2, $3;", step, "1"));
    builder_.Emit("add.s$0 $1, $1, 1; selp.b$0 $1, $1, 0, $2;", bits, rounds, again);
    failed = builder_.Value(Type::kPred, "setp.le.and.s$1 $0, $2, 0, $3;", bits, step, again);
    // A counter that wraps, as an unsigned one does below 0, goes on past its last round.
    const std::string end = builder_.Value(type, "mad.lo.s$1 $0, $2, $3, $4;", bits, rounds,
                                           compute("sub.s$1 $0, $2, $3;", next, start), start);
    builder_.Emit("or.pred $0, $0, $1;", failed, goes_on(end));
  } else {
    failed = builder_.Value(Type::kPred, "setp.eq.s$1 $0, $2, 0;", bits, step);
    rounds = compute("div.s$1 $0, $2, $3;", distance,
                     builder_.Value(type, "selp.b$1 $0, 1, $2, $3;", bits, step, failed));
    builder_.Emit("setp.ne.or.s$0 $1, $2, $3, $1;", bits, failed,
                  compute("mul.lo.s$1 $0, $2, $3;", rounds, step), distance);
  }
  builder_.Emit("setp.lt.or.s$0 $1, $2, 0, $1;", bits, failed, rounds);

  for (const auto& [name, change] : carried_) {
    if (change != Change::kLinear) continue;
    const uint32_t width = 8 * builder_.registers().WidthOf(name);
    const Type held = width == 64 ? Type::kB64 : Type::kB32;
    const std::string count = builder_.Value(held, "cvt.u$1.u$2 $0, $3;", width, bits, rounds);
    last.Substitute(name, builder_.Value(held, "mad.lo.s$1 $0, $2, $3, $4;", width,
                                         StepOf(name, first), count, name));
  }
  return failed;
}

}  // namespace cudacheck::gpu
