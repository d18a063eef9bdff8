// The registers of the threads that are at one place in a walk.
#pragma once

#include <vector>

#include "engine/ownership/arithmetic.h"
#include "engine/ownership/walk.h"

namespace cudacheck::engine::ownership {

struct Value {
  static constexpr ObjectSet kAnyObject = ~ObjectSet{0};

  // What may be either of the two.
  Value Or(const Value& other) const {
    return {integer && other.integer ? integer->Or(*other.integer) : std::nullopt,
            objects | other.objects};
  }
  bool operator==(const Value&) const = default;

  Integer integer;
  ObjectSet objects = kAnyObject;  // from whose pointers it may derive
};

inline Condition EitherOf(const Condition& a, const Condition& b) {
  return {a.may_hold | b.may_hold, a.may_fail | b.may_fail};
}

struct WalkState {
  void Join(const WalkState& other) {
    threads = threads | other.threads;
    for (size_t i = 0; i < integers.size(); ++i) {
      if (integers[i] != other.integers[i]) integers[i] = integers[i].Or(other.integers[i]);
    }
    for (size_t i = 0; i < predicates.size(); ++i) {
      if (predicates[i] != other.predicates[i])
        predicates[i] = EitherOf(predicates[i], other.predicates[i]);
    }
  }
  // Joins too, but forgets all that differs. So a loop comes to a state that stays as it is.
  void Widen(const WalkState& other, const ThreadSet& everyone) {
    threads = threads | other.threads;
    for (size_t i = 0; i < integers.size(); ++i) {
      if (integers[i].integer != other.integers[i].integer) integers[i].integer.reset();
      integers[i].objects |= other.integers[i].objects;
    }
    for (size_t i = 0; i < predicates.size(); ++i) {
      if (predicates[i] != other.predicates[i]) predicates[i] = {everyone, everyone};
    }
  }
  bool operator==(const WalkState&) const = default;

  ThreadSet threads;
  std::vector<Value> integers;
  std::vector<Condition> predicates;
};

}  // namespace cudacheck::engine::ownership
