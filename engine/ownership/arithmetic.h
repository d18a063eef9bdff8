// What steps make of integers that are known as Linears.
//
// A register is known only modulo two to the power of its bits, so sums and products may wrap
// around freely. What compares, divides or widens first has to find the true value, and can do so
// only if it wraps alike in all the threads.
#pragma once

#include <optional>

#include "engine/ownership/address_slice.h"
#include "engine/ownership/linear.h"

namespace cudacheck::engine::ownership {

// Empty if it may be anything.
using Integer = std::optional<Linear>;

// The threads in which a predicate may be true, and those in which it may be false.
struct Condition {
  Condition Opposite() const { return {may_fail, may_hold}; }
  bool operator==(const Condition&) const = default;

  ThreadSet may_hold, may_fail;
};

// The value that the type gives the bits.
Integer ValueAs(IntegerType type, const Integer& integer, const ThreadSet& threads);

// For a step that computes an integer from integers alone.
Integer Compute(const Step& step, const Integer& a, const Integer& b, const Integer& c,
                const ThreadSet& threads);
// For a step that compares two.
Condition Compare(const Step& step, const Integer& a, const Integer& b, const ThreadSet& threads);

// If the step divides and gives just two quotients, the condition that it gives the lower one.
std::optional<Condition> WhereQuotientIsLower(const Step& step, const Integer& a, const Integer& b,
                                              const ThreadSet& threads);

}  // namespace cudacheck::engine::ownership
