// tex, tld4 and txq. A fetch becomes one op for each channel, so those that the program does not
// use cost nothing.
#include "engine/instructions/instructions.h"
#include "engine/instructions/surface.h"
#include "engine/instructions/texel_operands.h"
#include "engine/run/block.h"
#include "engine/run/launch_state.h"
#include "engine/run/undefined_accesses.h"
#include "engine/run/undefined_values.h"
#include "engine/textures/access.h"
#include "engine/textures/addressing.h"
#include "engine/textures/filtering.h"

namespace cudacheck::engine {
namespace {

// What a fetch's op holds as its immediate.
struct alignas(8) FetchForm {
  Geometry geometry;
  uint8_t channel = 0;
  int8_t corner = -1;  // of a gather
};

// After the handle come x, y, z with the layer, and the level with the offsets.
constexpr int kXSlot = 2, kYSlot = 3, kDepthSlot = 4, kLevelSlot = 5;
constexpr int kOffsetBits = 4;

Lookup LookupOf(const Warp& warp, const Op& op, Geometry geometry, int lane) {
  const uint64_t depth = warp.At<uint64_t>(op.slots[kDepthSlot])[lane];
  const uint64_t level = warp.At<uint64_t>(op.slots[kLevelSlot])[lane];
  const auto offset = [&](int axis) -> int32_t {
    return SignExtend(level >> (32 + axis * kOffsetBits), kOffsetBits);
  };
  return {geometry,
          {warp.At<uint32_t>(op.slots[kXSlot])[lane], warp.At<uint32_t>(op.slots[kYSlot])[lane],
           uint32_t(depth)},
          uint32_t(depth >> 32),
          std::bit_cast<float>(uint32_t(level)),
          {offset(0), offset(1), offset(2)}};
}

template <typename Bits>
uint32_t BitsAt(const std::byte* place) {
  Bits bits;
  std::memcpy(&bits, place, sizeof bits);
  return bits;
}

// Reads one channel of texels for the lanes of one texture, and shows each read to the checks.
class TexelReader {
 public:
  TexelReader(const TextureAccess& access, int channel)
      : access_(access),
        channel_(channel),
        start_(access.texture.base - access.memory.range.begin +
               channel * access.texture.channel_bytes) {
    group_.object = &access.memory;
    group_.space = Space::kGlobal;
    group_.bytes = access.texture.channel_bytes;
    group_.contiguous = false;
    group_.halves = Halves::kScattered;
    Warp& warp = access.at.warp;
    records_ = warp.footprint_quota != 0 || access.memory.host_visible;
    if (records_ && !access.memory.host_visible && --warp.footprint_quota == 0)
      warp.launch->footprint.NoteGap();
  }

  // Sets `taint` if the texel is undefined.
  uint32_t Read(int lane, const Tap& tap, Taint& taint) {
    if (tap.offset == Tap::kBorder) return BorderTexel(access_.texture, channel_);
    const MemoryObject& memory = access_.memory;
    const uint64_t offset = group_.offsets[lane] = start_ + tap.offset;
    if (offset + group_.bytes > memory.range.size) [[unlikely]] {
      ReportOverrun(lane);
      return 0;
    }
    group_.lanes = LaneBit(lane);
    const LanesAt& at = access_.at;
    if (records_) at.warp.launch->footprint.Record(group_, UseKind::kRead);
    if (!memory.InDefinedPrefix(offset, group_.bytes) && !taint.computed &&
        memory.defined.Members(offset, group_.bytes) != LowBits(group_.bytes)) {
      const Undefined value = UndefinedInMemory(at.warp, at.op, group_, lane, 0, group_.bytes);
      if (value) taint = value.taint;
    }
    const std::byte* const place = group_.At(lane);
    if (group_.bytes == 1) return BitsAt<uint8_t>(place);
    return group_.bytes == 2 ? BitsAt<uint16_t>(place) : BitsAt<uint32_t>(place);
  }

 private:
  // The texture was made larger than the memory under it.
  void ReportOverrun(int lane) const {
    const LanesAt& at = access_.at;
    const Texture& texture = access_.texture;
    at.warp.launch->faults.Note(
        {at.warp, at.op, LaneBit(lane)}, FaultKind::kAccess,
        BadAccess{.address = group_.AddressOf(lane) - channel_ * texture.channel_bytes,
                  .size = texture.element_bytes,
                  .origin = {PointerOrigin::Kind::kObject, texture.base}});
  }

  const TextureAccess& access_;
  const int channel_;
  const uint64_t start_;
  AccessGroup group_;
  bool records_;
};

void FetchLanes(const TextureAccess& access, FetchForm form) {
  Warp& warp = access.at.warp;
  const Op& op = access.at.op;
  const Texture& texture = access.texture;
  uint32_t* const results = warp.At<uint32_t>(op.slots[0]);
  const bool can_look_up = CanLookUp(texture, form.geometry);
  if (!can_look_up)
    ReportTexelFault(access.at, {TexelFault::Problem::kWrongShape, texture.kind, access.handle});
  if (!can_look_up || form.channel * texture.channel_bytes >= texture.element_bytes) {
    for (const int lane : Lanes(access.at.lanes)) results[lane] = 0;
    return;
  }
  TexelReader reader(access, form.channel);
  Taps taps;
  std::array<WeightedTexel, Taps::kMost> texels;
  for (const int lane : Lanes(access.at.lanes)) {
    const Lookup lookup = LookupOf(warp, op, form.geometry, lane);
    if (form.corner >= 0) {
      FindGatheredTap(texture, lookup, form.corner, taps);
    } else {
      FindTaps(texture, lookup, taps);
    }
    Taint taint;
    size_t count = 0;
    for (const Tap& tap : taps)
      texels[count++] = {reader.Read(lane, tap, taint), tap.weight, tap.quad};
    results[lane] =
        count != 0 ? FilterTexels(texture, form.channel, {texels.data(), count}, taps.blends) : 0;
    if (!taint) continue;
    // Taking one texel as it is only moves it, as a load does.
    const bool computes = count > 1 || texture.sampler.read_mode == cudaReadModeNormalizedFloat;
    SetUndefined(warp, results, lane, {LowBits(32), computes ? taint.Computed() : taint});
  }
}

const Op* FetchChannel(Warp& warp, const Op* op) {
  const auto form = std::bit_cast<FetchForm>(op->immediate);
  ForEachTexture(warp, *op, {}, [&](const TextureAccess& access) { FetchLanes(access, form); });
  MarkUnknownInRehearsal(warp, *op);
  return op + 1;
}

// After the handle comes one slot for each axis, with both its gradients.
const Op* ChooseLevel(Warp& warp, const Op* op) {
  ForEachTexture(warp, *op, {}, [&](const TextureAccess& access) {
    if (access.texture.sampler.most_anisotropy > 1) {
      static const auto* const gap =
          new Gap{"the CPU device does not support anisotropic filtering", std::string(kRunOnGpu)};
      return warp.launch->faults.Unsupported(access.at, *gap);
    }
    for (const int lane : Lanes(access.at.lanes)) {
      std::array<float, 3> across, down;
      for (int axis = 0; axis < 3; ++axis) {
        const uint64_t both = warp.Get(*op, kHandleSlot + 1 + axis, lane);
        across[axis] = std::bit_cast<float>(uint32_t(both));
        down[axis] = std::bit_cast<float>(uint32_t(both >> 32));
      }
      const float level = LevelForGradients(access.texture, across, down);
      warp.Set(*op, 0, lane, std::bit_cast<uint32_t>(level));
    }
  });
  return op + 1;
}

uint64_t PackOffsets(const LaneOperands& in) {
  constexpr uint64_t kMask = LowBits(kOffsetBits);
  return (in.a & kMask) | (in.b & kMask) << kOffsetBits | (in.c & kMask) << 2 * kOffsetBits;
}

Value Joined(Builder& b, Value low, Value high) {
  const std::optional<uint64_t> first = b.body()[low].constant, second = b.body()[high].constant;
  if (first && second) return b.Constant(*first | *second << 32, Width::k64);
  const Value both = b.Temporary(Width::k64);
  EmitJoin(b, both, low, high);
  return both;
}

Value EmitLevelOfGradients(Builder& b, Value handle, Geometry geometry, size_t& next) {
  if (geometry.is_cube) b.Refuse("gradients on a cubemap");
  const std::array<Value, 3> across = TakeAxes(b, b.operand(next++), geometry.axes, Type::kF32);
  const std::array<Value, 3> down = TakeAxes(b, b.operand(next++), geometry.axes, Type::kF32);
  return b.Compute(ChooseLevel, Spread::kCompute, Width::k32,
                   {handle, Joined(b, across[0], down[0]), Joined(b, across[1], down[1]),
                    Joined(b, across[2], down[2])});
}

void LowerFetch(Builder& b) {
  const bool gathers = b.opcode() == "tld4";
  const int component = gathers ? b.TakeOneOf({"r", "g", "b", "a"}) : 0;
  enum Mipmap { kNone = -1, kBase, kLevel, kGradient };
  const int mipmap = gathers ? kNone : b.TakeOneOf({"base", "level", "grad"});
  Geometry geometry = TakeGeometry(b);
  const Type result_type = b.TakeType(), coordinate_type = b.TakeType();
  geometry.has_integers = coordinate_type != Type::kF32;
  geometry.has_level = mipmap >= kLevel;
  // The predicate says whether a sparse array has memory there.
  const ptx::Operand& both = b.operand(0);
  const bool asks_residency = both.kind == ptx::Operand::Kind::kPair;
  const std::vector<ptx::Operand>& results = (asks_residency ? both.parts[0] : both).parts;
  if (!b.Take("v4") || results.size() != 4 || BitsOf(result_type) != 32 || component < 0)
    return b.Refuse();

  const TexelOperand at = TakeTexelOperand(b, 1, geometry, coordinate_type);
  size_t next = 2;
  Value level = b.Constant(0), offsets = b.Constant(0);
  if (mipmap == kLevel && geometry.has_integers) return b.Refuse();
  if (mipmap == kLevel) level = b.Source(next++, Type::kF32);
  if (mipmap == kGradient) level = EmitLevelOfGradients(b, at.handle, geometry, next);
  if (next < b.operand_count()) {
    const auto [x, y, z] = TakeAxes(b, b.operand(next), geometry.axes, Type::kS32);
    b.EmitPerLane(PackOffsets, {}, offsets = b.Temporary(Width::k32), {x, y, z});
  }
  const Value depth = Joined(b, at.coordinates[2], at.layer), detail = Joined(b, level, offsets);
  // A result's register may be one of the coordinates.
  std::array<Value, 4> values;
  for (int i = 0; i < 4; ++i) {
    values[i] = b.Compute(FetchChannel, Spread::kCompute, Width::k32,
                          {at.handle, at.coordinates[0], at.coordinates[1], depth, detail});
    const FetchForm form{geometry, uint8_t(gathers ? component : i), int8_t(gathers ? i : -1)};
    b.last_op().op.immediate = std::bit_cast<int64_t>(form);
  }
  for (int i = 0; i < 4; ++i) b.Copy(b.Result(results[i], result_type), values[i]);
  if (asks_residency)
    b.Copy(b.Result(both.parts[1], Type::kPred), b.Constant(1, Width::kPredicate));
}

// The immediate is the axis, and the slot after the handle has the level.
const Op* TellSize(Warp& warp, const Op* op) {
  ForEachTexture(warp, *op, {TextureKind(op->mode.variant)}, [&](const TextureAccess& access) {
    for (const int lane : Lanes(access.at.lanes)) {
      const uint32_t level = warp.Get(*op, kHandleSlot + 1, lane);
      const std::vector<Image>& levels = access.texture.levels;
      warp.Set(*op, 0, lane, level < levels.size() ? levels[level].size[op->immediate] : 0);
    }
  });
  MarkUnknownInRehearsal(warp, *op);
  return op + 1;
}

void LowerSizeQuery(Builder& b, TextureKind kind) {
  const Value level = b.Take("level") ? b.Source(2, Type::kU32) : b.Constant(0);
  const int axis = b.TakeOneOf({"width", "height", "depth"});
  if (axis < 0 || b.TakeType() != Type::kB32) return b.Refuse();
  Op& op = b.Emit(TellSize, Spread::kCompute, b.Result(0, Type::kB32),
                  {TakeHandle(b, b.operand(1)), level})
               .op;
  op.immediate = axis;
  op.mode.variant = uint8_t(kind);
}

}  // namespace

void LowerTexture(Builder& b) {
  const std::string& opcode = b.opcode();
  if (opcode == "tex" || opcode == "tld4") return LowerFetch(b);
  if (opcode == "suld" || opcode == "sust") return LowerSurfaceAccess(b);
  if (opcode == "txq") return LowerSizeQuery(b, TextureKind::kTexture);
  if (opcode == "suq") return LowerSizeQuery(b, TextureKind::kSurface);
  b.Refuse();
}

}  // namespace cudacheck::engine
