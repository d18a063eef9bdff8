#include "engine/instructions/fragments.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_join.h"
#include "base/assertion.h"
#include "engine/instructions/instructions.h"
#include "engine/run/collectives.h"

namespace cudacheck::engine {
namespace {

constexpr uint32_t kTileRows = 8, kLanesInRow = 4, kWordBytes = sizeof(uint32_t);

FragmentLayout::Place PlaceInQuads(FragmentLayout::Quads quads, uint32_t lane, uint32_t index) {
  // Lanes 4p to 4p + 3 have the upper half of product p, and those 16 further on its lower half.
  const uint32_t top = lane / 4 % 4 * kTileRows + lane / 16 * 4;
  if (quads == FragmentLayout::Quads::kAlongRow) return {top + lane % 4, index};
  if (quads == FragmentLayout::Quads::kAlongColumn) return {top + index, lane % 4};
  return {top + (lane & 1) + (index & 2), (index & 4) + (lane & 2) + (index & 1)};
}

template <uint32_t kUnit>
void MoveUnits(std::byte* __restrict to, const std::byte* __restrict from,
               std::span<const uint16_t> sources) {
#pragma GCC unroll 8
  for (const uint16_t source : sources)
    std::memcpy(std::exchange(to, to + kUnit), from + source, kUnit);
}

// Empty, and the instruction refused, unless there are enough for the layout.
std::span<const ptx::Operand> RegistersOf(Builder& b, const ptx::Operand& operand,
                                          const FragmentLayout& layout, uint32_t most_rows) {
  const auto registers = ElementsOf(operand);
  const size_t rows = registers.size() * (layout.bits == 64 ? 2 : 1);
  const uint32_t needed = layout.bytes() / kRowBytes;
  const bool repeats = b.opcode() == "wmma" && layout.bits == 16 && rows == 8;
  if (needed != 0 && needed <= most_rows && (rows == needed || repeats)) return registers;
  b.Refuse();
  return {};
}

}  // namespace

FragmentLayout FragmentLayout::Of(Matrix matrix, ptx::MatrixShape shape, Element element) {
  // A GPU multiplies 16 rows by 8 columns, so it does a wide product as the transposed, tall one.
  const bool is_wide = shape.n > shape.m;
  const uint32_t bits = std::max(ptx::BitsOf(element), 8u);
  if (matrix == Matrix::kC) {
    return {shape.m, shape.n, bits, std::min(std::max(shape.m, shape.n), 16u), 2, is_wide};
  }
  const uint32_t rows = matrix == Matrix::kA ? shape.m : shape.n;
  const bool is_left = (matrix == Matrix::kA) != is_wide;
  return {rows, shape.k * ptx::BitsOf(element) / bits, bits,
          is_left ? std::min(rows, 16u) : kTileRows, std::max(32 / bits, 1u)};
}

FragmentLayout::Place FragmentLayout::PlaceOf(uint32_t lane, uint32_t index) const {
  if (quads != Quads::kNo) return PlaceInQuads(quads, lane, index);
  const uint32_t down = strip / kTileRows;
  const uint32_t across = std::max((is_transposed ? rows : columns) / (kLanesInRow * run), 1u);
  const uint32_t tile = index / run;
  const uint32_t row =
      tile / (down * across) * strip + tile % down * kTileRows + lane / kLanesInRow;
  const uint32_t column =
      (tile / down % across * kLanesInRow + lane % kLanesInRow) * run + index % run;
  return is_transposed ? Place{column, row} : Place{row, column};
}

Rearrangement::Rearrangement(const std::vector<uint16_t>& sources) : unit_(16) {
  for (size_t byte = 1; byte < sources.size(); ++byte) {
    while (byte % unit_ != 0 && sources[byte] != sources[byte - 1] + 1) unit_ /= 2;
  }
  CHECK(sources.size() % unit_ == 0);
  for (size_t byte = 0; byte < sources.size(); byte += unit_) units_.push_back(sources[byte]);
}

Rearrangement Rearrangement::Gathering(
    const FragmentLayout& layout, absl::FunctionRef<uint32_t(FragmentLayout::Place)> number_of) {
  std::vector<uint16_t> sources(layout.bytes());
  const uint32_t size = layout.bits / 8;
  for (uint32_t byte = 0; byte < sources.size(); ++byte) {
    const uint32_t in_lane = byte / kRowBytes * kWordBytes + byte % kWordBytes;
    const uint32_t number = number_of(layout.PlaceOf(byte / kWordBytes % kLanes, in_lane / size));
    CHECK(number * size < sources.size());
    sources[number * size + in_lane % size] = byte;
  }
  return Rearrangement(sources);
}

Rearrangement Rearrangement::Inverse() const {
  std::vector<uint16_t> sources(bytes());
  for (uint32_t byte = 0; byte < sources.size(); ++byte) sources[SourceOf(byte)] = byte;
  return Rearrangement(sources);
}

[[gnu::noinline]] void Rearrangement::Apply(void* to, const void* from) const {
  constexpr std::array kMoves{MoveUnits<1>, MoveUnits<2>, MoveUnits<4>, MoveUnits<8>,
                              MoveUnits<16>};
  kMoves[std::countr_zero(unit_)](static_cast<std::byte*>(to), static_cast<const std::byte*>(from),
                                  units_);
}

UndefinedRows::UndefinedRows(Warp& warp, std::span<const Row<uint32_t>> rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const RegisterShadows::Key key = RegisterShadows::OfRow(&rows[i]);
    const ShadowRow* row = warp.shadows.Find(key);
    if (row == nullptr) continue;
    any_ = true;
    bits_.resize(rows.size() * kLanes);
    words_.resize(bits_.size());
    for (const int lane : Lanes(row->lanes)) {
      words_[i * kLanes + lane] = row->values[lane];
      bits_[i * kLanes + lane] = row->values[lane].bits;
    }
    warp.shadows.Define(key, kAllLanes);
  }
}

std::optional<ptx::MatrixShape> TakeShape(Builder& b) {
  for (const std::string& modifier : b.instruction().modifiers) {
    const std::optional<ptx::MatrixShape> shape = ptx::ShapeNamed(modifier);
    if (shape && b.Take(modifier)) return shape;
  }
  return std::nullopt;
}

std::vector<Element> TakeElements(Builder& b) {
  std::vector<Element> elements;
  for (const std::string& modifier : b.instruction().modifiers) {
    const std::optional<Element> element = ptx::ElementNamed(modifier);
    if (element && b.Take(modifier)) elements.push_back(*element);
  }
  return elements;
}

Value FragmentRow(Builder& b, Matrix matrix, uint32_t index) {
  constexpr std::array kStarts{offsetof(Fragments, a), offsetof(Fragments, b),
                               offsetof(Fragments, c)};
  const uint32_t start = offsetof(Exchange, fragments) + kStarts[int(matrix)];
  return b.Fixed({Bank::kExchange, start + index * kRowBytes}, Width::k32);
}

void EmitFragmentIn(Builder& b, Matrix rows, const ptx::Operand& registers,
                    const FragmentLayout& layout) {
  const uint32_t most = rows == Matrix::kA ? Fragments::kRowsOfA : Fragments::kRows;
  const std::span<const ptx::Operand> parts = RegistersOf(b, registers, layout, most);
  for (uint32_t i = 0; !parts.empty() && i < layout.bytes() / kRowBytes; ++i) {
    if (layout.bits == 64) {
      EmitWordOf(b, FragmentRow(b, rows, i), b.Source(parts[i / 2], Type::kF64), i % 2);
    } else {
      b.Copy(FragmentRow(b, rows, i), b.Source(parts[i], Type::kF32));
    }
  }
}

void EmitFragmentOut(Builder& b, const ptx::Operand& registers, const FragmentLayout& layout) {
  const std::span<const ptx::Operand> parts = RegistersOf(b, registers, layout, Fragments::kRows);
  const auto row = [&](uint32_t i) {
    return FragmentRow(b, Matrix::kC, i % (layout.bytes() / kRowBytes));
  };
  for (uint32_t i = 0; i < parts.size(); ++i) {
    if (layout.bits == 64) {
      EmitJoin(b, b.Result(parts[i], Type::kF64), row(2 * i), row(2 * i + 1));
    } else {
      b.Copy(b.Result(parts[i], Type::kB32), row(i));
    }
  }
}

void EmitConvergence(Builder& b) {
  Op& op = b.EmitEffect(MatrixCollectiveHandler, {}, Flow::kPause).op;
  op.mode.variant = kMatrix;
  op.plan = nullptr;
}

void EmitPlan(Builder& b, absl::FunctionRef<std::unique_ptr<MatrixPlan>()> make) {
  if (b.has_refused()) return;  // the layouts may make no sense
  std::unique_ptr<MatrixPlan>& plan =
      b.kernel().matrix_plans[b.opcode() + absl::StrJoin(b.instruction().modifiers, ".")];
  if (plan == nullptr) plan = make();
  EmitConvergence(b);
  b.last_op().op.plan = plan.get();
}

}  // namespace cudacheck::engine
