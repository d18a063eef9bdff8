#include "report/resolver.h"

#include <algorithm>

#include "base/function_names.h"
#include "base/text.h"
#include "report/files.h"
#include "report/user_frames.h"

namespace cudacheck::report {

void StartAtUsersSource(FindingRecord& finding) {
  for (StackRecord& stack : finding.stacks) {
    const std::string library = DropLibraryFrames(stack.frames);
    if (!library.empty() && &stack == &finding.stacks.front())
      finding.details.push_back("It happens inside " + library + ", which this line calls.");
  }
}

void AddSources(std::vector<StackRecord>& stacks) {
  for (StackRecord& stack : stacks) {
    if (!stack.frames.empty()) {
      stack.source = ReadExcerpt(stack.frames.front().file, stack.frames.front().line);
    }
  }
}

std::vector<FrameRecord> Resolver::FramesOf(StackId id) {
  const StoredStack& stored = stacks_.Get(id);
  std::vector<FrameRecord> frames;
  for (const Frame& frame : stored.frames) {
    frames.push_back(
        {Demangle(frame.function), frame.file, frame.line, std::string(BaseName(frame.module))});
  }
  for (const Address address : stored.return_addresses) {
    if (const Frame* frame = stacks_.ScriptFrameAt(address)) {
      frames.push_back({frame->function, frame->file, frame->line, frame->module});
    } else if ((address & (kLaunchSiteMark | kTestMark)) == 0) {
      std::ranges::move(symbolizer_.FramesAt(address), std::back_inserter(frames));
    }
  }
  return frames;
}

std::vector<FrameRecord> Resolver::UserFramesOf(StackId id, std::string_view kernel) {
  const std::vector<FrameRecord> all = FramesOf(id);
  std::vector<FrameRecord> frames = UserFrames(all, kernel);
  const std::vector<Address>& addresses = stacks_.Get(id).return_addresses;
  if (addresses.empty() || (addresses.back() & kLaunchSiteMark) == 0) return frames;
  const std::vector<FrameRecord> site = symbolizer_.FramesAt(addresses.back() - kLaunchSiteMark);
  const std::vector<FrameRecord> launcher = UserFrames(site);
  const bool has_left = !site.back().function.empty() &&
                        std::ranges::count(all, site.back().function, &FrameRecord::function) == 0;
  if (has_left && !launcher.front().foreign)
    frames.insert(frames.begin(), launcher.begin(), launcher.end());
  return frames;
}

Evidence Resolver::EvidenceOf(const Finding& finding) {
  const auto frames_as = [&](Role role) {
    const auto trace = std::ranges::find(finding.traces, role, &Trace::role);
    return FramesOf(trace != finding.traces.end() ? trace->stack : StackId::kNone);
  };
  return {.check = finding.check,
          .pointer = finding.pointer,
          .lacks_barrier = finding.lacks_barrier,
          .pointee = symbolizer_.SymbolAt(finding.pointer.address),
          .here = frames_as(Role::kHere),
          .other = frames_as(Role::kOtherAccess),
          .allocated = frames_as(Role::kAllocated),
          .freed = frames_as(Role::kFreed)};
}

std::vector<StackRecord> Resolver::Resolve(const std::vector<Trace>& traces) {
  std::vector<StackRecord> stacks;
  std::string kernel;
  for (const Trace& trace : traces) {
    const std::vector<Frame>& on_device = stacks_.Get(trace.stack).frames;
    if (kernel.empty() && !on_device.empty()) kernel = Demangle(on_device.back().function);
    stacks.push_back({.role = std::string(NameOf(trace.role)),
                      .frames = UserFramesOf(trace.stack, on_device.empty() ? kernel : "")});
  }
  return stacks;
}

bool Resolver::IsLibrarysOwn(const Finding& finding) {
  if (finding.check == Check::kLeak) return IsLibraryPool(FramesOf(finding.traces.front().stack));
  if (finding.check != Check::kDataRace || finding.severity == Severity::kError ||
      finding.traces.empty())
    return false;
  const std::vector<Frame>& frames = stacks_.Get(finding.traces.front().stack).frames;
  return !frames.empty() && frames.front().module == kFrameworksModule;
}

FindingRecord Resolver::RecordOf(const Finding& finding) {
  FindingRecord record{.check = std::string(NameOf(finding.check)),
                       .severity = finding.severity,
                       .message = finding.message,
                       .details = finding.details,
                       .hint = finding.hint,
                       .stacks = Resolve(finding.traces),
                       .picture = finding.picture,
                       .work = finding.work,
                       .test = TestOf(finding.traces)};
  NameCause(EvidenceOf(finding), record);
  return record;
}

std::string Resolver::TestOf(const std::vector<Trace>& traces) const {
  // The first stack of the host is the finding's own. Others may stem from earlier tests.
  const auto host = std::ranges::find_if(
      traces, [&](Trace trace) { return !stacks_.Get(trace.stack).return_addresses.empty(); });
  return host != traces.end() ? stacks_.TestOf(host->stack) : "";
}

}  // namespace cudacheck::report
