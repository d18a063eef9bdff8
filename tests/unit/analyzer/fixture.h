// An analyzer in a made-up process, whose findings are collected.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "analyzer/analyzer.h"

namespace cudacheck {

class AnalyzerTest : public testing::Test, protected Surroundings, protected FindingSink {
 protected:
  // All of this is readable host memory; nothing else is.
  static constexpr Address kHost = 0x5000'0000'0000, kHostEnd = 0x5001'0000'0000;

  explicit AnalyzerTest(AnalyzerSettings settings = {}) : analyzer(settings, *this, *this) {}

  // Every call has a place of its own, unless a test passes the same site twice.
  CallSite Site(std::string_view name = "cudaMemcpy") {
    return {name, static_cast<StackId>(++last_stack)};
  }

  Address Allocate(uint64_t size, MemoryKind kind = MemoryKind::kDevice,
                   PitchedLayout layout = {}) {
    next_device += Address{1} << 32;
    analyzer.OnAllocation({Site("cudaMalloc"), kind, {next_device, size}, kHost, layout});
    return next_device;
  }
  Verdict Free(Address pointer, FreeEvent::Family family = FreeEvent::Family::kDevice) {
    return analyzer.BeforeFree({Site("cudaFree"), family, pointer});
  }
  Verdict Copy(Operand to, Operand from, Shape shape, CopyKind kind,
               std::optional<CallSite> site = {}) {
    const CopyEvent copy{site.value_or(Site()), to, from, shape, kind};
    const Transfer transfer = analyzer.BeforeCopy(copy);
    if (!transfer.verdict.explained) analyzer.AfterCopy(copy, transfer);
    return transfer.verdict;
  }
  Verdict Upload(Address to, uint64_t size) {
    return Copy({to}, {kHost}, {size}, CopyKind::kHostToDevice);
  }
  Verdict Download(Address from, uint64_t size) {
    return Copy({kHost}, {from}, {size}, CopyKind::kDeviceToHost);
  }
  void LaunchWith(Address pointer, PointerUse use = PointerUse::kUnknown, int device = 0) {
    const KernelInfo kernel{"_Z1kPi", {{0, 8, {use}}}, true, true};
    void* const argument = &pointer;
    const CallSite site = Site("cudaLaunchKernel");
    analyzer.BeforeLaunch(
        {site, {.kernel = "_Z1kPi", .stack = site.stack}, &kernel, &argument, device});
  }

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
  std::optional<MemoryKind> ForeignKind(Address address) override {
    return foreign.Contains(address) ? std::optional(MemoryKind::kDevice) : std::nullopt;
  }
  std::optional<Definedness> DefinednessOf(Range /*range*/) override { return std::nullopt; }
  void AssumeWritten(Range /*range*/) override {}
  std::optional<Range> WrittenBehind(Range /*allocation*/) override { return std::nullopt; }

  void Report(const Finding& finding) override { findings.push_back(finding); }
  void ReportGap(const Gap& /*gap*/) override { ++gaps; }
  void Record(const TimelineEvent& /*event*/) override {}
  void Note(std::string_view /*text*/) override {}

  Analyzer analyzer;
  std::vector<Finding> findings;
  size_t taken = 0;
  int gaps = 0;
  std::map<Address, Address> host_words;
  std::string host_data = "data";
  Range heap_block, other_heap_block, foreign;
  uint32_t last_stack = 0;
  Address next_device = 0x7000'0000'0000;
};

}  // namespace cudacheck
