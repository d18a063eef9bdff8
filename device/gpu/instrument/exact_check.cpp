#include "device/gpu/instrument/exact_check.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "device/gpu/instrument/device_routines.h"
#include "device/gpu/instrument/layout.h"

namespace cudacheck::gpu {
namespace {

using ptx::Instruction;
using ptx::Type;

// Five words: the address, the Bounds, and the site with the access's size.
constexpr char kKeptFault[] = "__cudacheck_kept";

std::string SiteAndSize(const Check& check) { return absl::StrCat(check.site * 256 + check.bytes); }

bool Ends(const Step& step) {
  return step.instruction() != nullptr && ptx::IsOneOf(*step.instruction(), {"ret", "exit"});
}

// The labels at which a thread does nothing but end.
absl::flat_hash_set<std::string> LabelsOfEnds(const Code& code) {
  absl::flat_hash_set<std::string> labels;
  bool ends = false;
  for (size_t i = code.size(); i-- > 0;) {
    if (const auto* label = std::get_if<ptx::Label>(&code[i].statement)) {
      if (ends) labels.insert(label->name);
    } else {
      ends = Ends(code[i]) && code[i].instruction()->guard.empty();
    }
  }
  return labels;
}

}  // namespace

ExactCheck::ExactCheck(FunctionEntry& entry, Builder& builder, bool defers)
    : entry_(entry),
      builder_(builder),
      pending_(defers ? builder.NewRegister(Type::kPred) : ""),
      report_(builder.NewName()) {}

std::string ExactCheck::Examine(const std::string& address, const Bounds& bounds,
                                const std::string& site) {
  const std::string answer = builder_.NewRegister(Type::kB32);
  builder_.Call(kExamineRoutine,
                {{8, address},
                 {8, bounds.low},
                 {8, bounds.size},
                 {8, bounds.note},
                 {4, site},
                 {8, entry_.Launch()},
                 {8, entry_.calls()}},
                {{4, answer}});
  return builder_.Value(Type::kPred, "setp.ne.u32 $0, $1, 0;", answer);
}

std::string ExactCheck::Defer(const std::string& address, const Bounds& bounds, const Check& check,
                              const std::string& escape) {
  const std::string distance =
      builder_.Value(Type::kB64, "sub.s64 $0, $1, $2;", address, bounds.low);
  std::string good = builder_.Value(Type::kPred, "setp.lt.u64 $0, $1, $2;", distance,
                                    builder_.Limit(bounds.size, check.bytes, 64));
  if (!check.aligned) {
    builder_.Emit("setp.eq.and.u64 $0, $1, 0, $0;", good,
                  builder_.Value(Type::kB64, "and.b64 $0, $1, $2;", address, check.bytes - 1));
  }
  if (!check.window) {
    const std::string abuts = builder_.Value(
        Type::kPred, "setp.ne.u64 $0, $1, 0;",
        builder_.Value(Type::kB64, "and.b64 $0, $1, $2;", bounds.size, ObjectBounds::kAbuts));
    builder_.Emit("setp.lt.and.u64 $0, $1, $2, $0; or.pred $3, $3, $0;", abuts, address, bounds.low,
                  good);
  }
  const std::string done = builder_.NewName();
  builder_.Emit("@$0 bra $1;", good, done);
  if (!escape.empty()) {
    const std::string reach = builder_.Value(Type::kB64, "and.b64 $0, $1, $2; add.s64 $0, $0, $3;",
                                             bounds.size, ObjectBounds::kSizeMask, 2 * kFarOutside);
    const std::string runs_away = builder_.Value(
        Type::kPred, "setp.ge.and.u64 $0, $1, $2, $3;",
        builder_.Value(Type::kB64, "add.s64 $0, $1, $2;", distance, kFarOutside), reach, pending_);
    builder_.Emit("@$0 bra $1;", runs_away, escape);
  }
  builder_.Emit("@$0 bra $1;", pending_, done);
  int offset = 0;
  for (const std::string& word :
       {address, bounds.low, bounds.size, bounds.note, SiteAndSize(check)}) {
    builder_.Emit("st.local.u64 [$0+$1], $2;", kKeptFault, std::exchange(offset, offset + 8), word);
  }
  builder_.Emit("setp.eq.u32 $0, 0, 0; $1:", pending_, done);
  return good;
}

void ExactCheck::AddGuarded(Instruction access, const std::string& good) {
  access.guard = good;
  access.guard_negated = false;
  // Zeroing first tells the assembler that the old values are dead, if the access needs none.
  absl::flat_hash_set<std::string> sources;
  ptx::ForEachSource(access, [&](const ptx::Operand& source) { sources.insert(source.name); });
  const auto zero = [&](bool is_source, const std::string& guard) {
    ptx::ForEachDestination(access, [&](const ptx::Operand& destination) {
      const uint32_t width = builder_.registers().WidthOf(destination.name);
      if (width < 2 || width > 8 || sources.contains(destination.name) != is_source) return;
      builder_.Emit("$0mov.b$1 $2, 0;", guard, 8 * width, destination.name);
    });
  };
  zero(false, "");
  builder_.Add({access});
  zero(true, absl::StrCat("@!", good, " "));
}

void ExactCheck::Add(const Step& step, const std::string& escape) {
  if (step.instruction() == nullptr) return;
  if (step.checks.empty()) return builder_.Add({step.statement});
  const Instruction& access = *step.instruction();
  const std::string skip = builder_.NewName();
  if (!access.guard.empty()) {
    builder_.Emit("@$0$1 bra $2;", access.guard_negated ? "" : "!", access.guard, skip);
  }
  std::string good;
  for (const Check& check : step.checks) {
    const uint32_t bits = 8 * builder_.registers().WidthOf(check.base);
    const std::string address =
        builder_.ToGeneric(builder_.Value(bits == 64 ? Type::kB64 : Type::kB32,
                                          "add.s$1 $0, $2, $3;", bits, check.base, check.offset),
                           check.window);
    const Bounds bounds = check.root ? entry_.BoundsOf(*check.root) : check.bounds;
    const std::string passes = pending_.empty() ? Examine(address, bounds, SiteAndSize(check))
                                                : Defer(address, bounds, check, escape);
    good =
        good.empty() ? passes : builder_.Value(Type::kPred, "and.pred $0, $1, $2;", good, passes);
  }
  AddGuarded(access, good);
  if (!access.guard.empty()) builder_.Emit("$0:", skip);
}

Code ExactCheck::Finish(Code code) {
  if (pending_.empty()) return code;
  const absl::flat_hash_set<std::string> ends = LabelsOfEnds(code);
  builder_.Emit(".local .align 8 .b8 $0[40]; setp.ne.u32 $1, 0, 0;", kKeptFault, pending_);
  for (Step& step : code) {
    const std::string* target = TargetOf(step);
    if (!Ends(step) && (target == nullptr || !ends.contains(*target))) {
      builder_.Add(std::move(step));
      continue;
    }
    // Each way out gets its own exit. With a common one, the assembler would have threads that
    // return early wait there for those that still have barriers to pass.
    const Instruction& leave = *step.instruction();
    std::string reports = pending_;
    if (!leave.guard.empty()) {
      reports = builder_.Value(
          Type::kPred, leave.guard_negated ? "not.pred $0, $1;" : "mov.pred $0, $1;", leave.guard);
      builder_.Emit("and.pred $0, $0, $1;", reports, pending_);
    }
    builder_.Emit("@$0 bra $1; $2exit;", reports, report_, GuardOf(leave));
  }
  builder_.Emit("$0:", report_);
  // An index that only looks variable keeps the assembler from holding the words in registers.
  const std::string place =
      builder_.Value(Type::kB64, "mad.wide.u32 $0, $1, 8, $2;",
                     builder_.Value(Type::kB32, "shr.u32 $0, $1, 31;",
                                    builder_.Value(Type::kB32, "mov.u32 $0, %dynamic_smem_size;")),
                     builder_.Value(Type::kB64, "mov.u64 $0, $1;", kKeptFault));
  const auto kept = [&](int word) {
    return builder_.Value(Type::kB64, "ld.local.u64 $0, [$1+$2];", place, 8 * word);
  };
  const std::string address = kept(0);
  const Bounds bounds{kept(1), kept(2), kept(3)};
  Examine(address, bounds, builder_.Value(Type::kB32, "cvt.u32.u64 $0, $1;", kept(4)));
  builder_.Emit("exit;");
  return builder_.Take();
}

}  // namespace cudacheck::gpu
