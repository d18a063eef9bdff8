// The analyzer's handling of CUDA arrays, and of texture and surface objects.
#include <cstring>

#include "analyzer/analyzer.h"
#include "analyzer/checks/array_checks.h"
#include "analyzer/checks/texture_checks.h"

namespace cudacheck {
namespace {

HandleKind HandleKindOf(TextureKind kind) {
  return kind == TextureKind::kTexture ? HandleKind::kTexture : HandleKind::kSurface;
}

uint64_t HandleAmong(const LaunchKernel& launch, const TextureArgument& use) {
  const KernelParameter& parameter = launch.kernel->info.parameters[use.argument];
  const auto* bytes = launch.BytesOfArgument(use.argument);
  uint64_t handle = 0;
  if (use.offset + sizeof handle <= parameter.size)
    std::memcpy(&handle, bytes + use.offset, sizeof handle);
  return handle;
}

}  // namespace

void Analyzer::OnArrayLevel(Address mipmap, unsigned level, Address handle) {
  const std::optional<KnownArray> whole = map_.FindArray(mipmap);
  if (whole && level < whole->view.shape.levels) map_.AddArray(handle, whole->view.Level(level));
}

// How the bytes of a compressed or planar array count is the runtime's affair.
Side Analyzer::LocateArray(Side side) const {
  const std::optional<KnownArray> array = map_.FindArray(side.region.object);
  if (!array || (!IsPlain(array->view.shape.format) && array->allocation.live())) {
    side.place = {Place::Kind::kForeign, side.region.object, {.kind = MemoryKind::kArray}};
    return side;
  }
  side.place = {Place::Kind::kAllocation, array->view.allocation, array->allocation};
  side.region.LayOutIn(array->view);
  return side;
}

// The runtime refuses such a copy, and no padding hides it.
void Analyzer::SuspectArrayOverrun(const CallSite& call, const Copy& copy, Verdict& verdict) const {
  if (copy.mixes_elements) return;
  for (const Side* side : {&verdict.destination, &verdict.source}) {
    if (side->region.base != Region::Base::kArray || !side->place.known()) continue;
    const std::optional<KnownArray> array = map_.FindArray(side->region.object);
    if (auto finding =
            array ? CheckArrayExtent(call, copy, *side, array->view.shape) : std::nullopt) {
      verdict.if_refused = std::make_unique<Diagnosis>(About(side->place, *std::move(finding)));
      return;
    }
  }
}

void Analyzer::NoteArrayUpload(const CallSite& call, const Side& destination) {
  const std::optional<KnownArray> array = map_.FindArray(destination.region.object);
  if (!array) return;
  const bool is_narrow = CountsElementsAsBytes(destination.region, array->view.shape);
  map_.Visit(array->view.allocation, [&](Allocation&, History& history) {
    const bool is_only_kind = history.written.empty() || history.narrow_upload != StackId::kNone;
    history.narrow_upload = is_narrow && is_only_kind ? call.stack : StackId::kNone;
  });
}

TextureName Analyzer::TextureNameOf(TextureKind kind, uint64_t handle, int device) const {
  return {kind, handle, device_->IsReal() ? device : 0};
}

void Analyzer::BeforeTextureCreation(const Operation& operation, const CreateTexture& request,
                                     Verdict& verdict) {
  if (!request.resource || failures_.IsLost(operation.device)) return;
  const CallSite& call = operation.call;
  const TextureResource& resource = *request.resource;
  const Place& place = verdict.source.place = locator().Locate(resource.object);
  // Another graph's launch may allocate it again.
  if (place.allocation.owner == Owner::kGraph) return;
  if (std::optional<Finding> finding = CheckResource(call, resource, place)) {
    Diagnosis diagnosis = About(place, *std::move(finding));
    if (request.result != nullptr)
      diagnosis.causes.push_back({Damage::Kind::kBadPointer, *request.result});
    consequences_.Report(diagnosis);
    return verdict.Reject();
  }
  if (request.kind == TextureKind::kSurface) return;
  if (std::optional<Finding> finding = CheckTextureLayout(call, resource))
    verdict.if_refused = std::make_unique<Diagnosis>(Diagnosis{*std::move(finding)});
}

void Analyzer::AfterTextureCreation(const Operation& operation, const CreateTexture& request,
                                    const Place& memory) {
  const CallSite& call = operation.call;
  handles_.OnCreated(HandleKindOf(request.kind), *request.result, call);
  TextureObject object{.created = call.stack, .device = operation.device};
  if (memory.known() && memory.allocation.range.Contains(memory.address)) {
    object.memory = memory.address;
    object.allocation = memory.allocation.id;
    if (advisor_) advisor_->OnUse(object.allocation, AccessKind::kRead);
  }
  object.is_over_pageable_memory = request.resource && !request.resource->IsArray() &&
                                   memory.address != 0 && memory.kind == Place::Kind::kHost &&
                                   !device_->ReachesPageableMemory();
  if (request.kind == TextureKind::kSurface) {
    const auto open = [](Allocation&, History& history) {
      history.is_written_only_by_copies = false;
    };
    if (!map_.Visit(object.memory, open)) has_unseen_array_writes_ = true;
  }
  textures_.Add(TextureNameOf(request.kind, *request.result, operation.device),
                call.from_driver && !request.resource ? std::nullopt : std::optional(object));
}

// It counts as done at once, before another thread can be given the handle.
void Analyzer::BeforeTextureDestruction(const Operation& operation, const DestroyTexture& request,
                                        Verdict& verdict) {
  const TextureName name = TextureNameOf(request.kind, request.handle, operation.device);
  const std::optional<TextureObject> object = textures_.Find(name);
  if (object && !object->live() && !operation.call.from_library) {
    consequences_.Report({ExplainSecondDestruction(operation.call, request.kind, *object)});
    verdict.explained = true;
  }
  handles_.OnDestroyed(HandleKindOf(request.kind), request.handle);
  textures_.Destroy(name, operation.call.stack);
}

std::optional<Diagnosis> Analyzer::DiagnoseStaleTexture(const TextureUser& user,
                                                        const TextureObject& object) const {
  if (!object.live()) {
    const Damage too_early{Damage::Kind::kDestroyedTooEarly, object.serial};
    return Diagnosis{ExplainDestroyedTexture(user, object), {too_early}, {too_early}};
  }
  if (object.is_over_pageable_memory) return Diagnosis{ExplainHostUnderTexture(user, object)};
  // If another allocation has the address by now, the program may know that.
  const Place place = fault_locator().LocateInMap(object.memory);
  if (!place.known() || place.allocation.id != object.allocation || place.allocation.live())
    return std::nullopt;
  return About(place, ExplainFreedUnderTexture(user, place.allocation));
}

std::optional<Diagnosis> Analyzer::DiagnoseUnwrittenTexture(const TextureUser& user,
                                                            const TextureObject& object) {
  if (!settings_.detect_uninitialized || has_unseen_array_writes_ || has_unseen_writer_)
    return std::nullopt;
  std::optional<Allocation> array;
  StackId narrow_upload = StackId::kNone;
  map_.Visit(object.memory, [&](Allocation& allocation, History& history) {
    if (allocation.id != object.allocation || !history.is_written_only_by_copies) return;
    narrow_upload = history.narrow_upload;
    if (history.written.empty() || narrow_upload != StackId::kNone) array = allocation;
  });
  if (!array) return std::nullopt;
  return Diagnosis{ExplainUnwrittenTexture(user, *array, narrow_upload),
                   {{Damage::Kind::kNotWritten, array->id}}};
}

// A device that sees every access will name the very fetch. A node's objects matter only when its
// graph runs.
void Analyzer::CheckTextureArguments(const Operation& operation, const LaunchKernel& launch,
                                     std::span<const TextureArgument> uses) {
  if (uses.empty() || device_->SeesEveryAccess() || operation.is_node() ||
      operation.call.from_library || !launch.HasAllArguments() ||
      failures_.IsLost(operation.device)) {
    return;
  }
  for (const TextureArgument& use : uses) {
    const std::optional<TextureObject> object =
        textures_.Find(TextureNameOf(use.kind, HandleAmong(launch, use), operation.device));
    if (!object) continue;
    const TextureUser user = TextureUser::OfArgument(launch.launch, use);
    std::optional<Diagnosis> diagnosis = DiagnoseStaleTexture(user, *object);
    if (!diagnosis) diagnosis = DiagnoseUnwrittenTexture(user, *object);
    if (diagnosis) consequences_.Report(*diagnosis);
  }
}

Diagnosis Analyzer::DiagnoseHandle(const TextureUser& user, uint64_t handle, int device) const {
  if (const std::optional<TextureObject> object =
          textures_.Find(TextureNameOf(user.kind, handle, device))) {
    if (std::optional<Diagnosis> stale = DiagnoseStaleTexture(user, *object)) return *stale;
    if (object->device != device) return {ExplainOtherDevicesTexture(user, *object, device)};
    return {ExplainUnreachableTexture(user, *object)};
  }
  const TextureKind other =
      user.kind == TextureKind::kTexture ? TextureKind::kSurface : TextureKind::kTexture;
  const Damage bad{Damage::Kind::kBadPointer, handle};
  return {ExplainNoSuchTexture(user, handle,
                               textures_.Find(TextureNameOf(other, handle, device)).has_value(),
                               fault_locator().Locate(handle)),
          {bad},
          {bad}};
}

Diagnosis Analyzer::Diagnose(const KernelSite& site, const TexelFault& fault) {
  const TextureUser user = TextureUser::Seen(site, fault);
  Diagnosis diagnosis;
  if (fault.problem >= TexelFault::Problem::kOutside) {
    failures_.has_kernel_fault = true;
    diagnosis = {ExplainSurfacePosition(user, fault, map_.Find(fault.array))};
  } else if (fault.problem == TexelFault::Problem::kWrongShape) {
    diagnosis = {ExplainWrongFetch(
        user, textures_.Find(TextureNameOf(fault.kind, fault.handle, site.launch.device)))};
  } else {
    diagnosis = DiagnoseHandle(user, fault.handle, site.launch.device);
  }
  if (fault.writes) diagnosis.causes.push_back({Damage::Kind::kSkippedWork});
  return diagnosis;
}

}  // namespace cudacheck
