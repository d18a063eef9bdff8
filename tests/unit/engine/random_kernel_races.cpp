// The naive race detector. It follows PTX's memory model to the letter: each thread has a full
// vector clock, and every access is kept.
#include <algorithm>
#include <deque>

#include "absl/container/flat_hash_map.h"
#include "base/overloaded.h"
#include "tests/unit/engine/random_kernel.h"

namespace cudacheck::engine::random_kernel {
namespace {

std::vector<Step> Unrolled(std::vector<Step> steps, uint32_t turns) {
  std::vector<Step> all;
  for (uint32_t turn = 0; turn < turns; ++turn) {
    for (Step& step : steps) {
      all.push_back(step);
      if (auto* access = std::get_if<Access>(&step)) {
        access->value += access->counts_turns;
        ++access->turn;
      }
    }
  }
  return all;
}

class Reference {
 public:
  explicit Reference(const std::vector<Step>& steps) {
    for (uint32_t thread = 0; thread < kAll; ++thread) clocks_[thread][thread] = 1;
    const auto run = Overloaded{[&](const Access& access) { Record(access); },
                                [&](const Barrier& barrier) {
                                  for (uint32_t first = 0; first < kAll; first += kThreads)
                                    Meet(first, barrier.warps * kWarp);
                                },
                                [&](const WarpSync& sync) {
                                  for (uint32_t first = 0; first < kAll; first += sync.lanes)
                                    Meet(first, sync.lanes);
                                },
                                [&](const HandOver& hand_over) {
                                  if (hand_over.Orders())
                                    Join(clocks_[hand_over.to], clocks_[hand_over.from]);
                                  ++clocks_[hand_over.from][hand_over.from];
                                  // A flag that has too narrow a scope is a race itself.
                                  if (hand_over.from / kThreads != hand_over.to / kThreads &&
                                      (hand_over.release == HandOver::kBlockOrder ||
                                       hand_over.acquire == HandOver::kBlockOrder)) {
                                    racy_.insert("flags");
                                  }
                                },
                                [](const Delay&) {}};
    for (const Step& step : steps) std::visit(run, step);
    for (const auto& [place, events] : bytes_) {
      const char* array = kArrays[std::get<0>(place)];
      if (!racy_.contains(array) && HasRace(events)) racy_.insert(array);
    }
  }

  const std::set<std::string>& racy_arrays() const { return racy_; }

 private:
  using Clock = std::array<uint8_t, kAll>;
  struct Event {
    bool stores() const { return access->writes && !access->is_atomic(); }
    uint8_t value() const { return access->ValueOf(thread); }

    const Access* access;
    uint32_t thread;
    Clock clock;
  };

  static void Join(Clock& to, const Clock& from) {
    std::ranges::transform(to, from, to.begin(), std::ranges::max);
  }

  void Meet(uint32_t first, uint32_t count) {
    Clock all{};
    for (uint32_t thread = first; thread < first + count; ++thread) Join(all, clocks_[thread]);
    for (uint32_t thread = first; thread < first + count; ++thread) {
      clocks_[thread] = all;
      ++clocks_[thread][thread];
    }
  }

  void Record(const Access& access) {
    for (uint32_t thread = 0; thread < kAll; ++thread) {
      if (!access.threads.Has(thread)) continue;
      const Event& event = events_.emplace_back(Event{&access, thread, clocks_[thread]});
      ++clocks_[thread][thread];
      const uint32_t block = IsShared(access.array) ? thread / kThreads : 0;
      for (uint32_t byte = 0; byte < access.size; ++byte)
        bytes_[{access.array, block, access.OffsetOf(thread) + byte}].push_back(&event);
    }
  }

  static bool HappensBefore(const Event* a, const Event* b) {
    return a->clock[a->thread] <= b->clock[a->thread];
  }
  static bool AreConcurrent(const Event* a, const Event* b) {
    return !HappensBefore(a, b) && !HappensBefore(b, a);
  }

  static bool Race(const Event* write, const Event* other, const std::vector<const Event*>& all) {
    if (!write->access->writes || !AreConcurrent(write, other)) return false;
    const auto agrees = [&](const Event* event) {
      return write->stores() && event->stores() && write->value() == event->value();
    };
    if (agrees(other)) return false;
    // Such a load may belong to an atomic on another byte of the word.
    if (other->access->is_atomic() && !other->access->writes && write->access->size < 4)
      return false;
    const auto& [weaker, stronger] = std::minmax(write->access->way, other->access->way);
    if (weaker == Way::kWeak) {
      return other->access->writes || std::ranges::none_of(all, [&](const Event* own) {
               return agrees(own) && AreConcurrent(own, write) && HappensBefore(own, other);
             });
    }
    if (stronger == Way::kVolatile) return write->thread / kWarp == other->thread / kWarp;
    return (weaker == Way::kAtomicInBlock || stronger == Way::kAtomicInBlock) &&
           write->thread / kThreads != other->thread / kThreads;
  }

  static bool HasRace(const std::vector<const Event*>& events) {
    return std::ranges::any_of(events, [&](const Event* a) {
      return a->access->writes &&
             std::ranges::any_of(events, [&](const Event* b) { return Race(a, b, events); });
    });
  }

  std::vector<Clock> clocks_{kAll};
  std::deque<Event> events_;
  // By array, block and offset.
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, std::vector<const Event*>> bytes_;
  std::set<std::string> racy_;
};

}  // namespace

std::set<std::string> RacyArraysOf(const std::vector<Step>& steps, uint32_t turns) {
  return Reference(Unrolled(steps, turns)).racy_arrays();
}

}  // namespace cudacheck::engine::random_kernel
