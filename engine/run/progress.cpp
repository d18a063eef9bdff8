#include "engine/run/progress.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/function_names.h"

namespace cudacheck::engine {
namespace {

constexpr double kHopelessSeconds = 300, kWorthShorteningSeconds = 10;

double SecondsToGo(double seconds, uint64_t finished, uint64_t blocks) {
  return finished != 0 ? seconds * double(blocks - finished) / double(finished) : 0;
}

}  // namespace

std::string DescribeSeconds(double seconds) {
  if (seconds < 120) return absl::StrFormat("%.0f s", seconds);
  if (seconds < 7200) return absl::StrFormat("%.0f minutes", seconds / 60);
  return absl::StrFormat("%.0f hours", seconds / 3600);
}

std::string DescribeProgress(double seconds, uint64_t finished, uint64_t blocks) {
  std::string text = absl::StrFormat("has run for %s on the CPU: %d of %d blocks are done",
                                     DescribeSeconds(seconds), finished, blocks);
  if (finished == 0) {
    return text + "; if it may be endless, instruction_budget=N ends it and names the line";
  }
  const double left = SecondsToGo(seconds, finished, blocks);
  absl::StrAppendFormat(&text, ", about %s to go", DescribeSeconds(left));
  if (left > kHopelessSeconds) text += "; try a smaller input, or a GPU";
  return text;
}

void Progress::Update(uint64_t newly_finished) {
  if (newly_finished != 0) finished_ += newly_finished;
  const Clock::duration so_far = elapsed();
  const double seconds = std::chrono::duration<double>(so_far).count();
  const uint64_t finished = finished_, blocks = launch_.grid.Volume();
  int64_t due = next_note_seconds_.load(std::memory_order_relaxed);
  const bool is_due =
      seconds >= double(due) && finished < blocks &&
      next_note_seconds_.compare_exchange_strong(due, std::max<int64_t>(2 * seconds, 1));
  Clock::duration beat = next_beat_.load(std::memory_order_relaxed);
  if (is_due || (so_far >= beat && next_beat_.compare_exchange_strong(beat, so_far + kBeat))) {
    sink_.NoteSlowWork({"kernel " + KernelName(launch_.kernel), launch_.stack,
                        is_due ? DescribeProgress(seconds, finished, blocks) : "",
                        SecondsToGo(seconds, finished, blocks) > kWorthShorteningSeconds});
  }
}

}  // namespace cudacheck::engine
