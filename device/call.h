// The intercepted call that a thread is in, as a device sees it.
#pragma once

#include <string_view>

#include "base/stack_depot.h"

namespace cudacheck {

// One copy of the CUDA runtime (or of the driver or a library) in the process. Every module
// that links the runtime statically has its own.
class Library {
 public:
  virtual ~Library() = default;

  // The real function, callable without interception; null if this copy has none of that name.
  virtual void* Original(std::string_view symbol) const = 0;
  // As cudaRuntimeGetVersion gives it, such as 12080; 0 for other libraries.
  virtual int RuntimeVersion() const = 0;

  template <typename Function>
  Function* Original(std::string_view symbol) const {
    return reinterpret_cast<Function*>(Original(symbol));
  }
};

// One intercepted function of one library. It lives as long as the process.
struct EntryPoint {
  std::string_view name;           // the symbol without _ptsz or _ptds
  bool per_thread_stream = false;  // it had such a suffix: stream 0 is the thread's own
  void* original = nullptr;
  const Library* library = nullptr;
};

// While a Call lives, the thread's other CUDA calls go straight to their originals.
class Call {
 public:
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Null outside an intercepted call. Async-signal-safe.
  static Call* Current() { return current_; }

  const EntryPoint& entry() const { return entry_; }

  // The program's stack, captured at the first request.
  virtual StackId Stack() = 0;

  template <typename Function>
  Function* Original() const {
    return reinterpret_cast<Function*>(entry_.original);
  }

  // Lets the program's own code run inside a call, as a stream callback does.
  class Suspension {
   public:
    Suspension() : suspended_(current_) { current_ = nullptr; }
    ~Suspension() { current_ = suspended_; }
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;

   private:
    Call* suspended_;
  };

 protected:
  explicit Call(const EntryPoint& entry) : entry_(entry) { current_ = this; }
  ~Call() { current_ = nullptr; }

 private:
  // Initial-exec: dynamic TLS may allocate, and this is read in malloc and in signal handlers.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Call* current_;

  const EntryPoint& entry_;
};

}  // namespace cudacheck
