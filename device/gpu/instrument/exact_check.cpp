#include "device/gpu/instrument/exact_check.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/assertion.h"
#include "device/gpu/instrument/device_routines.h"
#include "device/gpu/instrument/layout.h"
#include "device/gpu/instrument/table_lookup.h"

namespace cudacheck::gpu {
namespace {

using ptx::Instruction;
using ptx::Type;

// A thread's first fault, in local memory.
constexpr char kKeptFault[] = "__cudacheck_kept";
struct KeptFault {
  static constexpr int kRootShift = 24;

  uint64_t distance;         // from the object's start
  uint64_t bounds[3];        // if there is no root
  uint32_t narrow_distance;  // which counts instead, if the root says so
  uint32_t site;             // SiteAndSize, and above it 1 + the index of the KeptRoot, or 0
  uint32_t faulty_rounds;    // of loops, since then
};
static_assert(ExactCheck::kMostDeferredSites << kSiteShift == 1 << KeptFault::kRootShift);

// A load that is left out gives 0, so a loop that searches past its object might never end. A
// thread therefore leaves its loops once it has faulted in this many of their rounds.
constexpr uint32_t kMostFaultyRounds = 1 << 17;

uint64_t SiteAndSize(const AccessCheck& check) { return check.site << kSiteShift | check.bytes; }

bool Ends(const Step& step) {
  return step.instruction() != nullptr && ptx::IsOneOf(*step.instruction(), {"ret", "exit"});
}

bool IsLeftOnlyAtItsEnd(std::span<const Step> steps) {
  absl::flat_hash_set<std::string_view> targets;
  for (const Step& step : steps) {
    if (const std::string* target = TargetOf(step)) targets.insert(*target);
    if (const std::string* label = LabelOf(step)) targets.erase(*label);
  }
  return targets.empty() && std::ranges::none_of(steps, Ends);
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

ExactCheck::ExactCheck(FunctionEntry& entry, const InstrumentedModule& module, Emitter& emitter)
    : entry_(entry),
      emitter_(emitter),
      clean_(module.defers ? emitter.NewRegister(Type::kPred) : ""),
      held_{emitter.NewRegister(Type::kPred), emitter.NewRegister(Type::kB32),
            emitter.NewRegister(Type::kB64), emitter.NewRegister(Type::kB32)},
      report_(emitter.NewName()) {
  if (!module.defers || module.tuning != Tuning::kFastToCompile) return;
  prepared_.emplace(entry, emitter);
  clean_ = held_.is_none;
  faulty_rounds_ = emitter.NewRegister(Type::kB32);
}

std::string ExactCheck::Examine(const std::string& address, const Bounds& bounds,
                                const ptx::Operand& site) {
  const std::string answer = emitter_.NewRegister(Type::kB32);
  emitter_.Call(kExamineRoutine,
                {{ToOperand(address)},
                 {bounds.low},
                 {bounds.size},
                 {bounds.note},
                 {site, Type::kB32},
                 {ToOperand(entry_.Launch())},
                 {entry_.calls()}},
                {answer});
  return emitter_.Compute("setp.eq.u32", answer, 0);
}

std::string ExactCheck::AddressOf(const AccessCheck& check) {
  const uint32_t bits = emitter_.BitsOf(check.base);
  return emitter_.ToGeneric(emitter_.Compute(Sized("add.s", bits), check.base, check.offset),
                            check.window);
}

AccessCheck ExactCheck::RoundOutwards(AccessCheck check) {
  const Bounds bounds = check.root ? entry_.BoundsOf(*check.root) : check.bounds;
  const int64_t bytes = check.bytes;
  const std::string low = emitter_.Compute("and.b64", bounds.low, -bytes);
  const std::string size = emitter_.Compute("sub.s64", bounds.low, low);
  emitter_.Emit("add.s64", size, size, bounds.size);
  emitter_.Emit("add.s64", size, size, bytes - 1);
  emitter_.Emit("and.b64", size, size, -bytes);
  check.root.reset();
  check.bounds = {ToOperand(low), ToOperand(size), bounds.note};
  return check;
}

void ExactCheck::StartRun() {
  if (defers() && !holds_to_end()) HoldNothing();
}

void ExactCheck::HoldNothing() {
  emitter_.Emit("setp.eq.u32", held_.is_none, 0, 0);
  // Otherwise the assembler would take these for live since the kernel's start.
  for (const std::string& name : {held_.site, held_.distance, held_.narrow_distance})
    emitter_.Emit(Sized("mov.b", emitter_.BitsOf(name)), name, 0);
}

void ExactCheck::Hold(const AccessCheck& check, const Position& position, bool is_biased,
                      const std::string& bad) {
  const auto follow = [&](const std::string& name, const auto& value) {
    emitter_.Emit(Sized("selp.b", emitter_.BitsOf(name)), name, value, name, held_.is_none);
  };
  uint64_t root_number = 0;
  if (check.root) {
    const KeptRoot root{*check.root, position.bits, is_biased};
    if (std::ranges::count(kept_roots_, root) == 0) kept_roots_.push_back(root);
    root_number = 1 + std::ranges::find(kept_roots_, root) - kept_roots_.begin();
  } else {
    const ptx::Guard is_first{emitter_.And(bad, emitter_.And(held_.is_none, clean_))};
    for (size_t i = 0; i < std::size(kBoundsWords); ++i) {
      const ptx::Operand word = At(kKeptFault, offsetof(KeptFault, bounds) + kWordBytes * i);
      emitter_.Emit("st.local.b64", word, check.bounds.*kBoundsWords[i]).guard = is_first;
    }
  }
  follow(position.bits == 64 ? held_.distance : held_.narrow_distance, position.distance);
  follow(held_.site, root_number << KeptFault::kRootShift | SiteAndSize(check));
  emitter_.Emit("mov.pred", held_.is_none, 0).guard = {bad};
}

std::string ExactCheck::Judge(const AccessCheck& check, const ptx::Guard& guard) {
  if (prepared_ && check.root && check.aligned) {
    const auto [fails, position] = prepared_->Compare(check);
    std::string bad = emitter_.And(fails, emitter_.Holds(guard));
    Hold(check, position, /*is_biased=*/position.has_flags, bad);
    return bad;
  }
  const Position position = PositionOf(check, check.offset, entry_, emitter_);
  Comparisons comparisons(emitter_);
  comparisons.RequireInside(position, check.bytes);
  if (!check.aligned) comparisons.RequireAligned(check.base, check.offset, check.bytes);
  const std::string fails = comparisons.Failed();
  std::string bad = emitter_.And(fails, emitter_.Holds(guard));

  if (!defers()) {
    const std::string judged = emitter_.NewName();
    emitter_.Branch(judged, {bad, /*negated=*/true});
    const std::string address = AddressOf(check);
    const Bounds bounds = check.root ? entry_.BoundsOf(*check.root) : check.bounds;
    emitter_.Emit("mov.pred", bad, Examine(address, bounds, ToOperand(SiteAndSize(check))));
    emitter_.Label(judged);
    return bad;
  }
  if (position.has_flags && !check.window) {
    // With kAbuts moved to the sign, this is negative for an access to the object before.
    const std::string abuts =
        emitter_.Compute("shl.b64", position.size, std::countl_zero(ObjectBounds::kAbuts));
    const ptx::Operand before = ToOperand(emitter_.Compute("and.b64", abuts, position.distance));
    bad = emitter_.Compute("setp.ge.and.s32", HighHalf(before, emitter_), 0, bad);
  }
  Hold(check, position, /*is_biased=*/false, bad);
  return bad;
}

void ExactCheck::AddUnless(Instruction access, const std::string& bad) {
  const bool always_runs = access.guard.empty();
  access.guard = always_runs ? ptx::Guard{bad, /*negated=*/true}
                             : ptx::Guard{emitter_.And(emitter_.Holds(access.guard),
                                                       emitter_.Holds({bad, /*negated=*/true}))};
  // Zeroing a destination beforehand tells the assembler that its old value is dead. One that the
  // access also reads, or that its guard may keep, can be zeroed only afterwards.
  absl::flat_hash_set<std::string> sources;
  ptx::ForEachSource(access, [&](const ptx::Operand& source) { sources.insert(source.name); });
  const auto zero = [&](const ptx::Guard& guard) {
    ptx::ForEachDestination(access, [&](const ptx::Operand& destination) {
      const uint32_t bits = emitter_.BitsOf(destination.name);
      const bool is_dead = always_runs && !sources.contains(destination.name);
      if (bits < 16 || bits > 64 || is_dead != guard.empty()) return;
      emitter_.Emit(Sized("mov.b", bits), destination.name, 0).guard = guard;
    });
  };
  zero({});
  emitter_.Add({access});
  zero({bad});
}

std::string ExactCheck::AddAccess(const Step& step) {
  const Instruction& access = *step.instruction();
  std::string bad;
  for (const AccessCheck& check : step.checks) {
    const std::string fails =
        Judge(ptx::MayOverhang(access) ? RoundOutwards(check) : check, access.guard);
    bad = emitter_.Or(bad, fails);
  }
  AddUnless(access, bad);
  return bad;
}

void ExactCheck::KeepHeldFault(const ptx::Guard& guard) {
  const auto keep = [&](const char* mnemonic, size_t offset, const auto& value) {
    emitter_.Emit(mnemonic, At(kKeptFault, offset), value).guard = guard;
  };
  keep("st.local.b64", offsetof(KeptFault, distance), held_.distance);
  keep("st.local.b32", offsetof(KeptFault, narrow_distance), held_.narrow_distance);
  keep("st.local.b32", offsetof(KeptFault, site), held_.site);
  keep("st.local.b32", offsetof(KeptFault, faulty_rounds), 0);
}

void ExactCheck::EndRun(const std::string& escape) {
  const std::string done = emitter_.NewName();
  emitter_.Branch(done, {held_.is_none});
  KeepHeldFault({clean_});
  emitter_.Emit("setp.ne.u32", clean_, 0, 0);
  if (!escape.empty()) {
    const ptx::Operand place = At(kKeptFault, offsetof(KeptFault, faulty_rounds));
    const std::string rounds =
        emitter_.Compute("add.u32", emitter_.Compute("ld.local.u32", place), 1);
    emitter_.Emit("st.local.u32", place, rounds);
    emitter_.Branch(escape, {emitter_.Compute("setp.gt.u32", rounds, kMostFaultyRounds)});
  }
  emitter_.Label(done);
}

void ExactCheck::Add(std::span<const Step> steps, const std::string& escape) {
  CHECK(IsLeftOnlyAtItsEnd(steps));
  // A step may be skipped, so the round's predicate is only ever set.
  const bool counts_rounds = holds_to_end() && !escape.empty();
  const std::string is_faulty = counts_rounds ? emitter_.Compute("setp.ne.u32", 0, 0) : "";
  for (const Step& step : steps) {
    if (!step.verdict.empty()) {
      const std::string failed = emitter_.Compute("setp.eq.u32", step.verdict, 0);
      AddUnless(*step.instruction(), emitter_.Compute("vote.sync.any.pred", failed, kWholeWarp));
    } else if (step.search) {
      SearchTableIf(step.doubt, *step.search, entry_.Launch(), emitter_);
    } else if (!step.checks.empty()) {
      const std::string bad = AddAccess(step);
      if (counts_rounds) emitter_.Emit("or.pred", is_faulty, is_faulty, bad);
    } else if (!ptx::IsPragma(step.statement)) {
      emitter_.Add({step.statement});
    }
  }
  if (counts_rounds) {
    emitter_.Emit("add.u32", faulty_rounds_, faulty_rounds_, 1).guard = {is_faulty};
    emitter_.Branch(escape, {emitter_.Compute("setp.gt.and.u32", faulty_rounds_, kMostFaultyRounds,
                                              is_faulty)});
  } else if (defers() && !holds_to_end()) {
    EndRun(escape);
  }
}

void ExactCheck::ReportKeptFault() {
  // The index is always 0, but the assembler cannot know that. Otherwise it would move the kept
  // words into registers, which is the cost that deferring is meant to avoid.
  const std::string start = emitter_.Compute("mov.u64", kKeptFault);
  const std::string index =
      emitter_.Compute("shr.u32", emitter_.Compute("mov.u32", "%dynamic_smem_size"), 31);
  const std::string kept = emitter_.Compute("mad.wide.u32", index, kWordBytes, start);
  const auto load = [&](const char* mnemonic, size_t offset) {
    return emitter_.Compute(mnemonic, At(kept, offset));
  };
  const std::string site = load("ld.local.u32", offsetof(KeptFault, site));
  const std::string distance = load("ld.local.u64", offsetof(KeptFault, distance));
  const std::string narrow = load("ld.local.u32", offsetof(KeptFault, narrow_distance));
  Bounds bounds;
  for (size_t i = 0; i < std::size(kBoundsWords); ++i) {
    (bounds.*kBoundsWords[i]).name =
        load("ld.local.u64", offsetof(KeptFault, bounds) + kWordBytes * i);
  }
  const std::string root_number = emitter_.Compute("shr.u32", site, KeptFault::kRootShift);
  for (size_t i = 0; i < kept_roots_.size(); ++i) {
    const ptx::Guard is_this{emitter_.Compute("setp.eq.u32", root_number, i + 1)};
    const Bounds of_root = entry_.BoundsOf(kept_roots_[i].root);
    for (const auto word : kBoundsWords)
      emitter_.Emit("mov.b64", bounds.*word, of_root.*word).guard = is_this;
    if (kept_roots_[i].bits != 64) emitter_.Emit("cvt.s64.s32", distance, narrow).guard = is_this;
    if (!kept_roots_[i].is_biased) continue;
    const std::string bias = emitter_.Compute("and.b64", of_root.size, ObjectBounds::kAbuts);
    emitter_.Emit("sub.s64", distance, distance, bias).guard = is_this;
  }
  const std::string address = emitter_.Compute("add.s64", bounds.low, distance);
  Examine(address, bounds,
          ToOperand(emitter_.Compute("and.b32", site, (1U << KeptFault::kRootShift) - 1)));
}

Code ExactCheck::Finish(Code code) {
  if (!defers()) return code;
  const absl::flat_hash_set<std::string> ends = LabelsOfEnds(code);
  if (prepared_) {
    const auto start = std::ranges::find_if_not(code, [](const Step& step) {
      return std::holds_alternative<ptx::Variable>(step.statement);
    });
    const Code prologue = prepared_->TakePrologue();
    code.insert(start, prologue.begin(), prologue.end());
  }
  emitter_.Reserve(2 * code.size());
  emitter_.Add({ptx::Variable{.space = ptx::StateSpace::kLocal,
                              .alignment = kWordBytes,
                              .name = kKeptFault,
                              .dimensions = {sizeof(KeptFault)}}});
  if (holds_to_end()) {
    HoldNothing();
    emitter_.Emit("mov.b32", faulty_rounds_, 0);
  } else {
    emitter_.Emit("setp.eq.u32", clean_, 0, 0);
  }
  for (Step& step : code) {
    const std::string* target = TargetOf(step);
    if (!Ends(step) && (target == nullptr || !ends.contains(*target))) {
      emitter_.Add(std::move(step));
      continue;
    }
    // Each way out gets its own exit. With a common one, the assembler would have threads that
    // return early wait there for those that still have barriers to pass.
    const ptx::Guard leaves = step.instruction()->guard;
    const std::string has_fault = emitter_.Holds({clean_, /*negated=*/true});
    emitter_.Branch(report_, {emitter_.And(has_fault, emitter_.Holds(leaves))});
    emitter_.Emit("exit").guard = leaves;
  }
  emitter_.Label(report_);
  if (holds_to_end()) KeepHeldFault({});
  ReportKeptFault();
  emitter_.Emit("exit");
  return emitter_.Take();
}

}  // namespace cudacheck::gpu
