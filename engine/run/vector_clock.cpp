#include "engine/run/vector_clock.h"

#include <algorithm>
#include <variant>

namespace cudacheck::engine {

struct VectorClock::Node {
  static constexpr uint32_t kDigitBits = 3, kFanOut = 1 << kDigitBits;
  using Children = std::array<Tree, kFanOut>;

  uint32_t shift = 0;  // of the digit of a block's number that chooses the child
  std::variant<Epochs, Children> contents;
};

VectorClock::VectorClock(uint64_t blocks, uint64_t block, const Epochs& epochs)
    : root_(std::make_shared<Node>(Node{0, epochs})) {
  for (uint32_t shift = 0; shift < std::bit_width(blocks - 1); shift += Node::kDigitBits) {
    Node::Children children;
    children[(block >> shift) % Node::kFanOut] = std::move(root_);
    root_ = std::make_shared<Node>(Node{shift, std::move(children)});
  }
}

uint32_t VectorClock::EpochOf(uint64_t block, uint32_t warp) const {
  for (const Node* node = root_.get(); node != nullptr;) {
    if (const auto* epochs = std::get_if<Epochs>(&node->contents)) return (*epochs)[warp];
    node = std::get<Node::Children>(node->contents)[(block >> node->shift) % Node::kFanOut].get();
  }
  return 0;
}

uint64_t VectorClock::JoinTree(const Tree& other) {
  Tree fresh;
  uint64_t compared = 0;
  root_ = Joined(root_, other, fresh, compared);
  return compared;
}

const VectorClock::Tree& VectorClock::Joined(const Tree& a, const Tree& b, Tree& fresh,
                                             uint64_t& compared) {
  if (a == nullptr || a == b) return b;
  if (b == nullptr) return a;
  ++compared;
  // Of two equal nodes every join picks the same one, so that later joins can stop there.
  const std::array candidates{&std::min(a, b), &std::max(a, b)};
  if (const auto* first = std::get_if<Epochs>(&a->contents)) {
    Epochs epochs;
    std::ranges::transform(*first, std::get<Epochs>(b->contents), epochs.begin(),
                           [](uint32_t x, uint32_t y) { return std::max(x, y); });
    for (const Tree* old : candidates) {
      if (epochs == std::get<Epochs>((*old)->contents)) return *old;
    }
    return fresh = std::make_shared<Node>(Node{0, epochs});
  }
  // Pointers to the children spare the cost of counting references where no node is made.
  const auto children_of = [](const Tree& tree) -> const Node::Children& {
    return std::get<Node::Children>(tree->contents);
  };
  Node::Children children;
  std::array<const Tree*, Node::kFanOut> joined;
  for (uint32_t i = 0; i < Node::kFanOut; ++i)
    joined[i] = &Joined(children_of(a)[i], children_of(b)[i], children[i], compared);
  for (const Tree* old : candidates) {
    if (std::ranges::equal(joined, children_of(*old),
                           [](const Tree* x, const Tree& y) { return *x == y; })) {
      return *old;
    }
  }
  for (uint32_t i = 0; i < Node::kFanOut; ++i) children[i] = *joined[i];
  return fresh = std::make_shared<Node>(Node{a->shift, std::move(children)});
}

}  // namespace cudacheck::engine
