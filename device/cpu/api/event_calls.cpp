// Events.
#include "device/cpu/api/api.h"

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
  return Give(event, runtime.events.Add(std::make_shared<Event>(Event{flags, CurrentDevice()})));
}

cudaError_t CreateEvent(Runtime& runtime, cudaEvent_t* event) {
  return CreateEventWithFlags(runtime, event, cudaEventDefault);
}

cudaError_t DestroyEvent(Runtime& runtime, cudaEvent_t event) {
  return runtime.events.Remove(event) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

// An event that was last recorded during a capture stands for no work that could finish.
cudaError_t CheckNotCaptured(const Event& event) {
  const std::shared_ptr<Capture>& capture = event.point.capture;
  if (capture == nullptr) return cudaSuccess;
  return capture->streams.empty() ? cudaErrorInvalidValue
                                  : capture->Invalidate(cudaErrorCapturedEvent);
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
  if (start->device != end->device) return cudaErrorInvalidResourceHandle;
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

}  // namespace

cudaError_t Perform(Runtime& runtime, Operation& operation, const RecordEvent& record) {
  const std::shared_ptr<Event> event = runtime.events.Find(record.event);
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (event == nullptr || stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (event->device != stream->device) return cudaErrorInvalidResourceHandle;
  if (record.flags == cudaEventRecordDefault) return runtime.Record(*event, *stream);
  if (record.flags != cudaEventRecordExternal) return cudaErrorInvalidValue;
  return stream->point.capture != nullptr ? runtime.Submit(*stream, {record}, operation)
                                          : cudaErrorIllegalState;
}

cudaError_t Perform(Runtime& runtime, Operation& operation, const AwaitEvent& await) {
  const std::shared_ptr<Event> event = runtime.events.Find(await.event);
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (event == nullptr || stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (await.flags > cudaEventWaitExternal) return cudaErrorInvalidValue;
  if (cudaError_t status = runtime.streams.CheckUse(*stream)) return status;
  const std::shared_ptr<Capture>& capture = stream->point.capture;
  if (await.flags == cudaEventWaitExternal) {
    return capture != nullptr ? runtime.Submit(*stream, {await}, operation) : cudaErrorIllegalState;
  }
  if (event->point.capture != nullptr) return JoinCapture(runtime, *stream, event->point);
  if (capture == nullptr) {
    runtime.scheduler.Join(runtime.streams.Order(*stream), event->frontier);
  } else if (event->time != nullptr) {
    return capture->Invalidate(cudaErrorStreamCaptureIsolation);
  }
  return cudaSuccess;
}

cudaError_t AwaitEventOnHost(Runtime& runtime, const HostWait& wait) {
  const std::shared_ptr<Event> event = runtime.events.Find(wait.event);
  if (event == nullptr) return cudaErrorInvalidResourceHandle;
  if (cudaError_t status = CheckNotCaptured(*event)) return status;
  if (cudaError_t status = runtime.streams.CheckUnsafeCall()) return status;
  if (wait.only_asks && !runtime.scheduler.HasRun(event->frontier)) return cudaErrorNotReady;
  return runtime.Await(event->frontier, event->device);
}

std::vector<Row> EventCalls() {
  return {
      CUDACHECK_QUERY(cudaEventCreate, CreateEvent),
      CUDACHECK_QUERY(cudaEventCreateWithFlags, CreateEventWithFlags),
      CUDACHECK_QUERY(cudaEventDestroy, DestroyEvent),
      CUDACHECK_QUERY(cudaEventElapsedTime, ElapsedTime),
      Versioned<ElapsedTime>("cudaEventElapsedTime_v2"),
  };
}

}  // namespace cudacheck::cpu::cudart
