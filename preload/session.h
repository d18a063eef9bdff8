// The checker's state in one process: options, report, analyzer and device.
#pragma once

#include <unistd.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "analyzer/analyzer.h"
#include "device/device.h"
#include "options/options.h"
#include "preload/process_surroundings.h"
#include "report/reporter.h"

namespace cudacheck {

// Never destroyed: CUDA calls arrive after every destructor.
// Lock order: start_mutex_, modules_mutex_, the device's, then leaves.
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

  // Chooses and starts the device at the first call. Runs inside a Call.
  Device& device() {
    Device* device = device_.load(std::memory_order_acquire);
    return device != nullptr ? *device : Start();
  }
  // CUDA cannot be used in a child forked after its first use, and the checker's locks may be held.
  bool is_forked_child() const { return is_forked_child_; }
  // Whether this very process has anything to sum up. A child of vfork has not.
  bool has_spoken() const {
    return (device_ != nullptr) && (!is_forked_child_ || calls_ > 0) && getpid() == process_;
  }
  void OnFork();
  void ReportUseAfterFork(std::string_view call, Address caller);

  void CountCall() { calls_.fetch_add(1, std::memory_order_relaxed); }
  void CountLaunch() { launches_.fetch_add(1, std::memory_order_relaxed); }
  void CountUncheckedLaunch() { unchecked_launches_.fetch_add(1, std::memory_order_relaxed); }

  // The registration of a fatbinary, step by step.
  void BeginModule(Registration module);
  void AddKernel(void** handle, const RegisteredKernel& kernel);
  void AddVariable(void** handle, const RegisteredVariable& variable);
  void EndModule(void** handle);
  // Says whether the device has unregistered it with the real runtime.
  bool RemoveModule(void** handle);

  void NoteStrippedRuntime(std::string module);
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
  struct Module {
    Registration registration;
    bool complete = false;
  };

  Session();
  Device& Start();
  std::unique_ptr<Device> ChooseDevice(std::string& description);
  RunTotals Totals() const;

  void Report(const Finding& finding) override;
  void Drop(Finding finding) override { reporter_->Drop(finding); }
  void Record(const TimelineEvent& event) override { reporter_->Record(event); }
  void Note(std::string_view text) override { reporter_->Note(text); }

  static constinit std::atomic<Session*> instance_;
  static constinit std::atomic<bool> has_unseen_writer_;

  StackDepot stacks_;
  std::unique_ptr<Reporter> reporter_;
  ProcessSurroundings surroundings_;
  Analyzer analyzer_;
  DeviceContext context_;

  std::mutex start_mutex_;
  std::atomic<Device*> device_ = nullptr;
  std::mutex modules_mutex_;
  std::map<void**, Module> modules_;
  std::vector<void**> module_order_;
  std::string stripped_module_;

  pid_t process_;
  bool is_forked_child_ = false;
  std::atomic<bool> unable_ = false;
  std::atomic<uint64_t> calls_ = 0, launches_ = 0, unchecked_launches_ = 0;
};

}  // namespace cudacheck
