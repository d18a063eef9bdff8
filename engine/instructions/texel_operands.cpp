#include "engine/instructions/texel_operands.h"

#include <span>

namespace cudacheck::engine {
namespace {

// A vector of three has a fourth element, which means nothing.
std::array<Value, 3> AxesAmong(Builder& b, std::span<const ptx::Operand> elements, int axes,
                               Type type) {
  std::array<Value, 3> values;
  values.fill(b.Constant(0));
  if (std::ssize(elements) < axes || BitsOf(type) != 32) {
    b.Refuse();
    return values;
  }
  for (int axis = 0; axis < axes; ++axis) values[axis] = b.Source(elements[axis], type);
  return values;
}

}  // namespace

Geometry TakeGeometry(Builder& b) {
  constexpr Geometry kGeometries[] = {
      {1}, {2}, {3}, {1, true}, {2, true}, {3, false, true}, {3, true, true}};
  const int index = b.TakeOneOf({"1d", "2d", "3d", "a1d", "a2d", "cube", "acube"});
  if (index >= 0) return kGeometries[index];
  b.Refuse();
  return {};
}

Value TakeHandle(Builder& b, const ptx::Operand& address) {
  if (address.kind != ptx::Operand::Kind::kAddress || address.value != 0) b.Refuse();
  return b.Source({.name = address.name}, Type::kU64);
}

TexelOperand TakeTexelOperand(Builder& b, size_t index, Geometry geometry, Type coordinate_type) {
  const ptx::Operand& address = b.operand(index);
  TexelOperand operand{TakeHandle(b, address), b.Constant(0)};
  // Two parts would be a sampler and the coordinates, as OpenCL has them.
  std::span<const ptx::Operand> elements;
  if (address.parts.size() == 1) elements = ElementsOf(address.parts[0]);
  if (geometry.is_layered && !elements.empty()) {
    operand.layer = b.Source(elements[0], Type::kU32);
    elements = elements.subspan(1);
  }
  operand.coordinates = AxesAmong(b, elements, geometry.axes, coordinate_type);
  return operand;
}

std::array<Value, 3> TakeAxes(Builder& b, const ptx::Operand& vector, int axes, Type type) {
  return AxesAmong(b, ElementsOf(vector), axes, type);
}

}  // namespace cudacheck::engine
