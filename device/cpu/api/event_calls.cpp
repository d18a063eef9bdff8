// Events.
#include "device/cpu/api/api.h"
#include "device/cpu/api/on_stream.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t CreateEventWithFlags(Runtime& runtime, cudaEvent_t* event, unsigned flags) {
  constexpr unsigned kKnown =
      cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
  bool timed_across_processes =
      (flags & (cudaEventInterprocess | cudaEventDisableTiming)) == cudaEventInterprocess;
  if (event == nullptr || (flags & ~kKnown) != 0 || timed_across_processes) {
    return cudaErrorInvalidValue;
  }
  return Give(event, runtime.events.Add(std::make_shared<Event>(Event{flags})));
}

cudaError_t CreateEvent(Runtime& runtime, cudaEvent_t* event) {
  return CreateEventWithFlags(runtime, event, cudaEventDefault);
}

cudaError_t DestroyEvent(Runtime& runtime, cudaEvent_t event) {
  return runtime.events.Remove(event) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t RecordWithFlags(Runtime& runtime, cudaEvent_t handle, cudaStream_t stream_handle,
                            unsigned flags) {
  std::shared_ptr<Event> event = runtime.events.Find(handle);
  std::shared_ptr<Stream> stream = runtime.streams.Find(stream_handle);
  if (event == nullptr || stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (flags == cudaEventRecordDefault) return runtime.RecordEvent(*event, *stream);
  if (flags != cudaEventRecordExternal) return cudaErrorInvalidValue;
  if (stream->point.capture == nullptr) return cudaErrorIllegalState;
  runtime.Capture(*stream, EventRecord{handle});
  return cudaSuccess;
}

cudaError_t Record(Runtime& runtime, cudaEvent_t event, cudaStream_t stream) {
  return RecordWithFlags(runtime, event, stream, cudaEventRecordDefault);
}

// An event that was last recorded during a capture stands for no work that could finish.
cudaError_t CheckNotCaptured(const Event& event) {
  const std::shared_ptr<Capture>& capture = event.point.capture;
  if (capture == nullptr) return cudaSuccess;
  return capture->streams.empty() ? cudaErrorInvalidValue
                                  : capture->Invalidate(cudaErrorCapturedEvent);
}

template <bool kOnlyAsks>
cudaError_t SynchronizeEvent(Runtime& runtime, cudaEvent_t handle) {
  std::shared_ptr<Event> event = runtime.events.Find(handle);
  if (event == nullptr) return cudaErrorInvalidResourceHandle;
  if (cudaError_t status = CheckNotCaptured(*event)) return status;
  if (cudaError_t status = runtime.streams.CheckUnsafeCall()) return status;
  if (kOnlyAsks && !runtime.scheduler.HasRun(event->frontier)) return cudaErrorNotReady;
  return runtime.Await(event->frontier);
}

cudaError_t ElapsedTime(Runtime& runtime, float* milliseconds, cudaEvent_t first,
                        cudaEvent_t last) {
  if (milliseconds == nullptr) return cudaErrorInvalidValue;
  std::shared_ptr<Event> start = runtime.events.Find(first), end = runtime.events.Find(last);
  for (const Event* event : {start.get(), end.get()}) {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    if (cudaError_t status = CheckNotCaptured(*event)) return status;
    if (event->time == nullptr || (event->flags & cudaEventDisableTiming) != 0) {
      return cudaErrorInvalidResourceHandle;
    }
  }
  if (cudaError_t status = runtime.streams.CheckUnsafeCall()) return status;
  // It does not wait: on a GPU it fails while the work runs, which few programs test for.
  if (!runtime.scheduler.HasRun(start->frontier) || !runtime.scheduler.HasRun(end->frontier)) {
    return cudaErrorNotReady;
  }
  return Give(milliseconds,
              std::chrono::duration<float, std::milli>(*end->time - *start->time).count());
}

// Waiting for a captured event draws the stream into that capture.
cudaError_t JoinCapture(Runtime& runtime, Stream& stream, const CapturePoint& point) {
  Capture& capture = *point.capture;
  if (capture.streams.empty()) return cudaErrorInvalidValue;
  if (runtime.streams.IsLegacy(stream)) return capture.Invalidate(cudaErrorStreamCaptureImplicit);
  if (stream.point.capture == nullptr) {
    stream.point.capture = point.capture;
    capture.streams.push_back(stream.shared_from_this());
  } else if (stream.point.capture != point.capture) {
    stream.point.capture->invalidated = true;
    return capture.Invalidate(cudaErrorStreamCaptureMerge);
  }
  stream.point.AddTails(point.tails);
  return cudaSuccess;
}

cudaError_t StreamWait(Runtime& runtime, Stream& stream, cudaEvent_t handle, unsigned flags) {
  std::shared_ptr<Event> event = runtime.events.Find(handle);
  if (event == nullptr) return cudaErrorInvalidResourceHandle;
  if (flags > cudaEventWaitExternal) return cudaErrorInvalidValue;
  if (cudaError_t status = runtime.streams.CheckUse(stream)) return status;
  const std::shared_ptr<Capture>& capture = stream.point.capture;
  if (flags == cudaEventWaitExternal) {
    if (capture == nullptr) return cudaErrorIllegalState;
    runtime.Capture(stream, EventWait{handle});
  } else if (event->point.capture != nullptr) {
    return JoinCapture(runtime, stream, event->point);
  } else if (capture == nullptr) {
    runtime.scheduler.Join(runtime.streams.Order(stream), event->frontier);
  } else if (event->time != nullptr) {
    return capture->Invalidate(cudaErrorStreamCaptureIsolation);
  }
  return cudaSuccess;
}

}  // namespace

std::vector<ApiRow> EventCalls() {
  return {
      Row<CreateEvent>("cudaEventCreate"),
      Row<CreateEventWithFlags>("cudaEventCreateWithFlags"),
      Row<DestroyEvent>("cudaEventDestroy"),
      Row<Record>("cudaEventRecord"),
      Row<RecordWithFlags>("cudaEventRecordWithFlags"),
      Row<SynchronizeEvent<false>>("cudaEventSynchronize"),
      Row<SynchronizeEvent<true>>("cudaEventQuery"),
      Row<ElapsedTime>("cudaEventElapsedTime"),
      Row<ElapsedTime>("cudaEventElapsedTime_v2"),
      StreamRow<StreamWait>("cudaStreamWaitEvent"),
  };
}

}  // namespace cudacheck::cpu::cudart
