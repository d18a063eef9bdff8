#include "engine/run/progress.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/function_names.h"

namespace cudacheck::engine {
namespace {

constexpr double kHopelessSeconds = 300;

std::string Span(double seconds) {
  if (seconds < 120) return absl::StrFormat("%.0f s", seconds);
  if (seconds < 7200) return absl::StrFormat("%.0f minutes", seconds / 60);
  return absl::StrFormat("%.0f hours", seconds / 3600);
}

}  // namespace

std::string DescribeProgress(std::string_view kernel, double seconds, uint64_t finished,
                             uint64_t blocks) {
  std::string text =
      absl::StrFormat("kernel %s has run for %s on the CPU: %d of %d blocks are done",
                      KernelName(kernel), Span(seconds), finished, blocks);
  if (finished == 0) {
    return text + "; if it may be endless, instruction_budget=N ends it and names the line";
  }
  const double left = seconds * double(blocks - finished) / double(finished);
  absl::StrAppendFormat(&text, ", about %s to go", Span(left));
  if (left > kHopelessSeconds) text += "; try a smaller input, or a GPU";
  return text;
}

Clock::duration Progress::Update(uint64_t newly_finished) {
  if (newly_finished != 0) finished_ += newly_finished;
  const Clock::duration elapsed = Clock::now() - start_;
  const double seconds = std::chrono::duration<double>(elapsed).count();
  int64_t due = next_note_seconds_.load(std::memory_order_relaxed);
  if (seconds >= double(due) && finished_ < launch_.grid.Volume() &&
      next_note_seconds_.compare_exchange_strong(due, std::max<int64_t>(2 * seconds, 1))) {
    sink_.Note(DescribeProgress(launch_.kernel, seconds, finished_, launch_.grid.Volume()));
  }
  return elapsed;
}

}  // namespace cudacheck::engine
