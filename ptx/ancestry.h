// The one static analysis of where pointers come from.
//
// A root is a pointer that is fixed while a function runs, such as an argument or the address of a
// variable. The analysis finds the roots that each value may derive from. It ignores the order of
// the code, which loses little because nvcc's PTX is close to single assignment. Its users list the
// assignments of their code, and differ in what counts as one:
// - ptx/provenance.h lists those between likely pointers, for the bounds that a GPU compares with;
// - the engine lists those of its ops, to find the tags that are constant for a launch;
// - ptx/argument_use.h lists every flow of bits, since it must never miss one.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>

namespace cudacheck::ptx {

// How the pointer in a result follows from the sources.
enum class Derivation : uint8_t {
  kNone,        // the result is no pointer
  kCopy,        // the first, perhaps moved by an integer
  kSum,         // whichever of the first two turns out to be the pointer
  kDifference,  // the first, unless the second turns out to be a pointer too
  kAddend,      // the third
  kSelect,      // one of the first two, as a predicate says
  kLoad,        // it comes from memory, so only its value can tell
  kStore,       // there is no result: a pointer goes to memory
  kLocalArray,  // the address of a variable in the stack frame
  kAlloca,
};

struct Ancestry {
  static constexpr size_t kMostRoots = 256;

  // A root with an index of kMostRoots or more is treated like a pointer loaded from memory.
  static Ancestry OfRoot(size_t root);
  // Returns whether that has changed anything.
  bool Merge(const Ancestry& other);
  bool operator==(const Ancestry&) const = default;

  std::bitset<kMostRoots> roots;
  bool varies = false;    // which object it points to is known only at run time
  bool unrooted = false;  // it may have been loaded, and so may point to any global object
  bool window = false;    // it may point into shared, local or parameter memory
};

struct Assignment {
  Ancestry* result = nullptr;
  Derivation derivation = Derivation::kNone;
  const Ancestry *first = nullptr, *second = nullptr, *third = nullptr;  // those that it uses
};

// Adds to the results' ancestries until every assignment is accounted for. The caller has set those
// of the roots.
void TraceAncestry(std::span<const Assignment> assignments);

}  // namespace cudacheck::ptx
