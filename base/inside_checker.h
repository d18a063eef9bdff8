// Marks where a thread runs the checker's code, and not the program's. There it allocates from the
// checker's own heap, and the sanitizers look away. Without the preload this does nothing.
#pragma once

namespace cudacheck {

// Every way into the checker starts with one. Async-signal-safe.
class InsideChecker {
 public:
  // Where the checker calls the program back, it passes false.
  explicit InsideChecker(bool inside = true) : before_(exchange_(inside)) {}
  ~InsideChecker() { exchange_(before_); }
  InsideChecker(const InsideChecker&) = delete;
  InsideChecker& operator=(const InsideChecker&) = delete;

  static bool IsInside() { return InsideChecker().before_; }

  // Sets the thread's state, and gives the one before.
  using Exchange = bool (*)(bool inside);
  // Called before any InsideChecker exists.
  static void Connect(Exchange exchange) { exchange_ = exchange; }

 private:
  static inline constinit Exchange exchange_ = [](bool) { return false; };

  const bool before_;
};

}  // namespace cudacheck
