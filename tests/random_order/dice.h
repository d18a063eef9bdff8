// Random choices that are the same for a seed with every standard library.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace random_order {

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  int Below(size_t limit) { return static_cast<int>(engine_() % limit); }
  int Between(int least, int most) { return least + Below(most - least + 1); }
  bool Percent(int chance) { return Below(100) < chance; }
  template <typename T>
  T Among(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace random_order
