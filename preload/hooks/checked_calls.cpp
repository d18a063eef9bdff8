#include "preload/hooks/checked_calls.h"

#include "preload/host_heap.h"

namespace cudacheck {
namespace {

AllocationEvent NewAllocation(HookedCall& call, MemoryKind kind) {
  return {.call = call.Site(), .kind = kind, .from_driver = call.binding().api == Api::kDriver};
}

// The runtime looks at pitches, then at the kind, and only then at the pointers.
cudaError_t StatusOfBadCopy(const CopyEvent& copy) {
  const Shape& shape = copy.shape;
  for (const Operand& side : {copy.destination, copy.source}) {
    if ((!shape.flat() && shape.width > side.pitch) ||
        (shape.depth > 1 && shape.height * side.pitch > side.slice_pitch)) {
      return cudaErrorInvalidPitchValue;
    }
  }
  return IsValid(copy.kind) ? cudaErrorInvalidValue : cudaErrorInvalidMemcpyDirection;
}

}  // namespace

cudaError_t CheckedAllocation(HookedCall& call, const AllocationRequest& request,
                              Forwarder forward) {
  AllocationEvent event = NewAllocation(call, request.kind);
  const cudaError_t status = forward();
  event.result_slot = AddressOf(request.result);
  event.range = {request.result != nullptr ? AddressOf(*request.result) : 0,
                 request.width * request.rows};
  if (status != cudaSuccess) {
    call.analyzer().OnFailedAllocation(event, call.Describe(status));
    call.MarkExplained();
    return status;
  }
  if (request.pitch != nullptr) {
    event.layout = {*request.pitch, request.width, request.rows};
    event.range.size = *request.pitch * request.rows;
  }
  event.device = call.device().CurrentOrdinal();
  WatchCudaMemory(event.range);
  call.analyzer().OnAllocation(event);
  return status;
}

cudaError_t CheckedFree(HookedCall& call, FreeEvent::Family family, void* pointer,
                        Forwarder forward) {
  const FreeEvent free{call.Site(), family, AddressOf(pointer), call.binding().api == Api::kDriver};
  if (call.analyzer().BeforeFree(free).action == Verdict::Action::kReject) return call.Reject();
  const cudaError_t status = forward();
  if (status != cudaSuccess) call.analyzer().OnRefusedFree(free, call.Describe(status));
  return status;
}

cudaError_t HostRegister(HookedCall& call, void* host, size_t size, unsigned flags) {
  AllocationEvent event = NewAllocation(call, MemoryKind::kRegistered);
  const cudaError_t status = call.Forward(host, size, flags);
  if (status != cudaSuccess) return status;
  event.range = {AddressOf(host), size};
  event.device = call.device().CurrentOrdinal();
  WatchCudaMemory(event.range);
  call.analyzer().OnAllocation(event);
  return status;
}

cudaError_t HostUnregister(HookedCall& call, void* host) {
  const cudaError_t status = call.Forward(host);
  if (status == cudaSuccess || status == cudaErrorCudartUnloading)
    call.analyzer().Forget(AddressOf(host));
  return status;
}

cudaError_t HostGetDevicePointer(HookedCall& call, void** result, void* host, unsigned flags) {
  call.analyzer().OnDevicePointerTaken(AddressOf(host));
  return call.Forward(result, host, flags);
}

cudaError_t CheckedCopy(HookedCall& call, CopyEvent copy,
                        absl::FunctionRef<cudaError_t(size_t)> forward) {
  copy.call = call.Site();
  if (copy.kind == CopyKind::kDeviceToHost) call.device().BeforeDownload();
  const Transfer transfer = call.analyzer().BeforeCopy(copy);
  const Verdict& verdict = transfer.verdict;
  if (verdict.explained) call.MarkExplained();
  if (verdict.action == Verdict::Action::kReject) return call.Reject(StatusOfBadCopy(copy));
  if (verdict.action == Verdict::Action::kShorten) {
    if (verdict.safe_bytes == 0) return cudaSuccess;
    copy.shape.width = verdict.safe_bytes;
  }
  const cudaError_t status = forward(copy.shape.width);
  if (status == cudaSuccess) call.analyzer().AfterCopy(copy, transfer);
  return status;
}

cudaError_t CheckedSet(HookedCall& call, Operand destination, Shape shape, Forwarder forward) {
  const SetEvent set{call.Site(), destination, shape};
  const Transfer transfer = call.analyzer().BeforeSet(set);
  if (transfer.verdict.explained) call.MarkExplained();
  if (transfer.verdict.action != Verdict::Action::kProceed) return call.Reject();
  const cudaError_t status = forward();
  if (status == cudaSuccess) call.analyzer().AfterSet(set, transfer);
  return status;
}

cudaError_t ExplainedForSymbol(HookedCall& call, const void* symbol, cudaError_t status) {
  if (status == cudaErrorInvalidSymbol) {
    call.analyzer().OnBadSymbol(call.Site(), AddressOf(symbol));
    call.MarkExplained();
  }
  return status;
}

}  // namespace cudacheck
