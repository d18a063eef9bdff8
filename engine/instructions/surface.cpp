// A surface's access is an op that finds the address, and then an ordinary load or store. So it
// gets the checks for races and unwritten bytes, and counts in the footprint.
#include "engine/instructions/surface.h"

#include <algorithm>

#include "engine/instructions/instructions.h"
#include "engine/instructions/texel_operands.h"
#include "engine/run/block.h"
#include "engine/run/launch_state.h"
#include "engine/textures/access.h"

namespace cudacheck::engine {
namespace {

enum class Boundary : uint8_t { kTrap, kClamp, kZero };

// What the op holds as its immediate.
struct alignas(8) SurfaceForm {
  Boundary boundary = Boundary::kTrap;
  uint8_t bytes = 0;
  bool writes = false;
};

// 0 for an access that is left out.
Address AddressInSurface(const TextureAccess& access, SurfaceForm form, int lane) {
  Warp& warp = access.at.warp;
  const LanesAt at{warp, access.at.op, LaneBit(lane)};
  const Texture& surface = access.texture;
  const Image& image = surface.levels.front();
  std::array<int32_t, 3> position;
  for (int axis = 0; axis < 3; ++axis)
    position[axis] = warp.Get(at.op, kHandleSlot + 1 + axis, lane);
  const auto report = [&](TexelFault::Problem problem) {
    ReportTexelFault(at, {problem, TextureKind::kSurface, access.handle, form.writes, position,
                          form.bytes, surface.element_bytes, surface.shape.box(), surface.base});
    return Address{0};
  };
  if (position[0] % form.bytes != 0) return report(TexelFault::Problem::kMisaligned);
  // The rows of a real array are padded, and so never make an access misaligned.
  if ((surface.base | image.pitch) % form.bytes != 0) {
    static const auto* const gap = new Gap{
        "the CPU device does not support accesses to a surface whose rows are no multiple "
        "of their size",
        std::string(kRunOnGpu)};
    warp.launch->faults.Unsupported(at, *gap);
    return 0;
  }
  // A layer has no sign, so a negative one lies beyond the last.
  const int32_t last = image.size[2] - 1;
  const int32_t slice =
      position[2] < 0 && surface.shape.HasLayers() ? last : std::clamp(position[2], 0, last);
  const std::array<int32_t, 3> inside{std::clamp<int32_t>(position[0], 0, image.pitch - form.bytes),
                                      std::clamp(position[1], 0, image.size[1] - 1), slice};
  if (inside != position && form.boundary != Boundary::kClamp)
    return form.boundary == Boundary::kTrap ? report(TexelFault::Problem::kOutside) : 0;
  return surface.base + inside[0] + inside[1] * image.pitch + inside[2] * image.slice_pitch;
}

// After the handle come x, y, and z or the layer.
const Op* LocateInSurface(Warp& warp, const Op* op) {
  const auto form = std::bit_cast<SurfaceForm>(op->immediate);
  ForEachTexture(warp, *op, {TextureKind::kSurface, form.writes}, [&](const TextureAccess& access) {
    for (const int lane : Lanes(access.at.lanes))
      warp.Set(*op, 0, lane, AddressInSurface(access, form, lane));
  });
  return op + 1;
}

const Op* ReadNothing(Warp& warp, const Op* op) {
  for (const int lane : Lanes(warp.active())) warp.Set(*op, 0, lane, 0);
  MarkUnknownInRehearsal(warp, *op);
  return op + 1;
}

uint64_t IsAnAddress(const LaneOperands& in) { return in.a != 0; }

}  // namespace

void LowerSurfaceAccess(Builder& b) {
  const bool writes = b.opcode() == "sust";
  const Geometry geometry = TakeGeometry(b);
  b.TakeOneOf({"ca", "cg", "cs", "cv", "wb", "wt"});
  const size_t count = size_t{1} << (1 + b.TakeOneOf({"v2", "v4"}));
  const Type type = b.TakeType();
  const int boundary = b.TakeOneOf({"trap", "clamp", "zero"});
  const ptx::Operand& data = b.operand(writes ? 1 : 0);
  const auto parts = ElementsOf(data);
  if (!b.Take("b") || boundary < 0 || geometry.is_cube || parts.size() != count) return b.Refuse();

  const TexelOperand at = TakeTexelOperand(b, writes ? 0 : 1, geometry, Type::kS32);
  const auto [x, y, z] = at.coordinates;
  const Value address = b.Compute(LocateInSurface, Spread::kCompute, Width::k64,
                                  {at.handle, x, y, geometry.is_layered ? at.layer : z});
  b.last_op().op.immediate = std::bit_cast<int64_t>(
      SurfaceForm{Boundary(boundary), uint8_t(count * ptx::SizeOf(type)), writes});
  // An undefined position is to be reported as an address, and not as this test.
  const Value is_inside = b.Temporary(Width::kPredicate);
  b.EmitPerLane(IsAnAddress, {}, is_inside, {address}, Spread::kDefines);

  std::vector<Value> values;
  for (const ptx::Operand& part : parts) {
    values.push_back(writes ? b.Source(part, type) : b.Result(part, type));
    if (!writes) b.Emit(ReadNothing, Spread::kDefines, values.back());
  }
  b.If(is_inside, [&] { (writes ? EmitStore : EmitLoad)(b, {.base = address}, type, values, {}); });
}

}  // namespace cudacheck::engine
