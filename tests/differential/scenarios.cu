// Fixed sequences for the calls and states that random ones would seldom reach.
#include <cassert>
#include <cstdint>
#include <map>
#include <thread>

#include "transcript.h"

namespace {

__device__ int counter = 5;
alignas(4096) char plain[4 * 4096];

__global__ void Add(int* value, int amount) { *value += amount; }
__global__ void Idle() {}
__global__ void Fail(int* pointer, int how) {
  if (how == 0) *pointer = 1;
  if (how == 1) __trap();
  assert(how != 2);
}

const void* const idle = reinterpret_cast<const void*>(Idle);

void NotAKernel() {}
void Increment(void* value) { ++*static_cast<int*>(value); }

cudaError_t Since(int version, cudaError_t now, cudaError_t before) {
  return CUDART_VERSION >= version ? now : before;
}

int Read(const int* pointer) {
  int value = -1;
  cudaMemcpy(&value, pointer, sizeof value, cudaMemcpyDefault);
  return value;
}

void Devices() {
  int n = 0;
  size_t size = 0;
  unsigned flags = 0;
  cudaDeviceProp properties;
  CALL(cudaSetDevice(-1));
  CALL(cudaPeekAtLastError());
  CALL(cudaSetDevice(0));
  CALL(cudaGetLastError());
  CALL(cudaGetLastError());
  CALL(cudaSetDevice(64));
  CALL(cudaGetDevice(nullptr));
  CALL(cudaGetDeviceCount(nullptr));
  CALL(cudaGetDeviceProperties(&properties, 64));
  CALL(cudaGetDeviceProperties(nullptr, 0));
  CALL(cudaGetDeviceProperties(&properties, 0));
#define PROPERTY(field, attribute)                       \
  cudaDeviceGetAttribute(&n, cudaDevAttr##attribute, 0); \
  VALUE(properties.field);                               \
  VALUE(n == static_cast<int>(properties.field))
  PROPERTY(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  PROPERTY(maxGridSize[2], MaxGridDimZ);
  PROPERTY(totalConstMem, TotalConstantMemory);
  PROPERTY(major, ComputeCapabilityMajor);
  PROPERTY(canMapHostMemory, CanMapHostMemory);
  PROPERTY(maxTexture2D[1], MaxTexture2DHeight);
  PROPERTY(surfaceAlignment, SurfaceAlignment);
  PROPERTY(unifiedAddressing, UnifiedAddressing);
  PROPERTY(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  PROPERTY(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  PROPERTY(concurrentManagedAccess, ConcurrentManagedAccess);
  PROPERTY(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  PROPERTY(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  PROPERTY(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
  CALL(cudaDeviceGetAttribute(&n, cudaDeviceAttr(0), 0));
  CALL(cudaDeviceGetAttribute(&n, cudaDeviceAttr(1000), 0));
  CALL(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 64));
  CALL(cudaDeviceCanAccessPeer(&n, 0, 0));
  CALL(cudaDeviceCanAccessPeer(&n, 0, 64));
  CALL(cudaDeviceEnablePeerAccess(0, 0));
  CALL(cudaDeviceDisablePeerAccess(0));
  CALL(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  CALL(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
  CALL(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  CALL(cudaSetDeviceFlags(3));
  CALL(cudaSetDeviceFlags(1 << 12));
  for (int limit : {0, 1, 2, 4, 5, 99}) {
    if (CALL(cudaDeviceGetLimit(&size, cudaLimit(limit)))) VALUE(size);
  }
  CALL(cudaDeviceSetLimit(cudaLimitStackSize, 4001));
  cudaDeviceGetLimit(&size, cudaLimitStackSize);
  VALUE(size);
  CALL(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
  CALL(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));

  CALL(cudaDeviceSetLimit(cudaLimit(99), 1));
  CALL(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  CALL(cudaDeviceSetCacheConfig(cudaFuncCache(7)));
  cudaMemcpyToSymbol(counter, &n, sizeof n);
  CALL(cudaDeviceReset());
  CALL(cudaGetLastError());
  cudaMemcpyFromSymbol(&n, counter, sizeof n);
  VALUE(n);
  cudaDeviceGetLimit(&size, cudaLimitStackSize);
  VALUE(size);
}

void Memory() {
  void *p = plain, *q = nullptr;
  size_t pitch = 1;
  unsigned flags = 0;
  CALL(cudaMalloc(static_cast<void**>(nullptr), 4));
  CALL(cudaMalloc(&p, 0));
  VALUE(p == nullptr);
  p = plain;
  CALL(cudaMalloc(&p, size_t{1} << 50));
  VALUE(p == nullptr);
  CALL(cudaMalloc(&p, SIZE_MAX));
  CALL(cudaMallocHost(&p, 0));
  CALL(cudaHostAlloc(&p, 4, 64));
  CALL(cudaMallocManaged(&p, 0));
  CALL(cudaMallocManaged(&p, 4, 0));
  CALL(cudaMallocManaged(&p, 4, cudaMemAttachSingle));
  CALL(cudaMallocPitch(&p, &pitch, 0, 4));
  VALUE(pitch);
  CALL(cudaMallocPitch(&p, &pitch, 4, 0));
  VALUE(pitch);
  CALL(cudaMallocPitch(&p, nullptr, 4, 4));
  CALL(cudaMallocPitch(&p, &pitch, 513, 3));
  VALUE(pitch);
  CALL(cudaMemset(p, 0, 3 * pitch));
  CALL(cudaMemset(p, 0, 3 * pitch + 1));
  CALL(cudaHostRegister(p, 4, 0));
  CALL(cudaHostGetFlags(&flags, p));
  CALL(cudaMalloc(&q, 16));
  CALL(cudaMemcpyPeer(q, 0, p, 0, 16));
  CALL(cudaMemcpyPeer(q, 0, p, 0, 17));
  CALL(cudaMemcpyPeer(q, 64, p, 0, 16));
  CALL(cudaFree(q));
  CALL(cudaFree(p));
  CALL(cudaMemset(p, 0, 4));
  CALL(cudaMemcpy(p, plain, 4, cudaMemcpyHostToDevice));
  cudaPitchedPtr box;
  CALL(cudaMalloc3D(&box, {100, 3, 2}));
  VALUE(box.pitch * 1000000 + box.xsize * 1000 + box.ysize);
  CALL(cudaFree(box.ptr));
  CALL(cudaFree(nullptr));
  CALL(cudaFreeHost(nullptr));
  CALL(cudaFreeAsync(nullptr, nullptr));
  CALL(cudaHostUnregister(nullptr));
  CALL(cudaHostAlloc(&p, 64, cudaHostAllocPortable));
  CALL(cudaHostGetFlags(&flags, p));
  VALUE(flags);
  CALL(cudaHostGetDevicePointer(&q, p, 1));
  CALL(cudaHostRegister(p, 64, 0));
  CALL(cudaFreeHost(p));
  CALL(cudaHostRegister(nullptr, 64, 0));
  CALL(cudaHostRegister(plain, 0, 0));
  CALL(cudaHostRegister(plain, 64, 1 << 8));
  CALL(cudaHostRegister(plain + 64, 64, 0));
  CALL(cudaHostRegister(plain + 64, 64, 0));
  CALL(cudaHostRegister(plain, 100, 0));
  if (CALL(cudaHostRegister(plain + 128, 64, 0))) cudaHostUnregister(plain + 128);
  CALL(cudaHostUnregister(plain + 64));
  CALL(cudaGetSymbolSize(&pitch, counter));
  VALUE(pitch);
  CALL(cudaGetSymbolAddress(&p, counter));
  CALL(cudaFree(p));
  CALL(cudaGetSymbolAddress(&p, plain));
  CALL(cudaGetSymbolAddress(&p, static_cast<const void*>(nullptr)));
}

#if CUDART_VERSION >= 13000
cudaMemLocation At(int id) {
  return {id < 0 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, id};
}
cudaError_t Prefetch(void* p, size_t size, int id) {
  return cudaMemPrefetchAsync(p, size, At(id), 0);
}
#else
int At(int id) { return id; }
cudaError_t Prefetch(void* p, size_t size, int id) { return cudaMemPrefetchAsync(p, size, id); }
#endif

void Hints() {
  char *managed = nullptr, *device = nullptr;
  int value = 0;
  cudaMallocManaged(&managed, 8192);
  cudaMalloc(&device, 8192);
  CALL(Prefetch(managed, 8192, 0));
  CALL(Prefetch(managed + 1, 10, cudaCpuDeviceId));
  CALL(Prefetch(managed, 8193, 0));
  CALL(Prefetch(managed, 0, 0));
  CALL(Prefetch(managed, 8192, 64));
  CALL(Prefetch(device, 8192, 0));
  CALL(Prefetch(nullptr, 0, 0));
  CALL(cudaMemAdvise(managed, 8192, cudaMemAdviseSetReadMostly, At(0)));
  CALL(cudaMemAdvise(managed, 8192, cudaMemAdviseSetPreferredLocation, At(cudaCpuDeviceId)));
  VALUE(cudaMemAdvise(managed, 8192, cudaMemAdviseSetAccessedBy, At(64)) ==
        Since(13000, cudaErrorInvalidValue, cudaErrorInvalidDevice));
  CALL(cudaMemAdvise(managed, 8192, cudaMemoryAdvise(0), At(0)));
  CALL(cudaMemAdvise(device, 8192, cudaMemAdviseSetReadMostly, At(0)));
  for (int attribute : {1, 2, 3}) {
    CALL(cudaMemRangeGetAttribute(&value, 4, cudaMemRangeAttribute(attribute), managed, 8192));
    VALUE(value);
  }
  CALL(cudaStreamAttachMemAsync(nullptr, managed, 0, cudaMemAttachGlobal));
  CALL(cudaStreamAttachMemAsync(nullptr, device, 0, cudaMemAttachGlobal));
  CALL(cudaFreeAsync(managed, nullptr));
  cudaFree(device);

  cudaMemPool_t pool;
  cudaMemPoolProps properties{cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice, 0}};
  uint64_t bytes = 1;
  CALL(cudaDeviceGetDefaultMemPool(&pool, 64));
  CALL(cudaDeviceGetDefaultMemPool(&pool, 0));
  CALL(cudaMemPoolDestroy(pool));
  CALL(cudaMemPoolCreate(&pool, &properties));
  CALL(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
  CALL(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &bytes));
  CALL(cudaMallocFromPoolAsync(&device, 1024, pool, nullptr));
  CALL(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
  VALUE(bytes);
  CALL(cudaFreeAsync(device, nullptr));
  CALL(cudaMallocAsync(&device, 0, nullptr));
  CALL(cudaMemPoolTrimTo(pool, 0));
  CALL(cudaMemPoolDestroy(pool));
}

void Kernels() {
  cudaFuncAttributes attributes;
  int blocks = 0, grid = 0;
  const void* stranger = reinterpret_cast<const void*>(NotAKernel);
  CALL(cudaFuncGetAttributes(&attributes, Idle));
  VALUE(attributes.maxThreadsPerBlock);
  VALUE(attributes.maxDynamicSharedSizeBytes);
  VALUE(attributes.preferredShmemCarveout);
  cudaError_t unknown =
      Since(12080, cudaErrorInvalidResourceHandle, cudaErrorInvalidDeviceFunction);
  VALUE(cudaFuncGetAttributes(&attributes, stranger) == unknown);
  VALUE(cudaLaunchKernel(stranger, 1, 1, nullptr, 0, nullptr) == unknown);
  VALUE(cudaLaunchKernel(idle, 1, 2048, nullptr, 0, nullptr) ==
        Since(13000, cudaErrorInvalidValue, cudaErrorInvalidConfiguration));
  CALL(cudaLaunchKernel(static_cast<const void*>(nullptr), 1, 1, nullptr, 0, nullptr));
  for (int threads : {0, 1, 96, 1024, 1025}) {
    for (int shared : {0, 10000, 49153}) {
      if (CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, Idle, threads, shared))) {
        VALUE(blocks);
      }
    }
  }
  CALL(cudaOccupancyMaxPotentialBlockSize(&grid, &blocks, Idle));
  VALUE(blocks);
  for (int bytes : {-1, 232449, 232448, 100}) {
    CALL(cudaFuncSetAttribute(Idle, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    CALL(cudaLaunchKernel(idle, 1, 1, nullptr, 60000, nullptr));
  }
  CALL(cudaLaunchKernel(idle, 1, 1, nullptr, 101, nullptr));
  CALL(cudaFuncSetAttribute(Idle, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  CALL(cudaFuncSetAttribute(Idle, cudaFuncAttribute(1), 1));
  CALL(cudaLaunchCooperativeKernel(idle, 4, 64, nullptr, 0, nullptr));
  CALL(cudaLaunchCooperativeKernel(idle, 1 << 20, 64, nullptr, 0, nullptr));
  CALL(cudaLaunchCooperativeKernel(idle, 0, 64, nullptr, 0, nullptr));
  cudaLaunchConfig_t config{1, 2048};
  CALL(cudaLaunchKernelEx(&config, Idle));
}

void Streams() {
  cudaStream_t stream;
  cudaEvent_t start, end, untimed;
  int priority = 0, greatest = 0;
  float time = 0;
  CALL(cudaStreamCreateWithFlags(&stream, 2));
  CALL(cudaStreamCreate(nullptr));
  CALL(cudaStreamDestroy(nullptr));
  CALL(cudaStreamDestroy(cudaStreamPerThread));
  CALL(cudaDeviceGetStreamPriorityRange(&priority, &greatest));
  VALUE(greatest);
  CALL(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  CALL(cudaStreamGetPriority(stream, &priority));
  VALUE(priority);
  CALL(cudaEventCreateWithFlags(&start, 8));
  CALL(cudaEventCreateWithFlags(&start, cudaEventInterprocess));
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  CALL(cudaEventQuery(start));
  CALL(cudaEventSynchronize(start));
  CALL(cudaStreamWaitEvent(stream, start));
  CALL(cudaStreamWaitEvent(stream, start, 2));
  CALL(cudaStreamWaitEvent(stream, start, cudaEventWaitExternal));
  CALL(cudaEventRecordWithFlags(start, stream, cudaEventRecordExternal));
  CALL(cudaEventElapsedTime(&time, start, end));
  CALL(cudaEventRecord(nullptr, stream));
  CALL(cudaEventDestroy(nullptr));
  for (cudaEvent_t event : {start, end, untimed}) cudaEventRecord(event, stream);
  cudaStreamSynchronize(stream);
  CALL(cudaEventElapsedTime(&time, start, end));
  CALL(cudaEventElapsedTime(&time, start, untimed));
  CALL(cudaEventElapsedTime(nullptr, start, end));
  CALL(cudaLaunchHostFunc(stream, nullptr, nullptr));
  CALL(cudaStreamAddCallback(stream, nullptr, nullptr, 0));

  // The host function holds the stream up until it is told to go on.
  static volatile bool go = false;
  cudaGetLastError();
  cudaLaunchHostFunc(
      stream,
      [](void*) {
        while (!go) std::this_thread::yield();
      },
      nullptr);
  cudaEventRecord(end, stream);
  CALL(cudaStreamQuery(stream));
  CALL(cudaEventQuery(end));
  CALL(cudaGetLastError());
  CALL(cudaEventElapsedTime(&time, start, end));
  CALL(cudaGetLastError());
  CALL(cudaStreamSynchronize(nullptr));
  go = true;
  cudaLaunchHostFunc(
      stream,
      [](void*) {
        void* p = nullptr;
        int device = 0;
        CALL(cudaGetDevice(&device));
        CALL(cudaMalloc(&p, 4));
      },
      nullptr);
  cudaStreamSynchronize(stream);
}

void Captures() {
  cudaStream_t stream, other;
  cudaEvent_t event, outside;
  cudaGraph_t graph;
  cudaStreamCaptureStatus state;
  int *value = nullptr, *more = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  cudaEventCreate(&event);
  cudaEventCreate(&outside);
  cudaEventRecord(outside, other);
  cudaMalloc(&value, sizeof(int));
  Idle<<<1, 1>>>();
  CALL(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureMode(3)));
  CALL(cudaStreamEndCapture(stream, &graph));
  auto fork = [&] {
    cudaEventRecord(event, stream);
    return cudaStreamWaitEvent(other, event);
  };
#define DURING(mode, ...)                                      \
  cudaStreamBeginCapture(stream, cudaStreamCaptureMode##mode); \
  Idle<<<1, 1, 0, stream>>>();                                 \
  Log(#mode ": " #__VA_ARGS__, (__VA_ARGS__));                 \
  cudaStreamIsCapturing(stream, &state);                       \
  VALUE(state);                                                \
  if (CALL(cudaStreamEndCapture(stream, &graph))) cudaGraphDestroy(graph)
  DURING(Global, cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  DURING(Global, cudaMalloc(&more, 4));
  DURING(Global, cudaMallocHost(&more, 4));
  DURING(Global, cudaFree(nullptr));
  DURING(Relaxed, cudaMalloc(&more, 4));
  DURING(Relaxed, cudaFree(more));
  DURING(Global, cudaStreamSynchronize(stream));
  DURING(Global, cudaStreamQuery(stream));
  DURING(Global, cudaStreamSynchronize(other));
  DURING(Relaxed, cudaStreamSynchronize(other));
  DURING(Global, cudaEventQuery(outside));
  DURING(Global, cudaEventSynchronize(outside));
  DURING(Relaxed, cudaDeviceSynchronize());
  DURING(Global, cudaStreamIsCapturing(cudaStreamLegacy, &state));
  DURING(Global, cudaMemsetAsync(value, 0, 4, cudaStreamLegacy));
  DURING(Global, cudaMemsetAsync(value, 0, 4, other));
  DURING(Relaxed, cudaMemcpy(plain, value, 4, cudaMemcpyDeviceToHost));
  DURING(Global, cudaStreamWaitEvent(stream, outside));
  DURING(Global, cudaStreamAddCallback(
                     stream, [](cudaStream_t, cudaError_t, void*) {}, 0, 0));
  DURING(Global, cudaEventRecord(event, stream), cudaEventQuery(event));
  DURING(Global, fork());
  DURING(Global, fork(), cudaMemsetAsync(value, 0, 4, other));
  DURING(Global, fork(), cudaStreamEndCapture(other, &graph));
  DURING(Global, cudaStreamSynchronize(stream), cudaMemsetAsync(value, 0, 4, stream));
  DURING(Global, cudaMallocAsync(&more, 4, stream), cudaFreeAsync(more, stream));
  DURING(Global, cudaFreeAsync(value, stream));
  CALL(cudaEventQuery(event));
  CALL(cudaEventSynchronize(event));
  CALL(cudaStreamWaitEvent(other, event));
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  std::thread([&] { CALL(cudaStreamEndCapture(stream, &graph)); }).join();
  CALL(cudaStreamEndCapture(stream, &graph));
  cudaFree(value);
}

void Graphs() {
  cudaGraph_t graph, parent;
  cudaGraphExec_t executable;
  cudaGraphNode_t set, add, copy, host, empty, child, nodes[8];
  cudaGraphNodeType type;
  int *value = nullptr, *result = nullptr, amount = 3;
  size_t count = 8;
  cudaMalloc(&value, sizeof(int));
  cudaMallocHost(&result, sizeof(int));
  CALL(cudaGraphCreate(&graph, 1));
  CALL(cudaGraphCreate(&graph, 0));
  cudaGraphCreate(&parent, 0);
  cudaMemsetParams fill{value, 0, 1000, 3, 1, 1};
  CALL(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fill));
  fill = {value, 0, 1000, 4, 2, 1};
  CALL(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fill));
  fill.width = 1;
  CALL(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fill));
  void* arguments[] = {&value, &amount};
  cudaKernelNodeParams kernel{reinterpret_cast<void*>(Add), 1, 2048, 0, arguments};
  CALL(cudaGraphAddKernelNode(&add, graph, &set, 1, &kernel));
  kernel.blockDim = 1;
  CALL(cudaGraphAddKernelNode(&add, parent, &set, 1, &kernel));
  CALL(cudaGraphAddKernelNode(&add, graph, &set, 1, &kernel));
  CALL(cudaGraphAddMemcpyNode1D(&copy, graph, &add, 1, result, value, 8, cudaMemcpyDeviceToHost));
  CALL(cudaGraphAddMemcpyNode1D(&copy, graph, &add, 1, result, value, 4, cudaMemcpyDeviceToHost));
  cudaHostNodeParams increment{Increment, result};
  CALL(cudaGraphAddHostNode(&host, graph, &copy, 1, &increment));
  CALL(cudaGraphAddEmptyNode(&empty, graph, &host, 1));
  CALL(cudaGraphGetNodes(graph, nodes, &count));
  for (size_t i = 0; i < count; ++i) VALUE((cudaGraphNodeGetType(nodes[i], &type), type));
  CALL(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  auto run = [&] {
    CALL(cudaGraphLaunch(executable, nullptr));
    cudaDeviceSynchronize();
    VALUE(*result);
  };
  run();
  amount = 20;
  CALL(cudaGraphKernelNodeSetParams(add, &kernel));
  run();
  CALL(cudaGraphExecKernelNodeSetParams(executable, add, &kernel));
  CALL(cudaGraphExecKernelNodeSetParams(executable, set, &kernel));
  run();
  CALL(cudaGraphNodeSetEnabled(executable, set, 0));
  run();
  CALL(cudaGraphExecDestroy(executable));
  CALL(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, graph));
  CALL(cudaGraphAddKernelNode(&add, parent, &child, 1, &kernel));
  CALL(cudaGraphDestroy(graph));
  CALL(cudaGraphInstantiateWithFlags(&executable, parent, 0));
  run();
  VALUE(Read(value));
  CALL(cudaGraphLaunch(nullptr, nullptr));
  CALL(cudaGraphDestroy(nullptr));
  cudaFree(value);
  cudaFreeHost(result);
}

// A kernel's failure is sticky, so each of these needs a process of its own.
template <int kHow>
void Failure() {
  void* p = nullptr;
  int n = 0;
  cudaStream_t stream;
  cudaPointerAttributes attributes;
  cudaStreamCreate(&stream);
  Fail<<<1, 1>>>(nullptr, kHow);
  CALL(cudaDeviceSynchronize());
  CALL(cudaGetLastError());
  CALL(cudaGetLastError());
  CALL(cudaPeekAtLastError());
  CALL(cudaMalloc(&p, 4));
  CALL(cudaFree(nullptr));
  CALL(cudaStreamQuery(stream));
  CALL(cudaMemcpyFromSymbol(&n, counter, sizeof n));
  CALL(cudaLaunchKernel(idle, 1, 1, nullptr, 0, nullptr));
  CALL(cudaGetDevice(&n));
  CALL(cudaSetDevice(0));
  CALL(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 0));
  CALL(cudaPointerGetAttributes(&attributes, plain));
  CALL(cudaDeviceReset());
  CALL(cudaGetLastError());
}

}  // namespace

bool RunScenario(const std::string& name) {
  const std::map<std::string, void (*)()> scenarios{
      {"devices", Devices},   {"memory", Memory},         {"hints", Hints},
      {"kernels", Kernels},   {"streams", Streams},       {"captures", Captures},
      {"graphs", Graphs},     {"null", Failure<0>},       {"trap", Failure<1>},
      {"assert", Failure<2>}, {"lifetimes", RunLifetimes}};
  auto scenario = scenarios.find(name);
  if (scenario != scenarios.end()) scenario->second();
  return scenario != scenarios.end();
}
