// What the analyzer notes once a copy or a fill has run, and its check of what was downloaded.
#include <algorithm>
#include <cstring>

#include "analyzer/analyzer.h"
#include "analyzer/checks/direction_checks.h"
#include "analyzer/checks/unwritten_checks.h"

namespace cudacheck {
namespace {

constexpr size_t kMostArrivals = 4;
// Tables of device pointers are small; a larger upload is not searched for them.
constexpr uint64_t kLargestPointerTable = 1 << 20;

void NoteArrival(History& history, Range range, StackId stack) {
  auto& arrivals = history.arrivals;
  const auto same = std::ranges::find(arrivals, stack, &History::Arrival::stack);
  if (same != arrivals.end()) {
    const Address begin = std::min(range.begin, same->range.begin);
    range = {begin, std::max(range.end(), same->range.end()) - begin};
    arrivals.erase(same);
  } else if (arrivals.size() == kMostArrivals) {
    arrivals.erase(arrivals.begin());
  }
  arrivals.push_back({range, stack});
}

void NoteDirection(History& history, CopyKind direction) {
  history.changed_on_device = direction == CopyKind::kDeviceToDevice;
  history.last_was_upload = direction == CopyKind::kHostToDevice;
}

void NoteWritten(History& history, const Side& side) {
  const Region& region = side.region;
  const Range bytes = side.Bytes();
  if (SaturatedMultiplyAdd(region.box.height, region.box.depth) > RangeSet::kMostRanges) {
    return history.written.Add(bytes);
  }
  region.box.ForEachRow([&](uint64_t y, uint64_t z) {
    history.written.Add(
        {bytes.begin + z * region.slice_pitch + y * region.pitch, region.box.width});
  });
}

}  // namespace

std::optional<Diagnosis> Analyzer::DiagnoseDownload(const CallSite& call, const Side& source,
                                                    IsExcused is_excused) {
  const Range bytes = source.Bytes();
  std::optional<Definedness> definedness = device_->DefinednessOf(bytes, is_excused);
  if (definedness && definedness->never_written.empty() && !definedness->computed_from) {
    return std::nullopt;
  }
  StackId last_launch = StackId::kNone;
  map_.Visit(bytes.begin, [&](Allocation&, History& history) {
    last_launch = history.last_launch;
    if (!definedness && source.place.StartsUnwritten() && !MayBeWrittenUnseen(history)) {
      definedness = Definedness{.never_written = history.written.MissingFrom(bytes)};
    }
  });
  if (!definedness) return std::nullopt;
  const auto& origin = definedness->computed_from;
  const std::optional<Finding> finding =
      CheckDownload(call, source, *definedness, origin ? map_.Find(origin->address) : std::nullopt);
  if (!finding) return std::nullopt;
  Diagnosis diagnosis{*finding, {{Damage::Kind::kNotWritten, source.place.allocation.id}}};
  diagnosis.may_follow_from_uncomputed = origin && origin->site.launch.is_steered_by_uncomputed;
  if (finding->traces.back().role != Role::kCopied) {
    diagnosis.follows_from.push_back(
        {Damage::Kind::kLostWrites, static_cast<uint64_t>(last_launch)});
  }
  if (origin && finding->traces.back().role == Role::kCopied) {
    ExplainUnwritten(origin->address, diagnosis.finding);
  } else if (!definedness->never_written.empty()) {
    ExplainUnwritten(definedness->never_written.back().begin, diagnosis.finding);
  }
  return diagnosis;
}

void Analyzer::CheckDownloaded(const CallSite& call, const Side& source) {
  if (!settings_.detect_uninitialized || !source.place.known()) return;
  // Values from a load that is explained must not stand in front of those from one that is not.
  Damages passed_over;
  std::optional<Diagnosis> diagnosis =
      DiagnoseDownload(call, source, [&](const UndefinedOrigin& origin) {
        Damages behind = DamagesBehind(origin);
        const bool explained = consequences_.Explains(behind);
        if (explained) passed_over = std::move(behind);
        return explained;
      });
  if (!diagnosis && !passed_over.empty()) {
    diagnosis = DiagnoseDownload(call, source, [](const UndefinedOrigin&) { return false; });
    if (diagnosis) diagnosis->follows_from = passed_over;
  }
  if (diagnosis) consequences_.Report(*diagnosis);
}

void Analyzer::Advise(const CallSite& call, const Verdict& verdict, CopyKind direction) {
  const Side &destination = verdict.destination, &source = verdict.source;
  const bool upload = direction == CopyKind::kHostToDevice;
  if (!upload && direction != CopyKind::kDeviceToHost) {
    advisor_->OnUse(source.place.allocation.id, AccessKind::kRead);
    return advisor_->OnUse(destination.place.allocation.id, AccessKind::kWrite);
  }
  const Side& device = upload ? destination : source;
  const Range host = (upload ? source : destination).Bytes();
  const Box& box = device.region.box;
  const std::string_view data =
      upload && !verdict.explained && box.flat() ? surroundings_.HostBytes(host) : "";
  advisor_->OnTransfer({call.stack, upload, box.Bytes(), device.place.allocation.id, device.Bytes(),
                        host.begin, data.empty() ? 0 : std::hash<std::string_view>()(data)});
  if (data.size() > kLargestPointerTable) return;
  for (size_t at = 0; at + sizeof(Address) <= data.size(); at += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, &data[at], sizeof word);
    if (const std::optional<Allocation> stored = map_.Find(word))
      advisor_->OnUse(stored->id, AccessKind::kRead);
  }
}

void Analyzer::NoteFilled(const CallSite& call, const Side& destination,
                          std::optional<CopyKind> copy) {
  bool was_unwritten = false;
  map_.Visit(destination.place.allocation.range.begin, [&](Allocation&, History& history) {
    was_unwritten = history.written.empty();
    NoteWritten(history, destination);
    if (destination.Bytes().end() > history.furthest_write.range.end())
      history.furthest_write = {destination.Bytes(), call.stack};
    history.unseen_writes_at_transfer = unseen_writes_;
    if (!copy) return;
    NoteArrival(history, destination.Bytes(), call.stack);
    NoteDirection(history, *copy);
  });
  if (settings_.detect_uninitialized || !shortfalls_.empty())
    shortfalls_.OnFilled(call, destination, was_unwritten && settings_.detect_uninitialized);
}

// What a node will write counts as written from now on, since its launches are not followed in
// detail.
void Analyzer::AfterCopy(const Operation& operation, const Verdict& verdict) {
  const CallSite& call = operation.call;
  const Side &destination = verdict.destination, &source = verdict.source;
  if (destination.region.box.empty()) return;
  const CopyKind direction = KindFor(destination, source);
  if (destination.region.base == Region::Base::kArray) NoteArrayUpload(call, destination);
  if (destination.place.known() && destination.OnDevice()) {
    NoteFilled(call, destination, direction);
    consequences_.Spread({Damage::Kind::kNotWritten, source.place.allocation.id},
                         {Damage::Kind::kNotWritten, destination.place.allocation.id});
  }
  if (operation.is_node()) {
    if (!advisor_) return;
    advisor_->OnUse(source.place.allocation.id, AccessKind::kRead);
    return advisor_->OnUse(destination.place.allocation.id, AccessKind::kWrite);
  }
  if (direction == CopyKind::kDeviceToHost && source.place.known()) {
    const Allocation& allocation = source.place.allocation;
    if (const std::optional<Diagnosis> grid =
            shortfalls_.empty()
                ? std::nullopt
                : shortfalls_.TakeGrid(allocation, source.Bytes().end() - allocation.range.begin))
      consequences_.Report(*grid);
    if (!verdict.explained && !call.from_library) CheckDownloaded(call, source);
    map_.Visit(allocation.range.begin, [&](Allocation&, History& history) {
      NoteDirection(history, direction);
      history.unseen_writes_at_transfer = unseen_writes_;
    });
  }
  if (advisor_) Advise(call, verdict, direction);
}

void Analyzer::AfterFill(const CallSite& call, const Side& destination) {
  if (!destination.place.known()) return;
  NoteFilled(call, destination);
  if (advisor_) advisor_->OnUse(destination.place.allocation.id, AccessKind::kWrite);
}

}  // namespace cudacheck
