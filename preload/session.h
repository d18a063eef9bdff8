// The checker's state in one process: options, report, analyzer and device.
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <string>

#include "analyzer/analyzer.h"
#include "base/mutex.h"
#include "device/device.h"
#include "options/options.h"
#include "preload/image_origins.h"
#include "preload/process_surroundings.h"
#include "report/reporter.h"

namespace cudacheck {

struct CallCounts {
  std::atomic<uint64_t> calls = 0, launches = 0, unchecked_launches = 0, undecoded_calls = 0;
};

// Never destroyed: CUDA calls arrive after every destructor.
// Lock order: the loader's (a constructor may call CUDA), start_mutex_, the device's, then leaves.
class Session final : private FindingSink {
 public:
  // Ends the process with a message if CUDACHECK_OPTIONS is wrong.
  static const Options& TheOptions();
  // Called when CUDA is found in the process. Null if the options leave this program unchecked.
  static Session* Prepare();
  // Null until then.
  static Session* Prepared() { return instance_.load(std::memory_order_acquire); }
  // Null until the first CUDA call, and in a child forked after it. Async-signal-safe.
  static Session* Running();
  static void NoteUnseenWriter();

  StackDepot& stacks() { return stacks_; }
  Reporter& reporter() { return *reporter_; }
  Analyzer& analyzer() { return analyzer_; }
  ModuleRegistry& modules() { return modules_; }
  ImageOrigins& origins() { return origins_; }
  SyncWatch& watch() { return watch_; }
  CallCounts& counts() { return counts_; }

  // Chooses and starts the device at the first call, which is one of this library.
  void EnsureDevice(const Library& library) {
    if (device_.load(std::memory_order_acquire) == nullptr) [[unlikely]]
      Start(library);
  }
  Device& device() { return *device_.load(std::memory_order_relaxed); }
  // CUDA cannot be used in a child forked after its first use, and the checker's locks may be held.
  bool is_forked_child() const { return is_forked_child_; }
  // Whether this very process has anything to sum up. A child of vfork has not.
  bool has_spoken() const {
    return (device_ != nullptr) && (!is_forked_child_ || counts_.calls > 0) && getpid() == process_;
  }
  void OnFork();
  void ReportUseAfterFork(std::string_view call, Address caller);

  void NoteStrippedRuntime(std::string module);
  void NoteProgramAskedForPrivateTable() { call_for_private_table_ = counts_.calls.load(); }
  // Reports the gap, and ends the process.
  [[noreturn]] void Refuse(const Gap& gap);
  void ReportGap(const Gap& gap) override;
  // After a gap on the CPU device the program would go on with wrong results.
  void StopIfUnable() {
    if (unable_.load(std::memory_order_relaxed)) [[unlikely]]
      Stop();
  }
  // Writes the summary and ends the process, without running its exit handlers.
  [[noreturn]] void Stop();

  // The ends of a process. They give the status to exit with.
  int OnExit(int program_status);
  int OnImmediateExit(int program_status);
  void OnFatalSignal(int signal);

 private:
  Session();
  void Start(const Library& library);
  absl::Status Install(std::unique_ptr<Device> gpu);
  RunTotals CountedTotals() const;
  // Also reports the lapses that lasted to the end.
  RunTotals SumUp();
  // The program's status, or 0 if its failure may be the checker's doing.
  int OwnStatus(int program_status);
  // Writes the summary without looking for leaks.
  int FinishEarly(int program_status);

  Fate Report(const Finding& finding) override;
  void Drop(const Finding& finding) override { reporter_->Drop(finding); }
  void Record(const TimelineEvent& event) override { reporter_->Record(event); }
  void ReportLapse(const Lapse& lapse) override { reporter_->ReportLapse(lapse); }
  void Note(std::string_view text) override { reporter_->Note(text); }
  void NoteSlowWork(const SlowWork& work) override { reporter_->NoteSlowWork(work); }

  static constinit std::atomic<Session*> instance_;
  static constinit std::atomic<bool> has_unseen_writer_;

  StackDepot stacks_;
  std::unique_ptr<Reporter> reporter_;
  ModuleRegistry modules_;
  ImageOrigins origins_;
  ProcessSurroundings surroundings_{stacks_};
  SyncWatch watch_{*this};
  Analyzer analyzer_;
  DeviceContext context_;

  Mutex start_mutex_;
  std::atomic<Device*> device_ = nullptr;
  std::atomic<const std::string*> stripped_module_ = nullptr;
  std::atomic<uint64_t> call_for_private_table_ = UINT64_MAX;  // its number

  pid_t process_;
  bool is_forked_child_ = false;
  std::atomic<bool> unable_ = false;
  CallCounts counts_;
};

}  // namespace cudacheck
