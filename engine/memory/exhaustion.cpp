#include "engine/memory/exhaustion.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <mutex>

#include "base/assertion.h"

namespace cudacheck::engine {
namespace {

constinit std::atomic<ExhaustionReporter*> exhaustion_reporter = nullptr;
constinit std::mutex dying;

}  // namespace

ExhaustionReporter::ExhaustionReporter() { exhaustion_reporter = this; }

ExhaustionReporter::~ExhaustionReporter() {
  ExhaustionReporter* self = this;
  exhaustion_reporter.compare_exchange_strong(self, nullptr);
}

void DieOfExhaustedMemory() {
  dying.lock();  // for good: workers tend to run out together
  if (ExhaustionReporter* reporter = exhaustion_reporter) reporter->ReportExhaustion();
  std::fflush(stdout);
  _exit(kIncompleteStatus);  // the preload's, which writes the summary
}

}  // namespace cudacheck::engine
