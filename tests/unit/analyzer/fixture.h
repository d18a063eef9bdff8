// An analyzer in a made-up process, whose findings are collected.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "analyzer/analyzer.h"

namespace cudacheck {

class AnalyzerTest : public testing::Test,
                     protected Surroundings,
                     protected DeviceFacts,
                     protected FindingSink,
                     protected PendingWatch {
 protected:
  // All of this is readable host memory; nothing else is.
  static constexpr Address kHost = 0x5000'0000'0000, kHostEnd = 0x5001'0000'0000;

  explicit AnalyzerTest(AnalyzerSettings settings = {}) : analyzer(settings, *this, *this, *this) {
    analyzer.SetDevice(*this);
  }

  // Every call has a place of its own, unless a test passes the same site twice.
  CallSite Site(std::string_view name = "cudaMemcpy") {
    return {name, static_cast<StackId>(++last_stack)};
  }

  // Takes an operation through the pipeline, on a device that gives it this status if it gets it.
  Verdict Run(Operation operation, cudaError_t status = cudaSuccess) {
    if (operation.call.stack == StackId::kNone) operation.call = Site();
    Verdict verdict;
    analyzer.Before(operation, verdict);
    if (verdict.action == Verdict::Action::kReject) status = cudaErrorInvalidValue;
    analyzer.After(operation, verdict, {status});
    return verdict;
  }

  Operation Allocating(uint64_t size, MemoryKind kind = MemoryKind::kDevice) {
    result = PointerTo(next_device += Address{1} << 32);
    return {.action = cudacheck::Allocate{kind, {next_device, size}, &result},
            .call = Site("cudaMalloc")};
  }
  Address Allocate(uint64_t size, MemoryKind kind = MemoryKind::kDevice,
                   PitchedLayout layout = {}) {
    Operation operation = Allocating(size, kind);
    operation.As<cudacheck::Allocate>()->layout = layout;
    Run(operation);
    return next_device;
  }
  Verdict Free(Address pointer, cudacheck::Free::Family family = cudacheck::Free::Family::kDevice) {
    return Run({cudacheck::Free{family, pointer}});
  }

  struct Rows {
    Address pointer = 0;
    uint64_t pitch = 0;
  };
  static Operation Copying(Rows to, Rows from, Box box, CopyKind kind) {
    return {cudacheck::Copy{{to.pointer, box, to.pitch}, {from.pointer, box, from.pitch}, kind}};
  }
  Verdict Copy(Rows to, Rows from, Box box, CopyKind kind, CallSite site = {}) {
    Operation operation = Copying(to, from, box, kind);
    operation.call = site;
    return Run(operation);
  }
  Verdict Upload(Address to, uint64_t size) {
    return Copy({to}, {kHost}, {size}, CopyKind::kHostToDevice);
  }
  Verdict Download(Address from, uint64_t size) {
    return Copy({kHost}, {from}, {size}, CopyKind::kDeviceToHost);
  }

  Operation Launching(Address pointer, PointerUse use = PointerUse::kUnknown) {
    KnownKernel& kernel = kernels.emplace_back();
    kernel.info = {"_Z1kPi", {{0, 8, {use}}}, true, true};
    const CallSite site = Site("cudaLaunchKernel");
    void* argument = &pointer;
    LaunchKernel launch{.launch = {.stack = site.stack}, .arguments = &argument};
    launch.Bind(&kernel);
    launch.SaveArguments();
    return {.action = launch, .call = site};
  }
  void LaunchWith(Address pointer, PointerUse use = PointerUse::kUnknown, int device = 0) {
    Operation operation = Launching(pointer, use);
    operation.device = device;
    Run(operation);
  }
  void Fault(const KernelFault& fault) { analyzer.OnKernelFaults({&fault, 1}); }

  // The findings since the last call, as "check" or "check warning".
  std::vector<std::string> Taken() {
    std::vector<std::string> names;
    for (; taken < findings.size(); ++taken) {
      names.push_back(std::string(NameOf(findings[taken].check)) +
                      (findings[taken].severity == Severity::kWarning ? " warning" : ""));
    }
    return names;
  }
  std::string LastText() const {
    std::string text = findings.at(findings.size() - 1).message;
    for (const std::string& detail : findings.back().details) text += " " + detail;
    return text + " " + findings.back().hint;
  }

  bool IsReadable(Address address) override { return address >= kHost && address < kHostEnd; }
  std::optional<Address> ReadPointer(Address address) override {
    return IsReadable(address) ? std::optional(host_words[address]) : std::nullopt;
  }
  std::optional<HostObject> FindHostObject(Range range) override {
    for (const Range& block : {heap_block, other_heap_block}) {
      if (block.Contains(range.begin)) return HostObject{.range = block};
    }
    return std::nullopt;
  }
  std::string_view HostBytes(Range /*range*/) override { return host_data; }
  std::optional<MemoryKind> Classify(Address address) override {
    return foreign.Contains(address) ? std::optional(MemoryKind::kDevice) : std::nullopt;
  }
  LaunchLimits LimitsOf(const KnownKernel* /*kernel*/) override { return {}; }
  std::vector<GraphNode> NodesOf(cudaGraph_t /*graph*/) override { return nodes; }
  bool SeesEveryAccess() const override { return sees_every_access; }

  Fate Report(const Finding& finding) override {
    findings.push_back(finding);
    return fate;
  }
  void Drop(const Finding& /*finding*/) override { ++dropped; }
  void ReportGap(const Gap& /*gap*/) override { ++gaps; }
  void Record(const TimelineEvent& /*event*/) override {}
  void ReportLapse(const Lapse& lapse) override { lapses.emplace_back(lapse.check); }
  void Note(std::string_view /*text*/) override {}

  Watched Add(WorkId work, const HostVisibleUse& use) override {
    watched[work] = use;
    return Watched::kBytes;
  }
  bool Remove(WorkId work) override { return watched.erase(work) != 0; }
  bool IsFull() const override { return false; }

  std::map<WorkId, HostVisibleUse> watched;
  std::vector<std::string> lapses;
  Analyzer analyzer;
  std::vector<Finding> findings;
  size_t taken = 0;
  int gaps = 0, dropped = 0;
  Fate fate = Fate::kCounted;
  bool sees_every_access = false;
  std::vector<GraphNode> nodes;
  std::deque<KnownKernel> kernels;
  void* result = nullptr;
  std::map<Address, Address> host_words;
  std::string host_data = "data";
  Range heap_block, other_heap_block, foreign;
  uint32_t last_stack = 0;
  Address next_device = 0x7000'0000'0000;
};

}  // namespace cudacheck
