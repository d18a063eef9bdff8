// ld and st.
#include "engine/decode/stack_frame.h"
#include "engine/instructions/accessing.h"
#include "engine/instructions/instructions.h"
#include "engine/instructions/local_access.h"
#include "engine/instructions/plain_load.h"
#include "engine/run/undefined_accesses.h"
#include "ptx/instructions.h"

namespace cudacheck::engine {
namespace {

template <typename T>
void Gather(Warp& warp, const Op& op, const AccessGroup& group) {
  constexpr int kFewLanes = 8;
  Register<T>* __restrict const result = warp.At<Register<T>>(op.slots[0]);
  const std::byte* __restrict const data = group.object->data;
  if (group.halves != Halves::kScattered)
    return LoadHalves<T>(group.halves, group.At(0), group.At(kHalfWarp), result);
  if (std::popcount(group.lanes) <= kFewLanes) {
    for (const int lane : Lanes(group.lanes)) result[lane] = ReadAs<T>(data + group.offsets[lane]);
    return;
  }
  Row<Register<T>> spare;
  Register<T>* const out = group.lanes == kAllLanes ? result : spare.data();
#pragma GCC unroll 32
  for (int lane = 0; lane < kLanes; ++lane) out[lane] = ReadAs<T>(data + group.offsets[lane]);
  if (out != result) Blend(result, spare.data(), group.lanes);
}

// A lane's vector is read at once: CUB's blocks hand a status and a value over in one, and another
// worker may be storing it meanwhile.
template <typename T, int kElements>
void GatherVectors(Warp& warp, const Op& op, const AccessGroup& group) {
  const int elements = kElements != 0 ? kElements : op.info->access.elements;
  const uint32_t bytes = elements * sizeof(T);
  const std::byte* const data = group.object->data;
  alignas(64) std::array<T, 4 * kLanes> packed;
  if (kElements != 0 && group.halves == Halves::kUniform) {
    CopyElement(reinterpret_cast<std::byte*>(&packed[0]), group.At(0), bytes);
    CopyElement(reinterpret_cast<std::byte*>(&packed[elements]), group.At(kHalfWarp), bytes);
#pragma GCC unroll 4
    for (int element = 0; element < elements; ++element) {
      LoadHalves<T>(Halves::kUniform, reinterpret_cast<std::byte*>(&packed[element]),
                    reinterpret_cast<std::byte*>(&packed[elements + element]),
                    warp.At<Register<T>>(op.slots[element]));
    }
    return;
  }
#pragma GCC unroll 4
  for (int lane = 0; lane < kLanes; ++lane) {
    CopyElement(reinterpret_cast<std::byte*>(&packed[lane * elements]), data + group.offsets[lane],
                bytes);
  }
  std::array<Row<Register<T>>, 4> rows;
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int element = 0; element < elements; ++element)
      rows[element][lane] = packed[lane * elements + element];
  }
  for (int element = 0; element < elements; ++element)
    Assign(warp.At<Register<T>>(op.slots[element]), rows[element].data(), group.lanes);
}

// In these, kElements is 0 for a vector whose length only the op knows.
template <typename T, int kElements>
void Load(Warp& warp, const Op& op, const AccessGroup& group) {
  if (group.space == Space::kLocal) return LoadLocal(warp, op, group);
  BeforeAccess(warp, op, group);
  if constexpr (kElements == 1) {
    Gather<T>(warp, op, group);
  } else {
    GatherVectors<T, kElements>(warp, op, group);
  }
  if (!AllDefined(group)) LoadUndefined(warp, op, group);
  const AccessInfo& access = op.info->access;
  if (MayRace(warp, group)) ObserveAccess(warp, op, group);
  if (access.ordering.strength == Strength::kWeak) return;
  AfterStrongRead(warp, access, group);
  if (access.polls) NotePoll(warp, group);
}

template <typename T, int kElements>
void Store(Warp& warp, const Op& op, const AccessGroup& group) {
  if (group.space == Space::kLocal) return StoreLocal(warp, op, group);
  if (IsRefused(warp, op, group)) return;
  BeforeAccess(warp, op, group);
  const AccessInfo& access = op.info->access;
  const std::byte* values = warp.At<std::byte>(op.slots[0]);
  alignas(64) std::array<T, 4 * kLanes> packed;
  if constexpr (kElements != 1 || sizeof(T) < 4) {
    const int elements = kElements != 0 ? kElements : access.elements;
    std::array<const Register<T>*, 4> rows{};
    for (int element = 0; element < elements; ++element)
      rows[element] = warp.At<Register<T>>(op.slots[element]);
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int element = 0; element < elements; ++element)
        packed[lane * elements + element] = rows[element][lane];
    }
    values = reinterpret_cast<const std::byte*>(packed.data());
  }
  // Another worker that sees the new bytes must also see that they are defined, and the release
  // that they stand for. So both are recorded first.
  MemoryObject& object = *group.object;
  if (!object.InDefinedPrefix(0, object.range.size)) group.InsertInto(object.defined);
  if (warp.tainted) StoreUndefined(warp, op, group);
  if (access.ordering.strength != Strength::kWeak) BeforeStrongWrite(warp, access, group);
  std::atomic_thread_fence(std::memory_order_release);
  Write<kElements * sizeof(T)>(warp, op, group, values);
  warp.made_progress = true;
}

// The handler of a weak load of one element.
template <Space kSpace, typename T>
struct WeakLoad {
  template <typename Vectors>
  static const Op* Run(Warp& warp, const Op* op) {
    if (PlainLoad<kSpace, T>::Try(warp, *op)) return warp.GoOn(op);
    using AnyLoad = ForEachGroup<kSpace, Load<T, 1>, sizeof(T)>;
    return kCompiledFor<Vectors, AnyLoad::template Run<Vectors>>(warp, op);
  }
};

template <typename T>
Handler ScalarLoadHandler(const Location& location, Ordering ordering) {
  if (ordering.strength != Strength::kWeak) return AccessHandler<Load<T, 1>, sizeof(T)>(location);
  return location.kind == Location::Kind::kShared ? Vectorised<WeakLoad<Space::kShared, T>>()
                                                  : Vectorised<WeakLoad<Space::kGlobal, T>>();
}

Handler LoadHandler(const Location& location, Type type, size_t elements, Ordering ordering) {
  switch (BitsOf(type)) {
    case 8:
      if (IsSigned(type)) return RareAccessHandler<Load<int8_t, 0>>(location);
      return elements == 1 ? ScalarLoadHandler<uint8_t>(location, ordering)
                           : RareAccessHandler<Load<uint8_t, 0>>(location);
    case 16:
      if (IsSigned(type)) return RareAccessHandler<Load<int16_t, 0>>(location);
      return elements == 1 ? ScalarLoadHandler<uint16_t>(location, ordering)
                           : RareAccessHandler<Load<uint16_t, 0>>(location);
    case 32:
      return elements == 1   ? ScalarLoadHandler<uint32_t>(location, ordering)
             : elements == 2 ? AccessHandler<Load<uint32_t, 2>, 8>(location)
                             : AccessHandler<Load<uint32_t, 4>, 16>(location);
    default:
      return elements == 1 ? ScalarLoadHandler<uint64_t>(location, ordering)
                           : RareAccessHandler<Load<uint64_t, 0>>(location);
  }
}

Handler StoreHandler(const Location& location, Type type, size_t elements) {
  switch (BitsOf(type)) {
    case 8:
      return elements == 1 ? AccessHandler<Store<uint8_t, 1>, 1>(location)
                           : RareAccessHandler<Store<uint8_t, 0>>(location);
    case 16:
      return elements == 1 ? AccessHandler<Store<uint16_t, 1>, 2>(location)
                           : RareAccessHandler<Store<uint16_t, 0>>(location);
    case 32:
      return elements == 1   ? AccessHandler<Store<uint32_t, 1>, 4>(location)
             : elements == 2 ? AccessHandler<Store<uint32_t, 2>, 8>(location)
                             : AccessHandler<Store<uint32_t, 4>, 16>(location);
    default:
      return elements == 1 ? AccessHandler<Store<uint64_t, 1>, 8>(location)
                           : RareAccessHandler<Store<uint64_t, 0>>(location);
  }
}

// An op has room for four elements. The words go in pairs, so that one access checks the alignment.
void EmitEightWords(Builder& b, AccessKind kind, const Location& location,
                    std::span<const Value> words, Ordering ordering) {
  std::array<Value, 4> pairs;
  for (Value& pair : pairs) pair = b.Temporary(Width::k64);
  if (kind == AccessKind::kRead) {
    EmitLoad(b, location, Type::kF64, pairs, ordering);
    for (int i = 0; i < 8; ++i) EmitWordOf(b, words[i], pairs[i / 2], i % 2);
    return;
  }
  for (int i = 0; i < 8; i += 2) EmitJoin(b, pairs[i / 2], words[i], words[i + 1]);
  EmitStore(b, location, Type::kF64, pairs, ordering);
}

// The part of ld and st that is the same.
void LowerAccess(Builder& b, AccessKind kind) {
  const bool loads = kind == AccessKind::kRead;
  Ordering ordering = TakeOrdering(b);
  // These fetch the value anew each time. cv serves to poll the host's flags, and cg for CUB's
  // flags before sm_70, where PTX has no memory orders.
  if (b.Take("cv") || (b.kernel().facts.target < 70 && b.Has("cg")))
    ordering.strength = std::max(ordering.strength, Strength::kVolatile);
  b.Take("nc");
  b.TakeOneOf({"ca", "cg", "cs", "lu", "wb", "wt"});
  TakeCacheHints(b);
  const size_t count = size_t{1} << (1 + b.TakeOneOf({"v2", "v4", "v8"}));
  Type type = b.TakeType();
  const Location start = b.Locate(b.operand(loads), b.TakeSpace(), count * ptx::SizeOf(type));

  const ptx::Operand& data = b.operand(!loads);
  const auto parts = ElementsOf(data);
  if (parts.size() != count || type == Type::kPred || (count == 8 && BitsOf(type) != 32))
    return b.Refuse();
  std::vector<Value> values;
  if (type == Type::kB128) {
    std::ranges::copy(b.Halves(data), std::back_inserter(values));
    type = Type::kB64;
  } else {
    for (const ptx::Operand& part : parts)
      values.push_back(loads ? b.Result(part, type) : b.Source(part, type));
  }
  if (count == 8) return EmitEightWords(b, kind, start, values, ordering);
  (loads ? EmitLoad : EmitStore)(b, start, type, values, ordering);
}

}  // namespace

Ordering TakeOrdering(Builder& b) {
  Ordering ordering;
  if (b.TakeOneOf({"cta", "gpu", "sys"}) == 0) ordering.scope = Scope::kBlock;
  ordering.only_cluster = b.Take("cluster");
  b.TakeOneOf({"weak", "mmio"});
  const bool both = b.TakeOneOf({"acq_rel", "sc"}) >= 0;
  ordering.acquires = b.Take("acquire") || both;
  ordering.releases = b.Take("release") || both;
  if (b.Take("relaxed") || ordering.acquires || ordering.releases) {
    ordering.strength = Strength::kAtomic;
  } else if (b.Take("volatile")) {
    ordering.strength = Strength::kVolatile;
  }
  return ordering;
}

VirtualOp& EmitAccess(Builder& b, Handler handler, const Location& location,
                      const AccessInfo& access) {
  if (location.base == Value::kNone) b.Refuse();
  VirtualOp& instruction = b.EmitEffect(handler);
  b.BindSource(instruction, kAddressSlot, location.base);
  instruction.op.immediate = location.offset;
  instruction.info.spread = Spread::kAccess;
  instruction.info.access = access;
  instruction.info.access.may_overhang = ptx::MayOverhang(b.instruction());
  instruction.info.access.of_matrix = ptx::ClassOf(b.opcode()) == ptx::OpcodeClass::kMatrix;
  instruction.names_global =
      location.kind == Location::Kind::kFlat && (b.Has("global") || b.Has("const"));
  instruction.info.access.own_block_only =
      location.kind == Location::Kind::kShared && !b.Has("shared::cluster");
  return instruction;
}

void EmitLoad(Builder& b, const Location& location, Type type, std::span<const Value> results,
              Ordering ordering) {
  const uint8_t size = ptx::SizeOf(type);
  if (location.base == Value::kNone) {
    for (size_t i = 0; i < results.size(); ++i) {
      const uint32_t offset = location.offset + i * size;
      if (location.kind == Location::Kind::kFrame) {
        EmitFrameLoad(b, results[i], offset, type);
      } else {
        b.Copy(results[i], b.KernelParameter(offset, type));
      }
    }
    return;
  }
  // The address must outlive the load: the tag of a loaded pointer is made from it.
  Location from = location;
  if (std::ranges::count(results, location.base) != 0) {
    b.Copy(from.base = b.Temporary(b.body()[location.base].width), location.base);
  }
  VirtualOp& load =
      EmitAccess(b, LoadHandler(from, type, results.size(), ordering), from,
                 {AccessKind::kRead, ordering, size, uint8_t(results.size()), IsSigned(type)});
  load.info.is_load_or_store = true;
  for (size_t i = 0; i < results.size(); ++i) b.BindResult(load, i, results[i]);
  if (MayBePointer(type)) load.derivation = Derivation::kLoad;
}

void EmitStore(Builder& b, const Location& location, Type type, std::span<const Value> values,
               Ordering ordering) {
  const uint8_t size = ptx::SizeOf(type);
  if (location.kind == Location::Kind::kFrame) {
    for (size_t i = 0; i < values.size(); ++i)
      EmitFrameStore(b, values[i], location.offset + i * size, type);
    return;
  }
  VirtualOp& store = EmitAccess(b, StoreHandler(location, type, values.size()), location,
                                {AccessKind::kWrite, ordering, size, uint8_t(values.size())});
  store.info.is_load_or_store = true;
  for (size_t i = 0; i < values.size(); ++i) b.BindSource(store, i, values[i]);
  if (MayBePointer(type) && location.kind == Location::Kind::kFlat)
    store.derivation = Derivation::kStore;
}

void LowerLoad(Builder& b) { LowerAccess(b, AccessKind::kRead); }
void LowerStore(Builder& b) { LowerAccess(b, AccessKind::kWrite); }

}  // namespace cudacheck::engine
