#include "device/gpu/instrument/table_lookup.h"

#include <bit>
#include <cstddef>

#include "device/gpu/instrument/comparison.h"
#include "device/gpu/instrument/device_routines.h"
#include "device/gpu/instrument/layout.h"

namespace cudacheck::gpu {
namespace {

using ptx::Type;

ptx::Operand PairOf(const std::string& first, const std::string& second) {
  return {.kind = ptx::Operand::Kind::kVector, .parts = {ToOperand(first), ToOperand(second)}};
}

// Loads from the table. A kernel that streams through its arrays would push the table out of the
// GPU's second cache, and each step of a look-up would then wait for memory.
class TableReader {
 public:
  TableReader(bool has_cache_hints, Emitter& emitter) : emitter_(emitter) {
    if (has_cache_hints) policy_ = emitter.Compute("createpolicy.fractional.L2::evict_last.b64");
  }

  void Load(const char* type, const ptx::Operand& to, const ptx::Operand& from) const {
    if (policy_.empty()) {
      emitter_.Emit(absl::StrCat("ld.global.nc.", type), to, from);
    } else {
      emitter_.Emit(absl::StrCat("ld.global.nc.L2::cache_hint.", type), to, from, policy_);
    }
  }

  std::string Load(const char* type, Type of_result, const ptx::Operand& from) const {
    std::string result = emitter_.NewRegister(of_result);
    Load(type, ToOperand(result), from);
    return result;
  }

 private:
  Emitter& emitter_;
  std::string policy_;
};

std::string EntryOf(const std::string& pointer, const TableReader& table, Emitter& emitter) {
  const std::string state =
      emitter.Compute("ld.const.u64", At(kLinksName, kWordBytes * kStateLink));
  const std::string page =
      emitter.Compute("cvt.u32.u64", emitter.Compute("shr.u64", pointer, TableSlot::kPageShift));
  const std::string slot = emitter.Compute(
      "mad.wide.u32", emitter.Compute("and.b32", page, DeviceState::kTableSlots - 1),
      sizeof(TableSlot), state);
  const std::string block = emitter.NewRegister(Type::kB64), mask = emitter.NewRegister(Type::kB64);
  table.Load("v2.u64", PairOf(block, mask), At(slot, offsetof(DeviceState, table)));

  static_assert(sizeof(TableSlot::Cell) == 2);
  const std::string granule = emitter.Compute("shr.u32", emitter.Compute("cvt.u32.u64", pointer),
                                              TableSlot::kGranuleShift - 1);
  const std::string offset =
      emitter.Compute("and.b32", granule, emitter.Compute("cvt.u32.u64", mask));
  const std::string cell = table.Load(
      "u16", Type::kB32, At(emitter.Compute("mad.wide.u32", offset, 1, block), sizeof(TableEntry)));
  return emitter.Compute("mad.wide.u32", cell, sizeof(TableEntry), block);
}

}  // namespace

void SearchTable(const TableSearch& search, const std::string& launch, Emitter& emitter) {
  constexpr uint64_t kSlack = 1;  // a pointer to an object's end belongs to it
  emitter.Call(kFindRoutine,
               {{ToOperand(search.pointer)}, {ToOperand(launch)}, {ToOperand(kSlack)}},
               {search.low, search.size});
}

void SearchTableIf(const std::string& doubt, const TableSearch& search, const std::string& launch,
                   Emitter& emitter) {
  const std::string done = emitter.NewName();
  emitter.Branch(done, {doubt, /*negated=*/true});
  SearchTable(search, launch, emitter);
  emitter.Label(done);
}

void LookUpInline(const TableSearch& search, const std::string& launch, bool has_cache_hints,
                  Emitter& emitter) {
  const TableReader table(has_cache_hints, emitter);
  const std::string entry = EntryOf(search.pointer, table, emitter);
  const std::string listed_size = emitter.NewRegister(Type::kB64);
  table.Load("v2.u64", PairOf(search.low, listed_size), At(entry));
  const std::string born = table.Load("u32", Type::kB32, At(entry, offsetof(TableEntry, born)));

  const std::string distance = emitter.Compute("sub.s64", search.pointer, search.low);
  // A shifted pointer is no likelier to land a multiple of 4 GB into an object than at its start.
  const std::string is_start =
      emitter.Compute("setp.eq.u32", emitter.Compute("cvt.u32.u64", distance), 0);
  const std::string kept =
      emitter.Compute("selp.b64", ~ObjectBounds::kMayBeShifted, ~ObjectBounds::kAbuts, is_start);
  emitter.Emit("and.b64", search.size, listed_size, kept);
  emitter.last().refines_flags = true;

  std::string doubt = emitter.Compute(
      "setp.ge.u64", distance, emitter.Compute("and.b64", listed_size, ObjectBounds::kSizeMask));
  // The object is too young, or freed, if one of these is negative.
  const std::string age = emitter.Compute("sub.s32", emitter.Compute("cvt.u32.u64", launch), born);
  const std::string freed = emitter.Compute("shl.b32", HighHalf(ToOperand(listed_size), emitter),
                                            std::countl_zero(ObjectBounds::kFreed));
  doubt = emitter.Compute("setp.lt.or.s32", emitter.Compute("or.b32", age, freed), 0, doubt);
  Step& last = emitter.AddPlaceholder();
  last.doubt = doubt;
  last.search = std::make_shared<TableSearch>(search);
}

}  // namespace cudacheck::gpu
