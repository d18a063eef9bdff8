#include "analyzer/wording.h"

#include "absl/strings/str_format.h"

namespace cudacheck {
namespace {

std::string_view KindNoun(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::kDevice:
      return "device allocation";
    case MemoryKind::kManaged:
      return "managed allocation";
    case MemoryKind::kPinned:
      return "pinned host allocation";
    case MemoryKind::kRegistered:
      return "registered host buffer";
    case MemoryKind::kGlobalVariable:
      return "__device__ variable";
    case MemoryKind::kConstantVariable:
      return "__constant__ variable";
    case MemoryKind::kDeviceHeap:
      return "device heap block";
    case MemoryKind::kPoolBlock:
      return "pool block";
    case MemoryKind::kArray:
      return "CUDA array";
  }
  return "allocation";
}

std::string_view SpaceNoun(Space space) {
  switch (space) {
    case Space::kGlobal:
      return "__device__ variable";
    case Space::kShared:
      return "__shared__ array";
    case Space::kLocal:
      return "local array";
    case Space::kConstant:
      return "__constant__ variable";
    case Space::kParameter:
      return "kernel argument";
  }
  return "object";
}

// A function's static variables are mangled with the function's whole signature.
std::string VariableName(std::string_view symbol) {
  const std::string name = Demangle(symbol);
  const size_t scope_end = name.rfind(")::");
  return scope_end == std::string::npos ? name : name.substr(scope_end + 3);
}

// As many coordinates as the launch has dimensions.
std::string Coordinates(const Dim3& index, const Dim3& size) {
  if (size.z != 1) return absl::StrFormat("(%d, %d, %d)", index.x, index.y, index.z);
  if (size.y != 1) return absl::StrFormat("(%d, %d)", index.x, index.y);
  return std::to_string(index.x);
}

}  // namespace

std::string ToString(const Dim3& size) { return Coordinates(size, size); }

std::string Named(const SourceName& source, uint64_t bytes) {
  if (source.element.empty() || bytes % source.element_size != 0) return source.name;
  const uint64_t count = bytes / source.element_size;
  const bool is_plain_word =
      MatchesAny("float, double, *int, *char, bool, pointer", source.element);
  return absl::StrFormat("%s (%s %s%s%s)", source.name, WithCommas(count), source.element,
                         is_plain_word ? "" : " element", count == 1 ? "" : "s");
}

std::string ElementAt(const SourceName* source, int64_t offset) {
  if (source == nullptr || source->element_size == 0) return "";
  const auto size = static_cast<int64_t>(source->element_size);
  const int64_t index = offset / size - (offset % size < 0 ? 1 : 0);
  return absl::StrFormat(
      "%s[%d]", source->name.starts_with('*') ? "(" + source->name + ")" : source->name, index);
}

NounPhrase Noun(const Allocation& allocation) {
  const bool managed_variable = allocation.is_variable() && allocation.kind == MemoryKind::kManaged;
  std::string kind =
      absl::StrFormat("%d-byte %s", allocation.range.size,
                      managed_variable ? "__managed__ variable" : KindNoun(allocation.kind));
  if (allocation.is_variable())
    absl::StrAppendFormat(&kind, " '%s'", VariableName(allocation.name));
  if (allocation.device != 0) absl::StrAppendFormat(&kind, " on GPU %d", allocation.device);
  if (allocation.source == nullptr) return {kind};
  return {kind, Named(*allocation.source, allocation.range.size)};
}

NounPhrase Noun(const HostObject& object) {
  const uint64_t size = object.range.size;
  switch (object.kind) {
    case HostObject::Kind::kHeapBlock:
      return {absl::StrFormat("%d-byte host heap block", size)};
    case HostObject::Kind::kGlobal:
      return {absl::StrFormat("%d-byte host variable '%s'", size, VariableName(object.name))};
    case HostObject::Kind::kStackFrame:
      return {absl::StrFormat("local variable of at most %d bytes", size)};
    case HostObject::Kind::kVariable:
      return {absl::StrFormat("%d-byte host variable", size), Named(*object.source, size)};
  }
  return {"host object"};
}

NounPhrase Noun(const KernelObject& object, Space space) {
  if (object.dynamic_shared) {
    return {absl::StrFormat("%d-byte area of dynamic shared memory", object.range.size)};
  }
  const std::string kind = absl::StrFormat("%d-byte %s", object.range.size, SpaceNoun(space));
  const bool named_by_compiler =
      object.name.empty() || object.name.starts_with("__local_depot") || space == Space::kParameter;
  return {named_by_compiler ? kind : absl::StrFormat("%s '%s'", kind, VariableName(object.name))};
}

std::string WithArticle(const NounPhrase& noun) {
  const std::string& kind = noun.kind;
  const size_t digits = kind.find_first_not_of("0123456789");
  const bool vowel_sound = kind.starts_with('8') ||
                           (digits % 3 == 2 && (kind.starts_with("11") || kind.starts_with("18")));
  const std::string phrase = (vowel_sound ? "an " : "a ") + kind;
  return noun.name.empty() ? phrase : noun.name + ", " + phrase;
}

std::string Caption(const NounPhrase& noun) {
  return noun.name.empty() ? noun.kind : WithArticle(noun);
}

AccessPicture PictureOf(const Allocation& allocation, int64_t offset, uint64_t size) {
  return {Caption(Noun(allocation)), allocation.range.size, offset, size};
}

std::string Describe(const Place& place) {
  switch (place.kind) {
    case Place::Kind::kNull:
      return "a null pointer";
    case Place::Kind::kAllocation:
      return WithArticle(Noun(place.allocation));
    case Place::Kind::kStandIn:
      return absl::StrFormat("the %s '%s'", KindNoun(place.stand_in.kind),
                             VariableName(place.stand_in.name));
    case Place::Kind::kForeign:
      if (place.allocation.kind == MemoryKind::kArray) return "a CUDA array";
      return absl::StrFormat("a library's %s", KindNoun(place.allocation.kind));
    case Place::Kind::kHost:
      return "host memory";
    case Place::Kind::kWild:
      return absl::StrFormat("%#x, where there is no memory", place.address);
  }
  return "memory";
}

std::string Position(int64_t offset, uint64_t size, uint64_t object_size) {
  const auto start = static_cast<uint64_t>(offset);
  if (offset < 0) return Counted(-start, "byte") + " before the start of";
  if (start == object_size) return absl::StrFormat("at byte %d, just past the end of", start);
  if (start > object_size) {
    return absl::StrFormat("at byte %d, %s past the end of", start,
                           Counted(start - object_size, "byte"));
  }
  if (size <= object_size - start) return absl::StrFormat("at byte %d of", start);
  return absl::StrFormat("at byte %d and runs %s past the end of", start,
                         Counted(size - (object_size - start), "byte"));
}

std::string_view HowToFree(const Allocation& allocation) {
  if (allocation.kind == MemoryKind::kRegistered) return kHowToFreeHostMemory;
  if (allocation.kind == MemoryKind::kDeviceHeap) return "free or delete, in a kernel";
  if (allocation.kind == MemoryKind::kArray) return "cudaFreeArray";
  const bool pinned = allocation.kind == MemoryKind::kPinned && allocation.owner == Owner::kContext;
  return pinned ? "cudaFreeHost" : "cudaFree";
}

void AddLifeOf(const Allocation& allocation, Finding& finding) {
  if (allocation.freed != StackId::kNone)
    finding.traces.push_back({Role::kFreed, allocation.freed});
  if (allocation.allocated != StackId::kNone) {
    finding.traces.push_back({Role::kAllocated, allocation.allocated});
  }
}

std::string DescribeThread(const KernelSite& site) {
  return absl::StrFormat("thread %s of block %s", Coordinates(site.thread, site.launch.block),
                         Coordinates(site.block, site.launch.grid));
}

std::string DescribeLaunch(const Launch& launch) {
  const std::string shared =
      launch.dynamic_shared_bytes == 0 ? "" : absl::StrFormat(", %d", launch.dynamic_shared_bytes);
  return absl::StrFormat("%s<<<%s, %s%s>>>", KernelName(launch.kernel), ToString(launch.grid),
                         ToString(launch.block), shared);
}

Finding KernelFinding(Check check, const KernelSite& site, std::string message) {
  std::string who = absl::StrFormat("In %s, %s", DescribeLaunch(site.launch), DescribeThread(site));
  if (site.threads > 1)
    absl::StrAppendFormat(&who, " and %s", Counted(site.threads - 1, "other thread"));
  who += site.may_not_be_first ? " did this; lower blocks, which have not all run, may do so too."
                               : " did this.";
  return {.check = check,
          .message = std::move(message),
          .details = {who},
          .traces = {{Role::kHere, site.stack}, {Role::kLaunched, site.launch.stack}}};
}

std::string PointerPhrase(const PointerOrigin& origin) {
  using enum PointerOrigin::Kind;
  if (origin.kind == kLoaded) return "A pointer that the kernel loads from memory";
  if (origin.kind != kArgument) return "The pointer";
  return absl::StrFormat(
      "%s %d%s", origin.inside_argument ? "A pointer inside argument" : "Argument",
      origin.argument + 1,
      origin.parameter.empty() ? "" : absl::StrFormat(" ('%s')", origin.parameter));
}

std::string_view Verb(AccessKind kind) {
  if (kind == AccessKind::kAtomic) return "updates";
  return kind == AccessKind::kRead ? "reads" : "writes";
}

std::string WithCommas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

}  // namespace cudacheck
