// Gives each pointer a tag. Most pointers come from one argument, so their tag is a constant of the
// launch and costs nothing; only the others get a register and instructions of their own.
#include <algorithm>

#include "engine/code/tag.h"
#include "engine/decode/builder.h"
#include "engine/decode/passes.h"
#include "engine/decode/stack_frame.h"
#include "engine/run/lanewise.h"

namespace cudacheck::engine {
namespace {

struct Ancestry {
  uint64_t roots = 0;     // bits that index Tracker::roots_
  bool varies = false;    // the tag is known only at run time
  bool unrooted = false;  // it may lead to any global object
  bool window = false;

  void Add(const Ancestry& other) {
    *this = {roots | other.roots, varies || other.varies, unrooted || other.unrooted,
             window || other.window};
  }
  bool operator==(const Ancestry&) const = default;
};

class Tracker {
 public:
  explicit Tracker(Builder& builder)
      : builder_(builder),
        body_(builder.body()),
        ancestry_(body_.values.size()),
        tags_(body_.values.size()) {}

  void Run() {
    SeedRoots();
    Propagate();
    MarkChoices();
    Propagate();
    for (BasicBlock& block : body_.blocks) {
      std::vector<Instruction> tagged;
      builder_.EmitInto(tagged, [&] {
        for (Instruction& instruction : block.instructions) {
          if (instruction.IsAccess() && instruction.info.widths[kAddressSlot] == Width::k64) {
            TagAccess(instruction);
          }
          tagged.push_back(instruction);
          EmitTags(instruction);
        }
      });
      block.instructions = std::move(tagged);
    }
  }

 private:
  Ancestry& Of(Value value) { return ancestry_[uint32_t(value)]; }

  void SeedRoots() {
    for (uint32_t value = 1; value < ancestry_.size(); ++value) {
      const std::optional<uint32_t> root = body_.values[value].root;
      ancestry_[value].window = body_.values[value].is_window;
      if (!root) continue;
      if (roots_.size() < 64) {
        ancestry_[value].roots = uint64_t{1} << roots_.size();
        roots_.push_back(*root);
      } else {
        ancestry_[value].varies = ancestry_[value].unrooted = true;
        tags_[value] = builder_.TagOfRoots({*root});
      }
    }
  }

  Ancestry OfResult(const Instruction& instruction) {
    Ancestry result = Of(instruction.values[1]);
    const Ancestry second = Of(instruction.values[2]);
    switch (instruction.derivation) {
      case Derivation::kCopy:
        return result;
      case Derivation::kSum:
        result.Add(second);
        return result;
      case Derivation::kDifference:
        result.varies |= second.roots != 0;
        result.Add(second);
        return result;
      case Derivation::kSelect:
        result.varies |= result.roots != second.roots;
        result.Add(second);
        return result;
      case Derivation::kAddend:
        return Of(instruction.values[3]);
      case Derivation::kLoad:
        return {.varies = true, .unrooted = true};
      case Derivation::kLocalArray:
      case Derivation::kAlloca:
        return {.varies = true, .window = true};
      default:
        return {};
    }
  }

  void Propagate() {
    for (bool changed = true; std::exchange(changed, false);) {
      body_.ForEachInstruction([&](const Instruction& instruction) {
        for (const int slot : Lanes(instruction.info.results)) {
          const Value result = instruction.values[slot];
          const Ancestry before = Of(result);
          if (!body_[result].fixed) Of(result).Add(OfResult(instruction));
          changed |= Of(result) != before;
        }
      });
    }
  }

  // A register that is set in several places has a constant tag only if all share a root.
  void MarkChoices() {
    std::vector<uint64_t> common(ancestry_.size(), ~uint64_t{0});
    body_.ForEachInstruction([&](const Instruction& instruction) {
      for (const int slot : Lanes(instruction.info.results)) {
        common[uint32_t(instruction.values[slot])] &= OfResult(instruction).roots;
      }
    });
    for (size_t value = 1; value < common.size(); ++value) {
      ancestry_[value].varies |= ancestry_[value].roots != 0 && common[value] == 0;
    }
  }

  Value TagOf(Value value) {
    Value& tag = tags_[uint32_t(value)];
    if (tag != Value::kNone) return tag;
    if (Of(value).varies) return tag = builder_.Temporary(Width::k64);
    std::vector<uint32_t> roots;
    for (size_t bit = 0; bit < roots_.size(); ++bit) {
      if ((Of(value).roots >> bit & 1) != 0) roots.push_back(roots_[bit]);
    }
    return tag = builder_.TagOfRoots(roots);
  }

  void TagAccess(Instruction& access) {
    const Ancestry address = Of(access.values[kAddressSlot]);
    access.values[kTagSlot] = TagOf(access.values[kAddressSlot]);
    access.info.widths[kTagSlot] = Width::k64;
    access.info.access.uniform_tag = !address.varies;
    KernelCode& kernel = builder_.kernel();
    const uint8_t use = UseBit(access.info.access.kind);
    for (size_t bit = 0; bit < roots_.size(); ++bit) {
      if ((address.roots >> bit & 1) != 0) kernel.roots[roots_[bit]].uses |= use;
    }
    if (address.unrooted || (address.roots == 0 && !address.window)) kernel.unrooted_uses |= use;
  }

  bool HasTag(Value value) { return Of(value).varies || Of(value).roots != 0; }

  void EmitTags(const Instruction& instruction) {
    const std::array<Value, kSlots>& values = instruction.values;
    if (instruction.derivation == Derivation::kStore) {
      for (int element = 0; element < instruction.info.access.elements; ++element) {
        const Ancestry place = Of(values[kAddressSlot]);
        if (!HasTag(values[element]) || (place.roots != 0 && !place.varies)) continue;
        EmitTagStore(builder_, instruction, element, TagOf(values[element]));
      }
    }
    for (const int slot : Lanes(instruction.info.results)) {
      if (Of(values[slot]).varies) EmitTag(instruction, slot, TagOf(values[slot]));
    }
  }

  void EmitTag(const Instruction& instruction, int slot, Value tag) {
    const std::array<Value, kSlots>& values = instruction.values;
    const auto combine = [&](Handler handler) {
      if (!HasTag(values[2])) return builder_.Copy(tag, TagOf(values[1]));
      builder_.Emit(handler, Spread::kDefines, tag, {TagOf(values[1]), TagOf(values[2])});
    };
    switch (instruction.derivation) {
      case Derivation::kCopy:
        return builder_.Copy(tag, TagOf(values[1]));
      case Derivation::kAddend:
        return builder_.Copy(tag, TagOf(values[3]));
      case Derivation::kSum:
        if (!HasTag(values[1])) return builder_.Copy(tag, TagOf(values[2]));
        return combine(Lanewise<Tag::OfSum>());
      case Derivation::kDifference:
        return combine(Lanewise<Tag::OfDifference>());
      case Derivation::kSelect:
        builder_.Emit(instruction.op.run, Spread::kDefines, tag,
                      {TagOf(values[1]), TagOf(values[2]), values[3]});
        return;
      case Derivation::kLoad:
        return EmitTagLoad(builder_, instruction, slot, tag);
      case Derivation::kLocalArray:
        return EmitArrayTag(builder_, instruction.array, tag);
      case Derivation::kAlloca:
        return EmitAllocaTag(builder_, instruction, tag);
      default:
        return builder_.Copy(tag, builder_.TagOfRoots({}));
    }
  }

  Builder& builder_;
  Body& body_;
  std::vector<Ancestry> ancestry_;
  std::vector<Value> tags_;
  std::vector<uint32_t> roots_;
};

}  // namespace

void TrackPointers(Builder& builder) { Tracker(builder).Run(); }

}  // namespace cudacheck::engine
