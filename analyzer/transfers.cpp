// The analyzer's checks of copies, fills and placements of managed memory, before they run.
#include <array>

#include "analyzer/analyzer.h"
#include "analyzer/checks/array_checks.h"
#include "analyzer/checks/bounds_checks.h"
#include "analyzer/checks/pointer_checks.h"
#include "analyzer/checks/size_checks.h"

namespace cudacheck {
namespace {

// A local variable's size is not known. But data that starts with a pointer to a heap block of
// just the copy's size is that pointer itself, unless it is as small as structs tend to be.
std::optional<HostObject> BlockStoredAt(Range bytes, Surroundings& surroundings) {
  constexpr uint64_t kLargestStruct = 128;
  const std::optional<Address> stored =
      bytes.size > kLargestStruct ? surroundings.ReadPointer(bytes.begin) : std::nullopt;
  if (!stored || *stored == bytes.begin) return std::nullopt;
  const Range meant{*stored, bytes.size};
  // A table of host pointers is a shallow copy, which shows when a kernel follows one.
  const Address second = surroundings.ReadPointer(bytes.begin + sizeof(Address)).value_or(0);
  const std::optional<HostObject> block = surroundings.FindHostObject(meant);
  if (!block || block->kind != HostObject::Kind::kHeapBlock || block->range != meant)
    return std::nullopt;
  const std::optional<HostObject> next = surroundings.FindHostObject({second, 1});
  const bool is_table = next && next->range == Range{second, bytes.size} && second != *stored &&
                        bytes.size <= kLargestStruct * sizeof(Address);
  return is_table ? std::nullopt : block;
}

// The head of a list of large nodes also starts with a pointer to a block of its own size.
bool MayBeListNode(Range block, Surroundings& surroundings) {
  const Address next = surroundings.ReadPointer(block.begin).value_or(0);
  const std::optional<HostObject> node = surroundings.FindHostObject({next, 1});
  return next == 0 || (node && node->range == Range{next, block.size});
}

// Whether host data that starts with a device pointer is a struct, as large as its device twin.
bool IsWholeStruct(const Side& other, const Place& stored) {
  const uint64_t size = other.region.box.Bytes();
  return other.place.known() && other.OnDevice() && stored.known() &&
         other.place.allocation.range.size == size && stored.allocation.range.size != size;
}

void AddNotWritten(const Place& place, Diagnosis& diagnosis) {
  if (place.known()) diagnosis.causes.push_back({Damage::Kind::kNotWritten, place.allocation.id});
}

}  // namespace

Side Analyzer::Locate(Side side, std::optional<int> device) {
  const Address object = side.region.object;
  if (side.region.base == Region::Base::kArray) return LocateArray(side);
  if (side.IsSymbol()) {
    side.place = locator().LocateSymbol(object, device);
  } else if (side.named_host) {
    side.place = locator().LocateInMap(object);
  } else {
    side.place = locator().Locate(object);
    // With cudaMemcpyDefault, a page that the program commits on demand is host memory too.
    if (!side.named_device && side.place.kind == Place::Kind::kWild)
      side.place = locator().LocateInMap(object);
  }
  const MemoryKind kind = side.place.allocation.kind;
  side.fits_either =
      side.place.IsCudaMemory() && (kind == MemoryKind::kManaged ||
                                    (side.place.kind == Place::Kind::kForeign && !side.OnDevice()));
  if (side.named_device && side.place.known() && side.place.allocation.IsHostMemory()) {
    map_.Visit(side.place.allocation.range.begin, [&](Allocation& allocation, History& history) {
      side.fits_either = history.used_as_device_memory || allocation.owner == Owner::kPool;
    });
  }
  return side;
}

std::optional<Diagnosis> Analyzer::CheckPointers(const Operation& operation,
                                                 std::span<Side* const> sides, Verdict& verdict) {
  const CallSite& call = operation.call;
  const bool is_copy = sides.size() == 2;
  const auto reject = [&](const Side& side, Finding finding) {
    verdict.action = Verdict::Action::kReject;
    return About(side.place, std::move(finding));
  };
  for (const Side* side : sides) {
    if (auto finding = CheckStandIn(call, *side)) return Diagnosis{*finding};
    if (auto finding = CheckArrayAsPointer(call, *side)) return reject(*side, *finding);
    if (side->place.kind != Place::Kind::kHost || !side->named_device) continue;
    if (is_copy && FitsSwapped(verdict.destination, verdict.source)) continue;
    const Place stored = locator().LocateStoredAt(side->place.address);
    const Side& other = side->is_destination ? verdict.source : verdict.destination;
    if (is_copy && IsWholeStruct(other, stored)) continue;
    if (auto finding = CheckAddressOfPointer(call, *side, stored)) {
      Diagnosis diagnosis = reject(*side, *finding);
      if (side->is_destination) AddNotWritten(stored, diagnosis);
      return diagnosis;
    }
  }
  for (Side* side : sides) {
    // The allocator itself may clear or copy its whole pool.
    if (has_pool_blocks_ && side->Bytes() != side->place.allocation.range) {
      side->place = locator().NarrowToPoolBlock(side->place);
    }
    // Another graph's launch may allocate it again before this node runs.
    if (operation.is_node() && side->place.allocation.owner == Owner::kGraph) continue;
    if (auto finding = CheckFreed(call, *side)) return reject(*side, *finding);
    if (auto finding = is_copy ? CheckKernelHeap(call, *side) : std::nullopt) {
      return reject(*side, *finding);
    }
  }
  for (const Side* side : sides) {
    std::optional<Finding> finding = CheckNullOrWild(call, *side);
    if (!finding) continue;
    if (side->place.kind == Place::Kind::kNull || !side->named_device ||
        device_->SeesEveryAccess()) {
      return reject(*side, *finding);
    }
    // The driver does not own up to a kernel's heap, nor to the memory of a graph that has not run.
    finding->details.emplace_back(kKernelHeapLooksWild);
    verdict.if_refused = std::make_unique<Diagnosis>(About(side->place, *finding));
    break;
  }
  return std::nullopt;
}

std::optional<Diagnosis> Analyzer::CheckKind(const CallSite& call, CopyKind kind,
                                             Verdict& verdict) {
  const Side &destination = verdict.destination, &source = verdict.source;
  if (call.from_library) return std::nullopt;
  const bool ambiguous = FitsSwapped(destination, source);
  const auto contents = ambiguous ? ContentsOf(destination.OnDevice() ? destination : source)
                                  : DeviceContents::kUnchanged;
  const std::optional<Finding> finding = CheckDirection(call, kind, destination, source, contents);
  if (!finding) return std::nullopt;
  // The runtime lets many wrong kinds pass, and padding would hide the overrun that it refuses.
  for (const Side* side : {&destination, &source}) {
    if (side->place.known() && side->OnDevice() && side->region.base != Region::Base::kArray &&
        !side->place.allocation.range.Contains(side->Bytes())) {
      verdict.action = Verdict::Action::kReject;
    }
  }
  Diagnosis diagnosis{*finding};
  if (ambiguous) AddNotWritten(source.place, diagnosis);
  return diagnosis;
}

std::optional<Diagnosis> Analyzer::CheckExtent(const CallSite& call, const Side& side,
                                               uint64_t other_pitch, Verdict& verdict) {
  if (side.region.base == Region::Base::kArray) return std::nullopt;
  const Range bytes = side.Bytes();
  const bool flat = side.region.box.flat();
  const bool programs_own =
      side.place.kind == Place::Kind::kHost ||
      (side.place.known() && side.place.allocation.kind == MemoryKind::kRegistered);
  std::optional<HostObject> host;
  std::optional<Range> object;
  if (programs_own) {
    host = surroundings_.FindHostObject(bytes);
    if (!call.from_library && (!host || host->kind != HostObject::Kind::kHeapBlock)) {
      if (auto variable = surroundings_.FindOverrunVariable(call.stack, bytes)) host = variable;
    }
    if (host) object = host->range;
  } else if (side.place.known()) {
    object = side.place.allocation.range;
  }

  std::optional<Finding> finding = CheckPitch(call, side, object, other_pitch);
  const bool fits = !object || object->Contains(bytes);
  if (!fits && host) {
    const std::optional<Address> word = surroundings_.ReadPointer(bytes.begin);
    const auto stored = word ? surroundings_.FindHostObject({*word, bytes.size}) : std::nullopt;
    if (!finding) finding = ExplainHostOverrun(call, side, *host, stored);
    verdict.action = Verdict::Action::kShorten;
    if (flat && finding->check == Check::kHostOutOfBounds) {
      verdict.safe_bytes = host->range.end() - bytes.begin;
    }
  } else if (!fits) {
    if (!finding) finding = ExplainOverrun(call, side);
    if (side.place.allocation.kind != MemoryKind::kPoolBlock)
      verdict.action = Verdict::Action::kReject;
  }
  if (!finding && programs_own && !host && flat) {
    if (const std::optional<HostObject> meant = BlockStoredAt(bytes, surroundings_)) {
      finding = ExplainAddressOfHostPointer(call, side, *meant);
      if (MayBeListNode(meant->range, surroundings_)) finding->severity = Severity::kWarning;
    }
  }
  if (!finding) return std::nullopt;
  Diagnosis diagnosis = About(side.place, *std::move(finding));
  if (!fits && !host && LacksSizeof(side)) {
    diagnosis.causes.push_back({Damage::Kind::kTooSmall, side.place.allocation.id});
  }
  return diagnosis;
}

DeviceContents Analyzer::ContentsOf(const Side& side) {
  DeviceContents contents = DeviceContents::kNew;
  const Range bytes = side.Bytes();
  map_.Visit(side.place.allocation.range.begin, [&](Allocation&, History& history) {
    // A buffer that was never an argument is reached, if at all, through stored pointers.
    const bool changed_unseen = history.last_launch == StackId::kNone &&
                                history.unseen_writes_at_transfer != unseen_writes_;
    // Nobody uploads over an upload that nothing has used.
    const bool unused_upload = history.last_was_upload &&
                               history.unseen_writes_at_transfer == unseen_writes_ &&
                               history.arrivals.back().range == bytes;
    if (history.changed_on_device || unused_upload || (changed_unseen && !history.written.empty()))
      return;
    contents = history.written.empty() ? DeviceContents::kNeverWritten : DeviceContents::kUnchanged;
  });
  if (!side.place.StartsUnwritten()) {
    return contents == DeviceContents::kNeverWritten ? DeviceContents::kUnchanged : contents;
  }
  if (!settings_.detect_uninitialized || !side.place.allocation.range.Contains(bytes))
    return contents;
  const std::optional<Definedness> exact =
      device_->DefinednessOf(bytes, [](const UndefinedOrigin&) { return false; });
  if (!exact) return contents;
  if (exact->never_written == std::vector{bytes}) return DeviceContents::kNeverWritten;
  return contents == DeviceContents::kNeverWritten ? DeviceContents::kNew : contents;
}

void Analyzer::ReportTransfer(std::optional<Diagnosis> diagnosis, Verdict& verdict) {
  if (!diagnosis) return;
  verdict.explained = true;
  AddNotWritten(verdict.destination.place, *diagnosis);
  consequences_.Report(*diagnosis);
}

bool Analyzer::RejectOverflowedSize(const CallSite& call, const Box& box, Verdict& verdict) {
  const std::optional<Finding> finding = CheckSizeOverflow(call, box.width);
  if (!finding) return false;
  verdict.action = Verdict::Action::kReject;
  ReportTransfer(Diagnosis{*finding}, verdict);
  return true;
}

void Analyzer::BeforeCopy(const Operation& operation, const Copy& copy, Verdict& verdict) {
  if (copy.box().empty() || failures_.IsLost(operation.device)) return;
  const CallSite& call = operation.call;
  const bool named = IsValid(copy.kind) && copy.kind != CopyKind::kDefault;
  const bool to_device = NamesDeviceDestination(copy.kind);
  const bool from_device = NamesDeviceSource(copy.kind);
  Side& destination = verdict.destination = Locate({.region = copy.destination,
                                                    .is_destination = true,
                                                    .named_device = to_device,
                                                    .named_host = named && !to_device},
                                                   operation.device);
  Side& source = verdict.source = Locate(
      {.region = copy.source, .named_device = from_device, .named_host = named && !from_device},
      operation.device);
  const std::array sides{&destination, &source};
  for (Side* side : sides) {
    // Only the runtime can tell a symbol that we have not seen from one that is none.
    if (side->IsSymbol() && !side->place.known()) return;
    if (side->place.known()) NameByUse(call, side->place.allocation);
  }
  if (destination.Contradicts() || source.Contradicts()) {
    for (Side* side : sides) {
      if (side->named_host && side->region.base == Region::Base::kPointer)
        side->place = locator().Locate(side->place.address);
    }
  }

  std::optional<Diagnosis> diagnosis = CheckPointers(operation, sides, verdict);
  if (verdict.if_refused != nullptr ||
      (!diagnosis && RejectOverflowedSize(call, copy.box(), verdict)))
    return;
  // The device side goes first: if both overrun, the runtime refuses the copy.
  const Side& first = source.OnDevice() && !destination.OnDevice() ? source : destination;
  const Side& second = &first == &source ? destination : source;
  if (!diagnosis) diagnosis = CheckKind(call, copy.kind, verdict);
  if (!diagnosis) SuspectArrayOverrun(call, copy, verdict);
  if (verdict.if_refused != nullptr) return;
  if (!diagnosis) diagnosis = CheckExtent(call, first, second.region.pitch, verdict);
  if (!diagnosis) diagnosis = CheckExtent(call, second, first.region.pitch, verdict);
  if (!diagnosis) {
    if (auto finding = CheckOverlap(call, destination, source)) diagnosis = {*finding};
  }
  ReportTransfer(std::move(diagnosis), verdict);
}

void Analyzer::BeforeFill(const Operation& operation, const Fill& fill, Verdict& verdict) {
  if (failures_.IsLost(operation.device)) return;
  const CallSite& call = operation.call;
  Side located = Locate({.region = fill.destination, .is_destination = true, .named_device = true});
  if (located.place.known()) NameByUse(call, located.place.allocation);
  if (const std::optional<Finding> finding = CheckMemset(call, fill, located.place)) {
    Diagnosis misuse{*finding};
    AddNotWritten(located.place, misuse);
    consequences_.Report(misuse);
  }
  if (fill.destination.box.empty()) return;
  Side& destination = verdict.destination = located;
  std::optional<Diagnosis> diagnosis = CheckPointers(operation, std::array{&destination}, verdict);
  if (verdict.if_refused != nullptr ||
      (!diagnosis && RejectOverflowedSize(call, fill.destination.box, verdict)))
    return;
  if (auto finding = diagnosis ? std::nullopt : CheckSetOnHost(call, destination)) {
    diagnosis = {*finding};
  }
  if (!diagnosis) diagnosis = CheckExtent(call, destination, 0, verdict);
  // The runtime refuses to set more than is registered.
  if (verdict.action == Verdict::Action::kShorten) verdict.action = Verdict::Action::kReject;
  ReportTransfer(std::move(diagnosis), verdict);
}

// The runtime refuses these two mistakes, but not with padding and quarantine in its way.
void Analyzer::BeforePlacement(const CallSite& call, const PlaceManaged& placement,
                               Verdict& verdict) {
  const Side side{.region = {placement.range.begin, {placement.range.size}},
                  .place = locator().LocateInMap(placement.range.begin)};
  if (!side.place.known() || side.place.allocation.kind != MemoryKind::kManaged) return;
  std::optional<Finding> finding = CheckFreed(call, side);
  if (!finding && !side.place.allocation.range.Contains(placement.range)) {
    finding = ExplainOverrun(call, side);
  }
  if (!finding || failures_.context_lost) return;
  verdict.action = Verdict::Action::kReject;
  ReportTransfer(About(side.place, *finding), verdict);
}

}  // namespace cudacheck
