// cp.async, bulk copies and their kin. Each is carried out at once by the thread that starts it, so
// there is nothing to wait for. It is made of ordinary loads and stores, which every check sees.
#include "engine/instructions/instructions.h"
#include "engine/run/lanewise.h"

namespace cudacheck::engine {
namespace {

// The unit of a bulk copy, and the alignment that it needs.
constexpr uint32_t kBulkBytes = 16;

bool IsAtLeast(uint32_t value, uint32_t least) { return value >= least; }

Value EmitIsAtLeast(Builder& b, Value value, uint32_t least) {
  return b.Compute(Lanewise<IsAtLeast>(), Spread::kCompute, Width::kPredicate,
                   {value, b.Constant(least)});
}

void EmitIncrease(Builder& b, Value value, int64_t step) {
  const Width width = b.body()[value].width;
  VirtualOp& sum = b.Emit(IntegerHandler<std::plus<>>(width), Spread::kAdd, value,
                          {value, b.Constant(step, width)});
  if (width == Width::k64) sum.derivation = Derivation::kSum;
}

// Calls `emit` for a loop over the whole units in `bytes`, with the places moved on to the unit.
template <size_t kPlaces>
void ForEachUnit(Builder& b, std::array<Location, kPlaces> places, Value bytes, uint32_t unit,
                 const auto& emit) {
  for (Location& place : places) {
    if (place.base == Value::kNone) return b.Refuse();
    const Value start = place.base;
    b.Copy(place.base = b.Temporary(b.body()[start].width), start);
  }
  const Value left = b.Temporary(Width::k32);
  b.Copy(left, bytes);
  b.While([&] { return EmitIsAtLeast(b, left, unit); },
          [&] {
            std::apply(emit, places);
            for (const Location& place : places) EmitIncrease(b, place.base, unit);
            EmitIncrease(b, left, -int64_t{unit});
          });
}

// These two make one access of 1, 4, 8 or 16 bytes.
void EmitCopy(Builder& b, const Location& to, const Location& from, uint32_t bytes) {
  const Type type = bytes == 1 ? Type::kB8 : Type::kB32;
  std::vector<Value> words((bytes + 3) / 4);
  for (Value& word : words) word = b.Temporary(Width::k32);
  EmitLoad(b, from, type, words);
  EmitStore(b, to, type, words);
}
void EmitZeros(Builder& b, const Location& to, uint32_t bytes) {
  EmitStore(b, to, Type::kB32, std::vector<Value>(bytes / 4, b.Constant(0)));
}

void EmitCopyLoop(Builder& b, const Location& to, const Location& from, Value bytes,
                  uint32_t unit) {
  ForEachUnit<2>(b, {to, from}, bytes, unit, [&](const Location& target, const Location& source) {
    EmitCopy(b, target, source, unit);
  });
}

void EmitReductionLoop(Builder& b, const Location& to, const Location& from, Value bytes) {
  const std::optional<AtomicOperation> operation = TakeAtomicOperation(b);
  if (!operation || operation->compares || operation->type == Type::kB128) return b.Refuse();
  ForEachUnit<2>(b, {to, from}, bytes, ptx::SizeOf(operation->type),
                 [&](const Location& target, const Location& source) {
                   const Value value = b.Temporary(WidthOf(operation->type));
                   EmitLoad(b, source, operation->type, {&value, 1});
                   EmitAtomic(b, target, *operation, value, value);
                 });
}

// A fourth operand says how many bytes are read, or is a predicate that says that none are. The
// rest of the destination gets zeros.
void LowerSmallCopy(Builder& b) {
  b.TakeOneOf({"ca", "cg"});
  const size_t operands = b.operand_count() - TakeCacheHints(b);
  const uint32_t size = b.operand(2).value;
  const Location to = b.Locate(b.operand(0), b.TakeSpace(), 4);
  const Location from = b.Locate(b.operand(1), b.TakeSpace(), 4);
  if (size != 4 && size != 8 && size != 16) return b.Refuse();
  Value read = b.Constant(size);
  if (operands > 3 && b.IsPredicate(b.operand(3))) {
    const Value all = std::exchange(read, b.Temporary(Width::k32));
    EmitSelect(b, read, b.Constant(0), all, b.Source(3, Type::kPred));
  } else if (operands > 3) {
    read = b.Source(3, Type::kU32);
  }
  if (b.body()[read].constant == size) return EmitCopy(b, to, from, size);
  const Value whole = EmitIsAtLeast(b, read, size);
  b.If(whole, [&] { EmitCopy(b, to, from, size); });
  b.If(EmitNot(b, whole), [&] {
    EmitZeros(b, to, size);
    EmitCopyLoop(b, to, from, read, 1);
  });
}

// The hardware counts whole units. So the rest of an odd size is not copied, and a barrier that
// expects it waits for ever.
void LowerBulkCopy(Builder& b) {
  if (b.Has("tensor")) return b.Refuse("tensor maps");
  if (b.Has("multicast::cluster")) return b.Refuse("thread block clusters");
  if (b.Has("prefetch")) return LowerHint(b);
  TakeCacheHints(b);
  const Location to = b.Locate(b.operand(0), b.TakeSpace(), kBulkBytes);
  const Location from = b.Locate(b.operand(1), b.TakeSpace(), kBulkBytes);
  const Value bytes = b.Temporary(Width::k32);
  EmitLogic(b, Logic::kAnd, bytes, b.Source(2, Type::kU32), b.Constant(~(kBulkBytes - 1)));
  if (b.Take("reduce")) {
    EmitReductionLoop(b, to, from, bytes);
  } else {
    EmitCopyLoop(b, to, from, bytes, kBulkBytes);
  }
  if (b.TakeOneOf({"bulk_group", "mbarrier::complete_tx::bytes"}) == 1) {
    EmitCompleteBytes(b, b.operand(3), bytes);
  }
}

}  // namespace

void LowerAsyncCopy(Builder& b) {
  if (!b.Take("async")) return b.Refuse();
  if (b.Take("mbarrier")) return LowerMbarrier(b);
  const bool is_bulk = b.Take("bulk");
  if (b.TakeOneOf({"commit_group", "wait_group", "wait_all"}) >= 0) {
    b.Take("read");
    return b.SkipOperandsFrom(0);
  }
  is_bulk ? LowerBulkCopy(b) : LowerSmallCopy(b);
}

void LowerBulkStore(Builder& b) {
  constexpr uint32_t kUnit = 8;
  b.Take("weak");
  if (b.body()[b.Source(2, Type::kU32)].constant != 0) return b.Refuse();
  ForEachUnit<1>(b, {b.Locate(b.operand(0), b.TakeSpace(), kUnit)}, b.Source(1, Type::kU32), kUnit,
                 [&](const Location& to) { EmitZeros(b, to, kUnit); });
}

// A block may ask to take over the work of one that has not started. PTX lets any such request
// fail, and here all do, so that each block runs as itself.
void LowerLaunchControl(Builder& b) {
  if (b.Take("try_cancel") && b.Take("async") && b.Take("mbarrier::complete_tx::bytes") &&
      b.Take("b128")) {
    EmitZeros(b, b.Locate(b.operand(0), b.TakeSpace(), kBulkBytes), kBulkBytes);
    return EmitCompleteBytes(b, b.operand(1), b.Constant(kBulkBytes));
  }
  if (!b.Take("query_cancel") || !b.Take("is_canceled") || !b.Take("pred") || !b.Take("b128")) {
    return b.Refuse();
  }
  const Value answer = b.Temporary(Width::k32);
  EmitResize(b, answer, b.Halves(b.operand(1))[0], Type::kU32);
  b.Copy(b.Result(0, Type::kPred), EmitIsAtLeast(b, answer, 1));
}

}  // namespace cudacheck::engine
