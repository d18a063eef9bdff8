// The analyzer's handling of copies and sets.
#include <algorithm>
#include <array>
#include <cstring>

#include "analyzer/analyzer.h"
#include "analyzer/checks/bounds_checks.h"
#include "analyzer/checks/pointer_checks.h"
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

void NoteWritten(History& history, const Side& side, const Shape& shape) {
  const Range bytes = side.Bytes(shape);
  if (shape.height * shape.depth > RangeSet::kMostRanges) return history.written.Add(bytes);
  for (uint64_t z = 0; z < shape.depth; ++z) {
    for (uint64_t y = 0; y < shape.height; ++y) {
      history.written.Add(
          {bytes.begin + z * side.operand.slice_pitch + y * side.operand.pitch, shape.width});
    }
  }
}

// A local variable's size is not known. But data that starts with a pointer to a heap block of
// just the copy's size is that pointer itself, unless it is as small as structs tend to be.
std::optional<HostObject> BlockBehind(Range bytes, Surroundings& surroundings) {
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
bool IsWholeStruct(const Side& other, const Place& behind, const Shape& shape) {
  return other.place.known() && other.OnDevice() && behind.known() &&
         other.place.allocation.range.size == shape.Bytes() &&
         behind.allocation.range.size != shape.Bytes();
}

bool StartsUnwritten(const Place& place) {
  return place.known() && !place.allocation.library_owned && !place.allocation.IsHostMemory() &&
         (place.allocation.kind == MemoryKind::kDevice ||
          place.allocation.kind == MemoryKind::kPoolBlock);
}

}  // namespace

void Analyzer::OnUnseenWrite() {
  unseen_writes_.fetch_add(1, std::memory_order_relaxed);
  if (advisor_) advisor_->OnUnknownChange();
}

bool Analyzer::MayBeWrittenUnseen(const History& history) const {
  return has_unseen_writer_ || history.unseen_writes_at_birth != unseen_writes_;
}

Side Analyzer::Locate(const Operand& operand, bool is_destination, bool named_device,
                      bool named_host) {
  Side side{.is_destination = is_destination,
            .operand = operand,
            .named_device = named_device,
            .named_host = named_host};
  if (operand.is_symbol) {
    side.place = locator_.Symbol(operand.pointer);
  } else if (named_host) {
    side.place = locator_.Quickly(operand.pointer);
  } else {
    side.place = locator_.Thoroughly(operand.pointer);
    // With cudaMemcpyDefault, a page that the program commits on demand is host memory too.
    if (!named_device && side.place.kind == Place::Kind::kWild)
      side.place = locator_.Quickly(operand.pointer);
  }
  const MemoryKind kind = side.place.allocation.kind;
  side.fits_either =
      side.place.IsCudaMemory() && (kind == MemoryKind::kManaged ||
                                    (side.place.kind == Place::Kind::kForeign && !side.OnDevice()));
  if (named_device && side.place.known() && side.place.allocation.IsHostMemory()) {
    map_.Visit(side.place.allocation.range.begin, [&](Allocation&, History& history) {
      side.fits_either = history.used_as_device_memory;
    });
  }
  return side;
}

// Says whether it found a mistake.
bool Analyzer::CheckPointers(const CallSite& call, std::span<Side* const> sides, const Shape& shape,
                             bool both_contradict, Verdict& verdict) {
  const auto reject = [&](const Side& side, std::optional<Finding> finding) {
    if (!finding) return false;
    ReportAbout(side.place, *std::move(finding));
    verdict = {.action = Verdict::Action::kReject, .explained = true};
    return true;
  };
  for (const Side* side : sides) {
    if (reject(*side, CheckStandIn(call, *side))) {
      verdict.action = Verdict::Action::kProceed;
      return true;
    }
    if (side->place.kind != Place::Kind::kHost || !side->named_device || both_contradict) continue;
    const Place behind = locator_.Behind(side->place.address);
    if (sides.size() == 2 && IsWholeStruct(*sides[side->is_destination], behind, shape)) continue;
    if (reject(*side, CheckAddressOfPointer(call, *side, behind))) {
      if (side->is_destination) ExcuseUnwritten(behind);
      return true;
    }
  }
  for (Side* side : sides) {
    if (has_pool_blocks_) {
      // The allocator itself may clear or copy its whole pool.
      const Place block = locator_.Narrowed(side->place);
      if (side->Bytes(shape) != side->place.allocation.range) side->place = block;
    }
    if (reject(*side, CheckFreed(call, *side))) return true;
  }
  return std::ranges::any_of(
      sides, [&](const Side* side) { return reject(*side, CheckNullOrWild(call, *side)); });
}

// Says whether it found a mistake.
bool Analyzer::CheckExtent(const CallSite& call, Side& side, const Shape& shape,
                           uint64_t other_pitch, Verdict& verdict) {
  const Range bytes = side.Bytes(shape);
  const bool programs_own =
      side.place.kind == Place::Kind::kHost ||
      (side.place.known() && side.place.allocation.kind == MemoryKind::kRegistered);
  std::optional<HostObject> host;
  std::optional<Range> object;
  if (programs_own) {
    host = surroundings_.FindHostObject(bytes);
    if (host) object = host->range;
  } else if (side.place.known()) {
    object = side.place.allocation.range;
  }

  std::optional<Finding> finding = CheckPitch(call, side, shape, object, other_pitch);
  const bool fits = !object || Fits(bytes, *object);
  if (!fits && host) {
    const std::optional<Address> stored = surroundings_.ReadPointer(bytes.begin);
    const auto behind = stored ? surroundings_.FindHostObject({*stored, bytes.size}) : std::nullopt;
    if (!finding) finding = CheckHostBounds(call, side, shape, *host, behind);
    const bool can_shorten = shape.flat() && finding && finding->check == Check::kHostOutOfBounds;
    verdict = {.action = Verdict::Action::kShorten,
               .safe_bytes = can_shorten ? host->range.end() - bytes.begin : 0};
  } else if (!fits) {
    if (!finding) finding = CheckBounds(call, side, shape);
    if (side.place.allocation.kind != MemoryKind::kPoolBlock)
      verdict.action = Verdict::Action::kReject;
  }
  if (!finding && programs_own && !host && shape.flat()) {
    if (const std::optional<HostObject> meant = BlockBehind(bytes, surroundings_)) {
      finding = ExplainAddressOfHostPointer(call, side, *meant);
      if (MayBeListNode(meant->range, surroundings_)) finding->severity = Severity::kWarning;
    }
  }
  if (!finding) return false;
  ReportAbout(side.place, *std::move(finding));
  if (!fits && !host && LacksSizeof(side, shape)) {
    map_.Visit(side.place.address, [&](Allocation&, History& history) {
      if (history.blamed_too_small == StackId::kNone) history.blamed_too_small = call.stack;
    });
  }
  verdict.explained = true;
  return true;
}

DeviceContents Analyzer::ContentsOf(const Side& side, const Shape& shape) {
  DeviceContents contents = DeviceContents::kNew;
  map_.Visit(side.place.allocation.range.begin, [&](Allocation&, History& history) {
    // A buffer that was never an argument is reached, if at all, through stored pointers.
    const bool changed_unseen = history.last_launch == StackId::kNone &&
                                history.unseen_writes_at_transfer != unseen_writes_;
    // Nobody uploads over an upload that nothing has used.
    const bool unused_upload = history.last_was_upload &&
                               history.unseen_writes_at_transfer == unseen_writes_ &&
                               history.arrivals.back().range == side.Bytes(shape);
    if (history.holds_news || unused_upload || (changed_unseen && !history.written.empty())) return;
    contents = history.written.empty() ? DeviceContents::kNeverWritten : DeviceContents::kUnchanged;
  });
  if (!StartsUnwritten(side.place)) {
    return contents == DeviceContents::kNeverWritten ? DeviceContents::kUnchanged : contents;
  }
  const Range bytes = side.Bytes(shape);
  if (!settings_.detect_uninitialized || !Fits(bytes, side.place.allocation.range)) return contents;
  const std::optional<Definedness> exact = surroundings_.DefinednessOf(bytes);
  if (!exact) return contents;
  if (exact->never_written == std::vector{bytes}) return DeviceContents::kNeverWritten;
  return contents == DeviceContents::kNeverWritten ? DeviceContents::kNew : contents;
}

Transfer Analyzer::BeforeCopy(const CopyEvent& copy) {
  Transfer transfer;
  Verdict& verdict = transfer.verdict;
  Side& destination = transfer.destination;
  Side& source = transfer.source;
  if (copy.shape.empty() || aftermath_.context_lost()) return transfer;
  const bool named = IsValid(copy.kind) && copy.kind != CopyKind::kDefault;
  const bool to_device = named && (static_cast<int>(copy.kind) & 1) != 0;
  const bool from_device = named && (static_cast<int>(copy.kind) & 2) != 0;
  destination = Locate(copy.destination, true, to_device, named && !to_device);
  source = Locate(copy.source, false, from_device, named && !from_device);
  const std::array sides{&destination, &source};
  // Only the runtime can tell a symbol that we have not seen from one that is none.
  if (std::ranges::any_of(sides, [](const Side* side) {
        return side->operand.is_symbol && !side->place.known();
      })) {
    return transfer;
  }
  if (destination.Contradicts() || source.Contradicts()) {
    for (Side* side : sides) {
      if (side->named_host && !side->operand.is_symbol)
        side->place = locator_.Thoroughly(side->place.address);
    }
  }

  const auto wrong_direction = [&] {
    const bool ambiguous = FitsSwapped(destination, source);
    const auto contents =
        ambiguous ? ContentsOf(destination.OnDevice() ? destination : source, copy.shape)
                  : DeviceContents::kUnchanged;
    const std::optional<Finding> finding = CheckDirection(copy, destination, source, contents);
    if (!finding || copy.call.from_library) return false;
    sink_.Report(*finding);
    verdict.explained = true;
    if (ambiguous) ExcuseUnwritten(source.place);
    // The runtime lets many wrong kinds pass, and padding would hide the overrun that it refuses.
    for (const Side* side : sides) {
      if (side->place.known() && side->OnDevice() &&
          !Fits(side->Bytes(copy.shape), side->place.allocation.range)) {
        verdict.action = Verdict::Action::kReject;
      }
    }
    return true;
  };
  const auto overlaps = [&] {
    const std::optional<Finding> finding = CheckOverlap(copy, destination, source);
    if (finding) sink_.Report(*finding);
    return finding.has_value();
  };
  // The device side goes first: if both overrun, the runtime refuses the copy.
  Side& first = source.OnDevice() && !destination.OnDevice() ? source : destination;
  Side& second = &first == &source ? destination : source;
  if (CheckPointers(copy.call, sides, copy.shape, FitsSwapped(destination, source), verdict) ||
      wrong_direction() ||
      CheckExtent(copy.call, first, copy.shape, second.operand.pitch, verdict) ||
      CheckExtent(copy.call, second, copy.shape, first.operand.pitch, verdict) || overlaps()) {
    verdict.explained = true;
    ExcuseUnwritten(destination.place);
  }
  return transfer;
}

void Analyzer::CheckDownloaded(const CopyEvent& copy, const Side& source) {
  if (!settings_.detect_uninitialized || !source.place.known()) return;
  const Range bytes = source.Bytes(copy.shape);
  std::optional<Definedness> definedness = surroundings_.DefinednessOf(bytes);
  if (definedness && definedness->never_written.empty() && !definedness->computed_from) return;
  bool excused = false;
  StackId last_launch = StackId::kNone;
  map_.Visit(bytes.begin, [&](Allocation&, History& history) {
    excused = history.unwritten_excused;
    last_launch = history.last_launch;
    if (!definedness && StartsUnwritten(source.place) && !MayBeWrittenUnseen(history)) {
      definedness = Definedness{.never_written = history.written.MissingFrom(bytes)};
    }
  });
  if (excused || !definedness) return;
  const auto& origin = definedness->computed_from;
  const std::optional<Finding> finding =
      CheckDownload(copy, source, *definedness, origin ? map_.Find(origin->address) : std::nullopt);
  if (!finding) return;
  const bool is_consequence =
      finding->traces.back().role == Role::kCopied && origin
          ? aftermath_.DamageOf(origin->site.launch.stack) >= Damage::kDisorder
          : aftermath_.DamageOf(last_launch) >= Damage::kLostWrites;
  if (!is_consequence) sink_.Report(*finding);
}

void Analyzer::Advise(const CopyEvent& copy, const Transfer& transfer, CopyKind direction) {
  const auto& [verdict, destination, source] = transfer;
  const bool upload = direction == CopyKind::kHostToDevice;
  if (!upload && direction != CopyKind::kDeviceToHost) {
    advisor_->OnUse(source.place.allocation.id, false);
    return advisor_->OnUse(destination.place.allocation.id, true);
  }
  const Side& device = upload ? destination : source;
  const Range host = (upload ? source : destination).Bytes(copy.shape);
  const std::string_view data =
      upload && !verdict.explained && copy.shape.flat() ? surroundings_.HostBytes(host) : "";
  advisor_->OnTransfer({copy.call.stack, upload, copy.shape.Bytes(), device.place.allocation.id,
                        device.Bytes(copy.shape), host.begin,
                        data.empty() ? 0 : std::hash<std::string_view>()(data)});
  if (data.size() > kLargestPointerTable) return;
  for (size_t at = 0; at + sizeof(Address) <= data.size(); at += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, &data[at], sizeof word);
    if (const std::optional<Allocation> stored = map_.Find(word))
      advisor_->OnUse(stored->id, false);
  }
}

void Analyzer::AfterCopy(const CopyEvent& copy, const Transfer& transfer) {
  if (copy.shape.empty()) return;
  const Side& destination = transfer.destination;
  const Side& source = transfer.source;
  const CopyKind direction = KindFor(destination, source);
  const auto note_transfer = [&](History& history) {
    history.holds_news = direction == CopyKind::kDeviceToDevice;
    history.last_was_upload = direction == CopyKind::kHostToDevice;
    history.unseen_writes_at_transfer = unseen_writes_;
  };
  if (destination.place.known() && destination.OnDevice()) {
    map_.Visit(destination.place.allocation.range.begin, [&](Allocation&, History& history) {
      NoteWritten(history, destination, copy.shape);
      NoteArrival(history, destination.Bytes(copy.shape), copy.call.stack);
      note_transfer(history);
    });
  }
  if (direction == CopyKind::kDeviceToHost && source.place.known() && !copy.captured) {
    if (!transfer.verdict.explained && !copy.call.from_library) CheckDownloaded(copy, source);
    map_.Visit(source.place.allocation.range.begin,
               [&](Allocation&, History& history) { note_transfer(history); });
  }
  if (advisor_ && !copy.captured) Advise(copy, transfer, direction);
  Record("copy", DirectionInWords(direction), copy.shape.Bytes(),
         (destination.OnDevice() ? destination : source).place.allocation.id, copy.call.stack);
}

Transfer Analyzer::BeforeSet(const SetEvent& set) {
  Transfer transfer;
  if (set.shape.empty() || aftermath_.context_lost()) return transfer;
  Side& destination = transfer.destination = Locate(set.destination, true, true, false);
  Verdict& verdict = transfer.verdict;
  if (CheckPointers(set.call, std::array{&destination}, set.shape, false, verdict)) return transfer;
  if (const std::optional<Finding> finding = CheckSetOnHost(set.call, destination)) {
    sink_.Report(*finding);
    verdict.explained = true;
  } else if (CheckExtent(set.call, destination, set.shape, 0, verdict)) {
    ExcuseUnwritten(destination.place);
  }
  return transfer;
}

void Analyzer::AfterSet(const SetEvent& set, const Transfer& transfer) {
  const Side& destination = transfer.destination;
  if (set.shape.empty() || !destination.place.known()) return;
  map_.Visit(destination.place.allocation.range.begin, [&](Allocation&, History& history) {
    NoteWritten(history, destination, set.shape);
    history.unseen_writes_at_transfer = unseen_writes_;
  });
  if (advisor_) advisor_->OnUse(destination.place.allocation.id, true);
  Record("set", set.call.name, set.shape.Bytes(), destination.place.allocation.id, set.call.stack);
}

}  // namespace cudacheck
