#include "device/gpu/instrument/check_pass.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "device/gpu/instrument/counted_loop.h"
#include "device/gpu/instrument/exact_check.h"
#include "device/gpu/instrument/segment.h"

namespace cudacheck::gpu {
namespace {

using ptx::Instruction;
using ptx::Type;
using Change = CountedLoop::Change;

// These bound the registers that early addresses take, and the depth of our own recursion.
constexpr size_t kMostGroups = 16;
constexpr size_t kMostSteps = 1024;
constexpr int64_t kWidestGroup = 1 << 24;

// Accesses to one object at constant distances from each other: one comparison covers them.
struct Group {
  const Check* first = nullptr;
  size_t index = 0;  // of its step
  Version origin, object, guard;
  bool guard_negated = false;
  int64_t base = 0;                  // the first's register, from the origin
  int64_t begin = 0, end = 0;        // the bytes touched, from that register
  const Check* unaligned = nullptr;  // the access whose alignment implies that of the others
  int64_t unaligned_at = 0;
};

// Every cycle through a step has a backward branch that spans it.
std::vector<bool> MayBeInLoop(std::span<const Step> code) {
  std::vector<bool> spanned(code.size());
  absl::flat_hash_map<std::string, size_t> labels;
  for (size_t i = 0; i < code.size(); ++i) {
    if (const auto* label = std::get_if<ptx::Label>(&code[i].statement)) labels[label->name] = i;
    const std::string* target = TargetOf(code[i]);
    if (const auto earlier = target != nullptr ? labels.find(*target) : labels.end();
        earlier != labels.end()) {
      std::fill(spanned.begin() + earlier->second, spanned.begin() + i, true);
    }
  }
  return spanned;
}

class CheckPass {
 public:
  CheckPass(bool defers, FunctionEntry& entry, Builder& builder, CheckCounts& counts)
      : entry_(entry), builder_(builder), exact_(entry, builder, defers), counts_(counts) {}

  Code Run(std::span<const Step> code) {
    const std::vector<bool> in_loop = MayBeInLoop(code);
    while (!code.empty()) {
      size_t size = 0;
      while (size < std::min(code.size(), kMostSteps) && IsStraight(code[size])) ++size;
      size_t taken = std::max<size_t>(size, 1);
      if (std::ranges::all_of(code.first(size), [](const Step& s) { return s.checks.empty(); })) {
        for (const Step& step : code.first(taken)) builder_.Add({step.statement});
      } else if (const Segment segment(code.first(size));
                 LeadsToLabel(code.subspan(size)) && AddLoop(segment, *code[size].instruction())) {
        ++taken;
      } else if (LeadsToLabel(code.subspan(size)) && !code[size].instruction()->guard.empty()) {
        // By the loop's own way out, since any other keeps its threads from meeting again behind
        // it.
        const std::string after = builder_.NewName();
        AddSegment(segment, after);
        builder_.Add({code[taken++].statement});
        builder_.Emit("$0:", after);
      } else {
        AddSegment(segment, in_loop[in_loop.size() - code.size()] ? exact_.report() : "");
      }
      label_ = std::get_if<ptx::Label>(&code[taken - 1].statement);
      code = code.subspan(taken);
    }
    SetAside();
    std::ranges::move(slow_, std::back_inserter(fast_));
    return exact_.Finish(std::move(fast_));
  }

 private:
  static bool IsStraight(const Step& step) {
    if (const Instruction* instruction = step.instruction())
      return ptx::IsThreadLocal(*instruction);
    const auto* directive = std::get_if<ptx::Directive>(&step.statement);
    return directive != nullptr && directive->text.starts_with(".pragma");
  }

  bool LeadsToLabel(std::span<const Step> rest) const {
    const std::string* target = rest.empty() ? nullptr : TargetOf(rest.front());
    return label_ != nullptr && target != nullptr && *target == label_->name;
  }

  void SetAside(bool slow = false) {
    std::ranges::move(builder_.Take(), std::back_inserter(slow ? slow_ : fast_));
  }

  static void Join(std::vector<Group>& groups, const Segment& segment, size_t index,
                   const Check& check) {
    const Instruction& instruction = *segment.steps()[index].instruction();
    const auto [origin, base] = segment.Origin(check.base, index);
    const Group alone{.first = &check,
                      .index = index,
                      .origin = origin,
                      .object = segment.Origin(check.bounds.low, index).first,
                      .guard = segment.VersionAt(instruction.guard, index),
                      .guard_negated = instruction.guard_negated,
                      .base = base,
                      .begin = check.offset,
                      .end = check.offset + check.bytes,
                      .unaligned = check.aligned ? nullptr : &check,
                      .unaligned_at = check.offset};
    for (Group& group : groups) {
      if (group.origin != origin || group.object != alone.object || group.guard != alone.guard ||
          group.guard_negated != alone.guard_negated || group.first->root != check.root ||
          group.first->window != check.window) {
        continue;
      }
      const int64_t at = base - group.base + check.offset;
      if (std::abs(at - group.begin) > kWidestGroup) continue;
      if (!check.aligned && group.unaligned != nullptr &&
          (at - group.unaligned_at) % std::min(check.bytes, group.unaligned->bytes) != 0) {
        continue;
      }
      group.begin = std::min(group.begin, at);
      group.end = std::max<int64_t>(group.end, at + check.bytes);
      if (!check.aligned && (group.unaligned == nullptr || check.bytes > group.unaligned->bytes)) {
        group.unaligned = &check;
        group.unaligned_at = at;
      }
      return;
    }
    groups.push_back(alone);
  }

  // Adds the group's failure to the predicate `bad`, which may be empty.
  void Compare(const Group& group, Lookahead& ahead, std::string& bad) {
    const Check& check = *group.first;
    std::string address = ahead.Compute(check.base, group.index);
    uint32_t bits = 8 * builder_.registers().WidthOf(address);
    std::optional<Bounds> bounds;
    if (check.root && check.window)
      bounds = entry_.BoundsInWindow(*check.root, *check.window, bits);
    if (!bounds) {
      address = builder_.ToGeneric(address, check.window);
      bits = 64;
      bounds = check.root ? entry_.BoundsOf(*check.root)
                          : Bounds{ahead.Compute(check.bounds.low, group.index),
                                   ahead.Compute(check.bounds.size, group.index)};
    }
    const auto compute = [&](const char* operation, const std::string& a, const auto& b) {
      return builder_.Value(bits == 64 ? Type::kB64 : Type::kB32, "$1$2 $0, $3, $4;", operation,
                            bits, a, b);
    };
    const std::string distance =
        compute("sub.s", address, compute("sub.s", bounds->low, group.begin));
    const std::string limit = builder_.Limit(bounds->size, group.end - group.begin, bits);
    const std::string fails =
        builder_.Value(Type::kPred, "setp.ge.u$1 $0, $2, $3;", bits, distance, limit);
    if (group.unaligned != nullptr) {
      const int64_t mask = group.unaligned->bytes - 1;
      builder_.Emit("setp.ne.or.u$0 $1, $2, $3, $1;", bits, fails, compute("and.b", address, mask),
                    -group.unaligned_at & mask);
    }
    if (!group.guard.name.empty()) {
      std::string guard = ahead.Compute(group.guard.name, group.index);
      if (group.guard_negated) guard = builder_.Value(Type::kPred, "not.pred $0, $1;", guard);
      builder_.Emit("and.pred $0, $0, $1;", fails, guard);
    }
    bad = bad.empty() ? fails : builder_.Value(Type::kPred, "or.pred $0, $1, $2;", bad, fails);
  }

  static bool CanCompare(const Step& step, size_t index, Lookahead& ahead) {
    return ahead.CanCompute(step.instruction()->guard, index) &&
           std::ranges::all_of(step.checks, [&](const Check& check) {
             return ahead.CanCompute(check.base, index) &&
                    ahead.CanCompute(check.bounds.low, index) &&
                    ahead.CanCompute(check.bounds.size, index);
           });
  }

  // Checks, before the step `start`, all that can be known there. Returns where a failure leads.
  std::string AddCheckPoint(const Segment& segment, size_t start, std::vector<bool>& checked,
                            absl::flat_hash_map<size_t, ptx::Operand>& loaded) {
    // A load that an earlier point has made is not made again: it might give another value.
    std::vector<bool> loadable = checked;
    for (const auto& [index, registers] : loaded) loadable[index] = false;
    Lookahead ahead(segment, start, &loadable, builder_);
    std::vector<Group> groups;
    for (size_t i = start; i < checked.size(); ++i) {
      const Step& step = segment.steps()[i];
      if (checked[i] || !CanCompare(step, i, ahead)) continue;
      std::vector<Group> more = groups;
      for (const Check& check : step.checks) Join(more, segment, i, check);
      if (more.size() > kMostGroups) continue;
      groups = std::move(more);
      checked[i] = true;
    }
    std::string bad, label = builder_.NewName();
    for (const Group& group : groups) Compare(group, ahead, bad);
    builder_.Emit("@$0 bra $1;", bad, label);
    counts_.inline_checks += groups.size();
    for (const auto& [index, registers] : ahead.copies()) {
      if (segment.steps()[index].instruction()->opcode == "ld") loaded[index] = registers;
    }
    return label;
  }

  void AddSegment(const Segment& segment, const std::string& escape) {
    const std::span<const Step> steps = segment.steps();
    std::vector<bool> checked(steps.size());
    size_t first = steps.size(), last = 0;
    for (size_t i = 0; i < steps.size(); ++i) {
      checked[i] = steps[i].checks.empty();
      if (checked[i]) continue;
      first = std::min(first, i);
      last = i;
    }
    std::vector<std::string> entries(steps.size());
    absl::flat_hash_map<size_t, ptx::Operand> loaded;
    const std::string rejoin = builder_.NewName();
    for (size_t i = 0; i < steps.size(); ++i) {
      if (!checked[i]) entries[i] = AddCheckPoint(segment, i, checked, loaded);
      if (const auto early = loaded.find(i); early != loaded.end()) {
        Move(steps[i].instruction()->operands[0], early->second);
      } else {
        builder_.Add({steps[i].statement});
      }
      if (i == last) builder_.Emit("$0:", rejoin);
    }
    SetAside();
    for (size_t i = first; i <= last; ++i) {
      if (!entries[i].empty()) builder_.Emit("$0:", entries[i]);
      exact_.Add(steps[i], escape);
    }
    builder_.Emit("bra $0;", rejoin);
    SetAside(true);
  }

  void Move(const ptx::Operand& to, const ptx::Operand& from) {
    for (size_t i = 0; i < to.parts.size(); ++i) Move(to.parts[i], from.parts[i]);
    if (to.name.empty()) return;
    builder_.Emit("mov.b$0 $1, $2;", 8 * builder_.registers().WidthOf(to.name), to.name, from.name);
  }

  // If every address moves by a constant step, its first and its last round stand for all.
  bool AddLoop(const Segment& body, const Instruction& branch) {
    CountedLoop loop(body, branch, builder_);
    if (!loop.IsCounted()) return false;
    std::vector<Group> groups;
    for (size_t i = 0; i < body.steps().size(); ++i) {
      const Step& step = body.steps()[i];
      for (const Check& check : step.checks) {
        if (!(check.aligned || check.in_step) || loop.ChangeOf(check.base, i) == Change::kOther) {
          return false;
        }
        for (const std::string& name :
             {check.bounds.low, check.bounds.size, step.instruction()->guard}) {
          if (loop.ChangeOf(name, i) != Change::kNone) return false;
        }
        Join(groups, body, i, check);
      }
    }
    Lookahead first(body, 0, nullptr, builder_), last(body, 0, nullptr, builder_);
    std::string bad = loop.LookAtLastRound(first, last);
    for (const Group& group : groups) {
      Compare(group, first, bad);
      Compare(group, last, bad);
    }
    const std::string fast = builder_.NewName(), slow = builder_.NewName(),
                      done = builder_.NewName();
    builder_.Emit("@$0 bra $1; $2:", bad, slow, fast);
    for (const Step& step : body.steps()) builder_.Add({step.statement});
    builder_.Emit("$0bra $1; $2:", GuardOf(branch), fast, done);
    SetAside();
    builder_.Emit("$0: .pragma \"nounroll\";", slow);
    for (const Step& step : body.steps()) exact_.Add(step, done);
    builder_.Emit("$0bra $1; bra $2;", GuardOf(branch), slow, done);
    SetAside(true);
    counts_.inline_checks += groups.size();
    ++counts_.hoisted_loops;
    return true;
  }

  FunctionEntry& entry_;
  Builder& builder_;
  ExactCheck exact_;
  CheckCounts& counts_;
  const ptx::Label* label_ = nullptr;  // if one directly precedes the code at hand
  Code fast_, slow_;
};

}  // namespace

Code PlaceChecks(const Code& code, bool defers, FunctionEntry& entry, Builder& builder,
                 CheckCounts& counts) {
  return CheckPass(defers, entry, builder, counts).Run(code);
}

}  // namespace cudacheck::gpu
