// The end of a run for which the CPU device's own bookkeeping finds no more memory.
#pragma once

namespace cudacheck::engine {

// The one that exists last gets to speak before the process ends.
class ExhaustionReporter {
 public:
  virtual void ReportExhaustion() = 0;

 protected:
  ExhaustionReporter();
  ~ExhaustionReporter();
};

// Ends the process with the status of an incomplete run. Any thread may call it.
[[noreturn]] void DieOfExhaustedMemory();

}  // namespace cudacheck::engine
