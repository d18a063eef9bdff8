#include "ptx/ancestry.h"

#include <utility>

#include "absl/container/flat_hash_map.h"

namespace cudacheck::ptx {
namespace {

constexpr Ancestry kLoadedPointer{.varies = true, .unrooted = true};

Ancestry Derive(const Assignment& assignment) {
  const auto& [result, derivation, first, second, third] = assignment;
  switch (derivation) {
    case Derivation::kCopy:
      return *first;
    case Derivation::kAddend:
      return *third;
    case Derivation::kSum:
    case Derivation::kDifference:
    case Derivation::kSelect: {
      Ancestry both = *first;
      both.Merge(*second);
      both.varies |= derivation == Derivation::kDifference && second->roots.any();
      both.varies |= derivation == Derivation::kSelect && first->roots != second->roots;
      return both;
    }
    case Derivation::kLoad:
      return kLoadedPointer;
    case Derivation::kLocalArray:
    case Derivation::kAlloca:
      return {.varies = true, .window = true};
    default:
      return {};
  }
}

void Propagate(std::span<const Assignment> assignments) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Assignment& each : assignments) changed |= each.result->Merge(Derive(each));
  }
}

}  // namespace

Ancestry Ancestry::OfRoot(size_t root) {
  return root < kMostRoots ? Ancestry{std::bitset<kMostRoots>().set(root)} : kLoadedPointer;
}

bool Ancestry::Merge(const Ancestry& other) {
  const Ancestry before =
      std::exchange(*this, {roots | other.roots, varies || other.varies, unrooted || other.unrooted,
                            window || other.window});
  return *this != before;
}

void TraceAncestry(std::span<const Assignment> assignments) {
  Propagate(assignments);
  // A value with several assignments stays with one object only if they have a root in common.
  absl::flat_hash_map<Ancestry*, std::bitset<Ancestry::kMostRoots>> common;
  for (const Assignment& each : assignments) {
    if (each.result->roots.none()) continue;
    common.try_emplace(each.result, each.result->roots).first->second &= Derive(each).roots;
  }
  for (const auto& [value, roots] : common) value->varies |= roots.none();
  Propagate(assignments);
}

}  // namespace cudacheck::ptx
