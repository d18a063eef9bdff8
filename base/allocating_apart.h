// Keeps threads that work side by side out of each other's cache lines.
#pragma once

namespace cudacheck {

// While one lives, what the thread takes from the checker's heap has whole cache lines to itself.
// Without the preload this does nothing.
class AllocatingApart {
 public:
  AllocatingApart() : before_(exchange_(true)) {}
  ~AllocatingApart() { exchange_(before_); }
  AllocatingApart(const AllocatingApart&) = delete;
  AllocatingApart& operator=(const AllocatingApart&) = delete;

  // Sets the thread's state, and gives the one before.
  using Exchange = bool (*)(bool apart);
  // Called before any AllocatingApart exists.
  static void Connect(Exchange exchange) { exchange_ = exchange; }

 private:
  static inline constinit Exchange exchange_ = [](bool) { return false; };

  const bool before_;
};

}  // namespace cudacheck
