#include "analyzer/handles.h"

#include <algorithm>
#include <functional>
#include <string_view>

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace cudacheck {
namespace {

struct HandleWords {
  std::string_view noun, destructor;
};

// In the order of HandleKind.
constexpr HandleWords kHandleWords[] = {{"stream", "cudaStreamDestroy"},
                                        {"event", "cudaEventDestroy"},
                                        {"texture object", "cudaDestroyTextureObject"},
                                        {"surface object", "cudaDestroySurfaceObject"},
                                        {"cuBLAS handle", "cublasDestroy"},
                                        {"cuBLASLt handle", "cublasLtDestroy"},
                                        {"cuFFT plan", "cufftDestroy"},
                                        {"cuRAND generator", "curandDestroyGenerator"},
                                        {"library handle", "the library's Destroy function"}};

}  // namespace

void Handles::OnCreated(HandleKind kind, uint64_t value, const CallSite& call) {
  const MutexLock lock(mutex_);
  destroyed_.erase({kind, value});
  if (call.from_library) return;
  creators_[{kind, value}] = call.stack;
  ++left_[{call.stack, kind}];
}

void Handles::OnDestroyed(HandleKind kind, uint64_t value, StackId stack) {
  const MutexLock lock(mutex_);
  const auto creator = creators_.extract({kind, value});
  if (!creator) return;
  --left_[{creator.mapped(), kind}];
  if (stack == StackId::kNone) return;
  if (destroyed_.size() == kMostDestroyed) destroyed_.clear();
  destroyed_[{kind, value}] = {kHandleWords[static_cast<size_t>(kind)].noun, creator.mapped(),
                               stack};
  has_destroyed_ = true;
}

std::optional<DestroyedHandle> Handles::FindDestroyed(HandleKind kind, uint64_t value) const {
  if (!has_destroyed_.load(std::memory_order_relaxed)) return std::nullopt;
  const MutexLock lock(mutex_);
  const auto known = destroyed_.find({kind, value});
  return known != destroyed_.end() ? std::optional(known->second) : std::nullopt;
}

void Handles::ForgetDestroyed() {
  if (!has_destroyed_.exchange(false)) return;
  const MutexLock lock(mutex_);
  destroyed_.clear();
}

std::vector<Finding> Handles::Leaks(uint64_t least, Surroundings& surroundings) const {
  using Place = std::pair<StackId, HandleKind>;
  std::map<Place, uint64_t> left, in_all_tests;
  {
    const MutexLock lock(mutex_);
    left = left_;
  }
  // A fixture that leaks one in each test leaks many from one line.
  for (const auto& [place, count] : left)
    in_all_tests[{surroundings.WithoutTest(place.first), place.second}] += count;
  std::vector<std::pair<Place, uint64_t>> places(in_all_tests.begin(), in_all_tests.end());
  std::ranges::stable_sort(places, std::greater(), [](const auto& place) { return place.second; });
  std::vector<Finding> leaks;
  for (const auto& [place, count] : places) {
    if (count < least) break;
    const HandleWords& words = kHandleWords[static_cast<size_t>(place.second)];
    leaks.push_back(
        {.check = Check::kHandleLeak,
         .severity = Severity::kWarning,
         .message = absl::StrFormat("%s %s never destroyed", Counted(count, words.noun),
                                    count == 1 ? "is" : "are"),
         .details = {"Each one holds resources of the driver until the program ends."},
         .hint = absl::StrFormat(
             "call %s after the last use of each, or create one outside the loop and reuse it.",
             words.destructor),
         .traces = {{Role::kAllocated, place.first}}});
  }
  return leaks;
}

}  // namespace cudacheck
