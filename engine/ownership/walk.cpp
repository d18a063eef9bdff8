#include "engine/ownership/walk.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "engine/ownership/access_log.h"
#include "engine/ownership/walk_state.h"

namespace cudacheck::engine::ownership {
namespace {

using enum Action;

// A step takes about as long as a warp's access does in the race check. Copying a state or joining
// two counts as a step for every few of its registers.
constexpr int64_t kMostSteps = 1 << 20, kRegistersPerStep = 8;
// The trip count of an unrolled loop is a quotient, which may be one less in the higher threads.
// Each such part of the threads gets a walk of its own.
constexpr int kMostDivisions = 3;

class Walk {
 public:
  Walk(const AddressSlice& slice, ThreadSet::Sizes grid, ThreadSet::Sizes block,
       std::span<const std::byte> parameters, std::span<const Range> objects)
      : slice_(slice),
        parameters_(parameters),
        log_(objects, slice.steps.size()),
        parts_{ThreadSet(grid, block)} {
    for (const Input& input : slice.inputs) inputs_.push_back({ValueOf(input, grid, block), 0});
  }

  ObjectSet Run() {
    while (!parts_.empty()) {
      everyone_ = parts_.back();
      parts_.pop_back();
      loops_.clear();
      waiting_[0] = {everyone_, std::vector<Value>(slice_.integers),
                     std::vector<Condition>(slice_.predicates, {everyone_, everyone_})};
      while (!waiting_.empty()) {
        auto first = waiting_.extract(waiting_.begin());
        Follow(first.key(), first.mapped());
        if (steps_left_ <= 0 || log_.open() == 0) return 0;
      }
    }
    return log_.KeptApart();
  }

 private:
  // How the last turn of a loop began.
  struct Turn {
    std::optional<WalkState> state;  // only if the turn before it had moved no access
    uint64_t moves = 0;
  };

  static Integer ValueOf(const Input& input, ThreadSet::Sizes grid, ThreadSet::Sizes block) {
    const int axis = int(input.value);
    switch (input.kind) {
      case Input::Kind::kConstant:
        return Linear::Constant(input.value);
      case Input::Kind::kThread:
        return block[axis] != 1 ? Linear::OfIndex(axis, kThread) : Linear();
      case Input::Kind::kBlock:
        return grid[axis] != 1 ? Linear::OfIndex(axis, kBlock) : Linear();
      case Input::Kind::kBlockSize:
        return Linear::Constant(block[axis]);
      case Input::Kind::kGridSize:
        return Linear::Constant(grid[axis]);
      default:
        return std::nullopt;
    }
  }

  // Goes on until the threads end, or others are to go first.
  void Follow(size_t place, WalkState& state) {
    while (!state.threads.empty() && --steps_left_ > 0 && log_.open() != 0) {
      if (!waiting_.empty() && waiting_.begin()->first <= place)
        return Wait(place, std::move(state));
      const Step& step = slice_.steps[place];
      const Condition runs = GuardOf(step, state);
      if (runs.may_hold.empty()) {
        ++place;
      } else if (step.action == kJump && runs.may_fail.empty()) {
        if (!Jump(std::exchange(place, step.offset), step.offset, state)) return;
      } else if (step.action == kJump) {
        WalkState taken = state;
        taken.threads = runs.may_hold;
        if (Jump(place++, step.offset, taken)) Wait(step.offset, std::move(taken));
        state.threads = runs.may_fail;
      } else {
        Execute(place++, runs, state);
      }
    }
  }

  static Condition GuardOf(const Step& step, const WalkState& state) {
    if (step.guard == Step::kNone) return {state.threads, {}};
    const Condition runs = Among(state.threads, state.predicates[step.guard]);
    return step.is_guard_negated ? runs.Opposite() : runs;
  }
  static Condition Among(const ThreadSet& threads, const Condition& condition) {
    return {threads & condition.may_hold, threads & condition.may_fail};
  }

  void ChargeForState() {
    steps_left_ -= (slice_.integers + 4 * slice_.predicates) / kRegistersPerStep;
  }

  void Wait(size_t place, WalkState&& state) {
    ChargeForState();
    if (const auto others = waiting_.find(place); others != waiting_.end()) {
      others->second.Join(state);
    } else {
      waiting_.emplace(place, std::move(state));
    }
  }

  // False if an earlier turn of the loop has covered these threads' next one.
  bool Jump(size_t from, size_t to, WalkState& state) {
    if (to > from) return true;
    const auto [entry, is_first] = loops_.try_emplace(to);
    Turn& last = entry->second;
    if (std::exchange(last.moves, log_.moves()) != log_.moves() || is_first) {
      last.state.reset();
      return true;
    }
    ChargeForState();
    if (last.state) state.Widen(*last.state, everyone_);
    return std::exchange(last.state, state) != state;
  }

  const Value& Source(const Step& step, int index, const WalkState& state) const {
    static constexpr Value kNoValue{.objects = 0};
    const int32_t source = step.sources[index];
    return source == Step::kNone ? kNoValue
           : source < 0          ? inputs_[~source]
                                 : state.integers[source];
  }

  void Execute(size_t place, const Condition& runs, WalkState& state) {
    const Step& step = slice_.steps[place];
    const bool is_certain = runs.may_fail.empty();
    if (GivesInteger(step.action)) {
      const Value value = IntegerOf(step, runs.may_hold, state);
      Value& result = state.integers[step.result];
      if (value.integer && value.integer->step() != 0 && Divide(step, state)) return;
      result = is_certain ? value : value.Or(result);
    } else if (GivesPredicate(step.action)) {
      const Condition condition = ConditionOf(step, runs.may_hold, state);
      Condition& result = state.predicates[step.result];
      result = is_certain ? condition : EitherOf(condition, result);
    } else if (step.action == kEnd) {
      state.threads = runs.may_fail;
    } else {
      Access(place, Source(step, 0, state), runs.may_hold);
    }
  }

  // Ends this walk if two others, for a part of the threads each, would know the step's quotient.
  bool Divide(const Step& step, WalkState& state) {
    if (divisions_ == kMostDivisions) return false;
    const std::optional<Condition> lower = WhereQuotientIsLower(
        step, Source(step, 0, state).integer, Source(step, 1, state).integer, everyone_);
    if (!lower || lower->may_hold.empty() || lower->may_fail.empty() ||
        !(lower->may_hold & lower->may_fail).empty()) {
      return false;
    }
    ++divisions_;
    parts_.push_back(lower->may_hold);
    parts_.push_back(lower->may_fail);
    waiting_.clear();
    state.threads = {};
    return true;
  }

  Value IntegerOf(const Step& step, const ThreadSet& threads, const WalkState& state) const {
    const Value &a = Source(step, 0, state), &b = Source(step, 1, state);
    if (step.action == kParameter) return Parameter(step, a.integer);
    if (step.action == kSelect) {
      const Condition first = Among(threads, state.predicates[step.sources[2]]);
      return first.may_fail.empty() ? a : first.may_hold.empty() ? b : a.Or(b);
    }
    const Value& c = Source(step, 2, state);
    Value value{Compute(step, a.integer, b.integer, c.integer, threads)};
    // A pointer has 64 bits, and so only the addend of a widening product can be one.
    if (step.action != kForget && (step.action != kLoad || step.to.bits != 64)) {
      value.objects = (step.to.bits == 64 ? c.objects : 0) |
                      (step.to.bits == 64 && step.from.bits == 64 ? a.objects | b.objects : 0);
    }
    return value;
  }

  Value Parameter(const Step& step, const Integer& base) const {
    const std::optional<int64_t> start = base ? base->constant() : std::nullopt;
    const uint64_t offset = start.value_or(0) + step.offset, bytes = step.to.bits / 8;
    if (!start || offset > parameters_.size() || bytes > parameters_.size() - offset) return {};
    int64_t bits = 0;
    std::memcpy(&bits, parameters_.data() + offset, bytes);
    const Integer value = Linear::Constant(bits);
    return {bytes == 8 ? value : ValueAs(step.to, value, everyone_), log_.ObjectsAt({bits, bits})};
  }

  Condition ConditionOf(const Step& step, const ThreadSet& threads, const WalkState& state) const {
    if (step.action == kForgetPredicate) return {everyone_, everyone_};
    if (step.action < kBoth)
      return Compare(step, Source(step, 0, state).integer, Source(step, 1, state).integer, threads);
    const Condition& a = state.predicates[step.sources[0]];
    if (step.action == kOpposite) return a.Opposite();
    const Condition& b = state.predicates[step.sources[1]];
    return step.action == kBoth ? Condition{a.may_hold & b.may_hold, a.may_fail | b.may_fail}
                                : Condition{a.may_hold | b.may_hold, a.may_fail & b.may_fail};
  }

  void Access(size_t place, const Value& base, const ThreadSet& threads) {
    const Step& step = slice_.steps[place];
    const Integer offset = Linear::Constant(step.offset);
    const Integer address = base.integer && offset ? base.integer->Plus(*offset) : std::nullopt;
    if (!address || step.action == kReach) return log_.GiveUp(base.objects);
    // A loaded index could span every object.
    const ObjectSet among = address->step() != 0 ? base.objects : Value::kAnyObject;
    log_.Add(place, {*address, threads, step.bytes, step.action == kWrite}, among);
  }

  const AddressSlice& slice_;
  const std::span<const std::byte> parameters_;
  std::vector<Value> inputs_;
  AccessLog log_;
  int64_t steps_left_ = kMostSteps;
  int divisions_ = 0;
  std::vector<ThreadSet> parts_;  // that have yet to be walked
  // Of the part at hand. The lowest place goes first, so that paths meet again.
  ThreadSet everyone_;
  std::map<size_t, WalkState> waiting_;
  std::map<size_t, Turn> loops_;  // by their first step
};

}  // namespace

ObjectSet ObjectsKeptApart(const AddressSlice& slice, ThreadSet::Sizes grid, ThreadSet::Sizes block,
                           std::span<const std::byte> parameters, std::span<const Range> objects) {
  if (std::ranges::max(grid) > kMostBlocksOfAxis) return 0;
  return Walk(slice, grid, block, parameters, objects).Run();
}

}  // namespace cudacheck::engine::ownership
