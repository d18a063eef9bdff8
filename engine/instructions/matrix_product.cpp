// wmma.mma and mma. The plan gathers the fragments into dense matrices, multiplies those, and deals
// the result out again.
#include <algorithm>

#include "engine/code/dispatch.h"
#include "engine/instructions/fragments.h"
#include "engine/instructions/instructions.h"
#include "engine/instructions/matrix_arithmetic.h"
#include "engine/instructions/small_floats.h"
#include "engine/run/launch_state.h"
#include "engine/run/undefined_values.h"

namespace cudacheck::engine {
namespace {

struct ProductPlan : MatrixPlan {
  ProductForm form;
  Multiplier multiply = nullptr;
  Rearrangement a, b, c;  // into DenseOperands
  Rearrangement d;        // out of it
};

bool HasIntegers(const ProductForm& form) { return form.a <= Element::kS32; }

// The undefined elements of one dense operand. Those of less than a byte are taken a byte at a
// time.
class UndefinedElements {
 public:
  UndefinedElements(Warp& warp, std::span<const Row<uint32_t>> rows, const Rearrangement& gathering,
                    Element element)
      : rows_(warp, rows), gathering_(gathering), size_(std::max(ptx::BitsOf(element) / 8, 1u)) {
    if (any()) gathering.Apply(bits_.data(), rows_.bits());
  }

  bool any() const { return rows_.any(); }
  // Empty if the element is defined.
  Taint TaintOf(uint32_t element) const {
    for (uint32_t byte = element * size_; any() && byte < (element + 1) * size_; ++byte) {
      if (bits_[byte] != 0) return rows_.At(gathering_.SourceOf(byte)).taint;
    }
    return {};
  }

 private:
  const UndefinedRows rows_;
  const Rearrangement& gathering_;
  const uint32_t size_;
  std::array<uint8_t, sizeof(DenseOperands::a)> bits_;
};

// A result depends on a row of A, a column of B and its own element of C. As in ordinary
// arithmetic, an integer zero gives a defined product, but a float's does not: garbage may be a
// NaN.
[[gnu::noinline]] void SpreadToResults(Warp& warp, const ProductPlan& plan,
                                       const DenseOperands& dense) {
  const ProductForm& form = plan.form;
  Fragments& fragments = warp.exchange.fragments;
  const UndefinedElements a(warp, fragments.a, plan.a, form.a),
      b(warp, fragments.b, plan.b, form.b), c(warp, fragments.c, plan.c, form.c);
  if (!a.any() && !b.any() && !c.any()) return;
  const uint32_t m = form.shape.m, n = form.shape.n;
  const uint32_t depth = form.shape.k * std::min(ptx::BitsOf(form.a), 8u) / 8;
  const bool zeros_define = HasIntegers(form) && form.sums != ProductForm::Sums::kDifferentBits;
  std::array<Taint, sizeof(DenseOperands::c) / 2> taints;
  for (uint32_t i = 0; i < form.products * m * n; ++i) taints[i] = c.TaintOf(i);
  for (uint32_t row = 0; row < form.products * m; ++row) {
    for (uint32_t k = 0; k < depth; ++k) {
      const uint32_t in_a = row * depth + k;
      const Taint left = a.TaintOf(in_a);
      for (uint32_t column = 0; (left || b.any()) && column < n; ++column) {
        Taint& result = taints[row * n + column];
        if (result) continue;
        const uint32_t in_b =
            HasIntegers(form) ? column * depth + k : (row / m * depth + k) * n + column;
        const Taint right = b.TaintOf(in_b);
        if (zeros_define &&
            ((!left && dense.a[in_a] == std::byte{0}) || (!right && dense.b[in_b] == std::byte{0})))
          continue;
        result = left ? left : right;
      }
    }
  }
  const uint32_t size = ptx::BitsOf(form.d) / 8;
  for (uint32_t word = 0; word < plan.d.bytes() / 4; ++word) {
    Undefined value;
    for (const uint32_t half : {0, 1}) {
      if (const Taint taint = taints[plan.d.SourceOf(4 * word + 2 * half) / size])
        value = {value.bits | 0xFFFFu << 16 * half, taint.Computed()};
    }
    if (value) SetUndefined(warp, &fragments.c[word / kLanes], word % kLanes, value);
  }
}

const Op* MultiplyMatrices(Warp& warp, const Op* op) {
  const auto& plan = *static_cast<const ProductPlan*>(op->plan);
  Fragments& fragments = warp.exchange.fragments;
  DenseOperands dense;
  plan.a.Apply(dense.a.data(), fragments.a.data());
  plan.b.Apply(dense.b.data(), fragments.b.data());
  plan.c.Apply(dense.c.data(), fragments.c.data());
  if (warp.tainted) SpreadToResults(warp, plan, dense);
  if (warp.launch->settings.rehearses) {
    constexpr uint32_t kTermsForAnOp = 64;  // they take about as long
    const ptx::MatrixShape shape = plan.form.shape;
    warp.launch->rehearsed_ops += shape.m * shape.n * shape.k / kTermsForAnOp;
  }
  const bool is_directed = plan.form.rounding != Rounding::kNearest;
  if (is_directed) SetRounding(plan.form.rounding);
  plan.multiply(plan.form, dense);
  if (is_directed) SetRounding(Rounding::kNearest);
  plan.d.Apply(fragments.c.data(), dense.c.data());
  return op + 1;
}

// Whether PTX has this shape for factors of so many bits.
bool IsShapeOf(bool is_wmma, ptx::MatrixShape shape, Element factor) {
  const uint32_t depth = shape.k * ptx::BitsOf(factor);  // a tile has 128 bits in each row
  if (shape.m == 8 && shape.n == 8) {
    if (shape.k == 4) return factor == Element::kF64 || (factor == Element::kF16 && !is_wmma);
    return depth == 128 && factor <= Element::kU8;
  }
  if (is_wmma != (shape.m * shape.n == 256)) return false;
  if (factor == Element::kF64) return !is_wmma && shape.k <= 16;
  return depth == 128 || depth == 256;
}

bool FitTogether(const ProductForm& form) {
  const auto are_sums = [&](auto... elements) {
    return ((form.c == elements) || ...) && ((form.d == elements) || ...);
  };
  if (ptx::BitsOf(form.a) != ptx::BitsOf(form.b) || HasIntegers(form) != (form.b <= Element::kS32))
    return false;
  if (ptx::BitsOf(form.a) > 8 && form.a != form.b) return false;
  if (HasIntegers(form)) return form.a != Element::kS32 && are_sums(Element::kS32);
  if (form.a <= Element::kF16) return are_sums(Element::kF16, Element::kF32);
  return form.a == Element::kF64 ? are_sums(Element::kF64)
                                 : form.a != Element::kF32 && are_sums(Element::kF32);
}

std::optional<ProductForm> TakeProductForm(Builder& b) {
  const bool is_wmma = b.opcode() == "wmma";
  const std::optional<ptx::MatrixShape> shape = TakeShape(b);
  std::vector<Element> types = TakeElements(b);
  // wmma does not name factors of f16.
  if (is_wmma && types.size() == 2) types.insert(types.begin() + 1, 2, Element::kF16);
  if (!shape || types.size() != 4) return std::nullopt;
  ProductForm form{*shape, types[1], types[2], types[3], types[0]};
  if (!IsShapeOf(is_wmma, *shape, form.a) || !FitTogether(form)) return std::nullopt;
  using enum ProductForm::Sums;
  if (form.a == Element::kB1) {
    const int operation = b.TakeOneOf({"and", "xor"});
    if (operation < 0 || !b.Take("popc")) return std::nullopt;
    form.sums = operation == 0 ? kCommonBits : kDifferentBits;
  } else if (HasIntegers(form)) {
    form.sums = kIntegers;
    form.saturates = b.Take("satfinite");
  } else if (form.a == Element::kF64) {
    form.sums = kFused;
    form.rounding = Rounding(std::max(b.TakeOneOf({"rn", "rz", "rm", "rp"}), 0));
  } else if (shape->m == 8 && shape->n == 8) {
    form.sums = kSingles;
    form.depth = form.d == Element::kF16 ? 2 : 4;
    form.products = 4;
  } else {
    // An H100 has no such instruction for 8-bit floats, and does two of f16 in its place.
    form.adds_c_last = form.a < Element::kF16;
    const bool has_two_steps = form.adds_c_last || (is_wmma && form.a == Element::kTf32);
    form.depth = has_two_steps ? shape->k / 2 : shape->k;
  }
  return form;
}

struct ProductLayouts {
  FragmentLayout a, b, c, d;
};

// The modifiers that say how the factors lay in memory change nothing, except for four products.
std::optional<ProductLayouts> TakeLayouts(Builder& b, const ProductForm& form) {
  std::vector<bool> along_rows;
  for (const std::string& modifier : b.instruction().modifiers) {
    if ((modifier == "row" || modifier == "col") && b.Take(modifier))
      along_rows.push_back(modifier == "row");
  }
  if (along_rows.size() != 2) return std::nullopt;
  if (form.products == 1) {
    if (b.opcode() == "mma" && (!along_rows[0] || along_rows[1])) return std::nullopt;
    return ProductLayouts{FragmentLayout::Of(Matrix::kA, form.shape, form.a),
                          FragmentLayout::Of(Matrix::kB, form.shape, form.b),
                          FragmentLayout::Of(Matrix::kC, form.shape, form.c),
                          FragmentLayout::Of(Matrix::kC, form.shape, form.d)};
  }
  using enum FragmentLayout::Quads;
  const auto factor = [](bool along_k) {
    return FragmentLayout{
        .rows = 32, .columns = 4, .bits = 16, .quads = along_k ? kAlongRow : kAlongColumn};
  };
  const auto sums = [](Element element) {
    return FragmentLayout{.rows = 32,
                          .columns = 8,
                          .bits = ptx::BitsOf(element),
                          .quads = element == Element::kF16 ? kAlongRow : kSingleSums};
  };
  return ProductLayouts{factor(along_rows[0]), factor(!along_rows[1]), sums(form.c), sums(form.d)};
}

std::unique_ptr<MatrixPlan> PlanProduct(const ProductForm& form, const ProductLayouts& layouts) {
  using Place = FragmentLayout::Place;
  const uint32_t n = form.shape.n, depth = layouts.a.columns;
  // Of 8-bit floats, the first step takes the low half of each register.
  const auto step_order = [&](uint32_t k) {
    return form.adds_c_last ? k / 2 % 2 * form.depth + k / 4 * 2 + k % 2 : k;
  };
  const auto by_rows = [&](Place place) { return place.row * depth + step_order(place.column); };
  const auto by_depth = [&](Place place) {
    return (place.row / n * depth + step_order(place.column)) * n + place.row % n;
  };
  const auto of_sums = [&](Place place) { return place.row * n + place.column; };
  auto plan = std::make_unique<ProductPlan>();
  plan->run = MultiplyMatrices;
  plan->form = form;
  plan->multiply = MultiplierFor(form);
  plan->a = Rearrangement::Gathering(layouts.a, by_rows);
  plan->b = HasIntegers(form) ? Rearrangement::Gathering(layouts.b, by_rows)
                              : Rearrangement::Gathering(layouts.b, by_depth);
  plan->c = Rearrangement::Gathering(layouts.c, of_sums);
  plan->d = Rearrangement::Gathering(layouts.d, of_sums).Inverse();
  return plan;
}

}  // namespace

void LowerMatrixProduct(Builder& b) {
  if (b.Has("sp") || b.Has("sp::ordered_metadata")) return b.Refuse("sparse matrices");
  b.Take("aligned");
  const std::optional<ProductForm> form = TakeProductForm(b);
  const std::optional<ProductLayouts> layouts = form ? TakeLayouts(b, *form) : std::nullopt;
  if (!form || !layouts || !b.Take("sync")) return b.Refuse();
  EmitFragmentIn(b, Matrix::kA, b.operand(1), layouts->a);
  EmitFragmentIn(b, Matrix::kB, b.operand(2), layouts->b);
  EmitFragmentIn(b, Matrix::kC, b.operand(3), layouts->c);
  EmitPlan(b, [&] { return PlanProduct(*form, *layouts); });
  EmitFragmentOut(b, b.operand(0), layouts->d);
}

}  // namespace cudacheck::engine
