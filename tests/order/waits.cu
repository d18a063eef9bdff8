// Finds out what each call waits for. A kernel is launched in one of four streams, then the call is
// made, and then the host takes up to two more steps before it looks at the kernel's result.
//
//   waits                    on a GPU: lists after which step each result was there
//   waits CALL STREAM STEP   under the checker: looks at the result after that step
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace {

constexpr size_t kSmall = 1024, kLarge = 16 << 20;
constexpr long long kSlowCycles = 40'000'000;

// A call that takes a stream gets `own`.
const std::vector<std::string> kStreams{"legacy", "own", "blocking", "non-blocking"};
// The call itself, a wait for `own`, and a wait for a kernel in a stream that is tied to no other.
const std::vector<std::string> kSteps{"call", "stream", "later-work"};

__device__ int variable[kSmall / sizeof(int)];

__global__ void Finish(int* result, long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  *result = 1;
}
__global__ void Nothing() {}

void Require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorName(status));
  std::exit(2);
}

struct Scene {
  Scene() {
    for (cudaStream_t* stream : {&own, &blocking}) Require(cudaStreamCreate(stream));
    for (cudaStream_t* stream : {&non_blocking, &apart})
      Require(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    Require(cudaEventCreate(&event));
    Require(cudaMallocHost(&result, sizeof *result));
    Require(cudaMalloc(&device, kLarge));
    Require(cudaMemset(device, 0, kLarge));
    Require(cudaMallocHost(&pinned, 2 * kSmall));
    Require(cudaMallocManaged(&managed, 2 * kSmall));
    Require(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
    Nothing<<<1, 1, 0, own>>>();
    cudaGraph_t graph = nullptr;
    Require(cudaStreamEndCapture(own, &graph));
    Require(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  }

  cudaStream_t own, blocking, non_blocking, apart, made;
  cudaEvent_t event;
  cudaGraphExec_t executable;
  int* result;
  char *device, *pinned, *managed, *spare = nullptr;
  char* pageable = static_cast<char*>(std::calloc(kLarge, 1));
};

struct Call {
  std::string name;
  std::function<cudaError_t()> make;
  std::function<cudaError_t()> prepare = [] { return cudaSuccess; };
};

void AddTransfers(Scene& s, std::vector<Call>& calls) {
  const std::vector<std::pair<std::string, char*>> places{
      {"device", s.device}, {"managed", s.managed}, {"pinned", s.pinned}, {"pageable", s.pageable}};
  for (const auto& destination : places) {
    char* const to = destination.second + kSmall;
    for (const auto& source : places) {
      const std::string route = ":" + source.first + "-to-" + destination.first;
      char* const from = source.second;
      calls.push_back(
          {"cudaMemcpy" + route, [=] { return cudaMemcpy(to, from, kSmall, cudaMemcpyDefault); }});
      calls.push_back({"cudaMemcpyAsync" + route, [=, &s] {
                         return cudaMemcpyAsync(to, from, kSmall, cudaMemcpyDefault, s.own);
                       }});
    }
    if (destination.first == "pageable") continue;
    calls.push_back({"cudaMemset:" + destination.first, [=] { return cudaMemset(to, 0, kSmall); }});
    calls.push_back({"cudaMemsetAsync:" + destination.first,
                     [=, &s] { return cudaMemsetAsync(to, 0, kSmall, s.own); }});
  }
}

std::vector<Call> CallsIn(Scene& s) {
  const auto in_stream = [&] { return cudaMallocAsync(&s.spare, kSmall, s.own); };
  const auto registered = [&] { return cudaHostRegister(s.pageable, kSmall, 0); };
  const auto unregistered = [&] { return cudaHostUnregister(s.pageable); };
  const auto launch = [](cudaStream_t stream) {
    Nothing<<<1, 1, 0, stream>>>();
    return cudaGetLastError();
  };
  std::vector<Call> calls{
      {"nothing", [] { return cudaSuccess; }},
      {"launch", [=, &s] { return launch(s.own); }},
      {"launch:legacy", [=] { return launch(cudaStreamLegacy); }},
      {"cudaGraphLaunch", [&] { return cudaGraphLaunch(s.executable, s.own); }},
      {"cudaDeviceSynchronize", [] { return cudaDeviceSynchronize(); }},
      {"cudaStreamSynchronize", [&] { return cudaStreamSynchronize(s.own); }},
      {"cudaStreamSynchronize:legacy", [] { return cudaStreamSynchronize(cudaStreamLegacy); }},
      {"cudaStreamSynchronize:per-thread",
       [] { return cudaStreamSynchronize(cudaStreamPerThread); }},
      {"cudaEventRecord", [&] { return cudaEventRecord(s.event, s.own); }},
      {"cudaEventSynchronize:legacy",
       [&] {
         Require(cudaEventRecord(s.event, cudaStreamLegacy));
         return cudaEventSynchronize(s.event);
       }},
      {"cudaEventSynchronize:per-thread",
       [&] {
         Require(cudaEventRecord(s.event, cudaStreamPerThread));
         return cudaEventSynchronize(s.event);
       }},
      {"cudaStreamWaitEvent:done", [&] { return cudaStreamWaitEvent(s.own, s.event); },
       [&] { return cudaEventRecord(s.event, s.apart); }},
      {"cudaStreamCreate", [&] { return cudaStreamCreate(&s.made); }},
      {"cudaStreamDestroy", [&] { return cudaStreamDestroy(s.made); },
       [&] { return cudaStreamCreate(&s.made); }},
      {"cudaMalloc", [&] { return cudaMalloc(&s.spare, kLarge); }},
      {"cudaMallocHost", [&] { return cudaMallocHost(&s.spare, kSmall); }},
      {"cudaMallocManaged", [&] { return cudaMallocManaged(&s.spare, kSmall); }},
      {"cudaMallocAsync", in_stream},
      {"cudaFree", [&] { return cudaFree(s.spare); }, [&] { return cudaMalloc(&s.spare, kSmall); }},
      {"cudaFree:null", [] { return cudaFree(nullptr); }},
      {"cudaFree:managed", [&] { return cudaFree(s.spare); },
       [&] { return cudaMallocManaged(&s.spare, kSmall); }},
      {"cudaFree:stream-ordered", [&] { return cudaFree(s.spare); }, in_stream},
      {"cudaFreeAsync", [&] { return cudaFreeAsync(s.spare, s.own); }, in_stream},
      {"cudaFreeHost", [&] { return cudaFreeHost(s.spare); },
       [&] { return cudaMallocHost(&s.spare, kSmall); }},
      {"cudaHostUnregister", unregistered, registered},
      {"cudaMemcpy:nothing", [&] { return cudaMemcpy(s.pinned, s.device, 0, cudaMemcpyDefault); }},
      {"cudaMemcpyAsync:large-pageable-to-device",
       [&] { return cudaMemcpyAsync(s.device, s.pageable, kLarge, cudaMemcpyDefault, s.own); }},
      {"cudaMemcpyAsync:managed-as-host",
       [&] {
         return cudaMemcpyAsync(s.managed + kSmall, s.managed, kSmall, cudaMemcpyHostToHost, s.own);
       }},
      {"cudaMemcpyPeer", [&] { return cudaMemcpyPeer(s.device + kSmall, 0, s.device, 0, kSmall); }},
      {"cudaMemcpyToSymbol", [&] { return cudaMemcpyToSymbol(variable, s.pinned, kSmall); }},
      {"cudaMemcpyToSymbol:device",
       [&] { return cudaMemcpyToSymbol(variable, s.device, kSmall, 0, cudaMemcpyDeviceToDevice); }},
      {"cudaMemcpyFromSymbol", [&] { return cudaMemcpyFromSymbol(s.pinned, variable, kSmall); }},
      {"cudaStreamAttachMemAsync",
       [&] { return cudaStreamAttachMemAsync(s.own, s.managed, 0, cudaMemAttachGlobal); }},
      {"cudaMemGetInfo",
       [] {
         size_t available = 0, total = 0;
         return cudaMemGetInfo(&available, &total);
       }},
      {"cudaDeviceSetLimit", [] { return cudaDeviceSetLimit(cudaLimitStackSize, 2048); },
       [] { return cudaDeviceSetLimit(cudaLimitStackSize, 1024); }},
      {"cudaDeviceSetCacheConfig", [] { return cudaDeviceSetCacheConfig(cudaFuncCachePreferL1); },
       [] { return cudaDeviceSetCacheConfig(cudaFuncCachePreferShared); }},
  };
  AddTransfers(s, calls);
  return calls;
}

bool IsFinishedAfter(Scene& s, const Call& call, size_t stream, size_t step, long long cycles) {
  Require(call.prepare());
  Require(cudaDeviceSynchronize());
  *s.result = 0;
  const cudaStream_t streams[] = {cudaStreamLegacy, s.own, s.blocking, s.non_blocking};
  Finish<<<1, 1, 0, streams[stream]>>>(s.result, cycles);
  Require(call.make());
  if (step >= 1) Require(cudaStreamSynchronize(s.own));
  if (step >= 2) {
    Nothing<<<1, 1, 0, s.apart>>>();
    Require(cudaStreamSynchronize(s.apart));
  }
  const bool finished = *static_cast<volatile int*>(s.result) == 1;
  Require(cudaDeviceSynchronize());
  return finished;
}

// A slow call may outlast the kernel without waiting for it, so a slower kernel must confirm it.
std::string FirstStepThatWaits(Scene& s, const Call& call, size_t stream) {
  for (size_t step = 0; step < kSteps.size(); ++step) {
    if (IsFinishedAfter(s, call, stream, step, kSlowCycles / 8) &&
        IsFinishedAfter(s, call, stream, step, kSlowCycles)) {
      return kSteps[step];
    }
  }
  return "never";
}

size_t IndexOf(const std::string& name, const std::vector<std::string>& names) {
  return std::find(names.begin(), names.end(), name) - names.begin();
}

}  // namespace

int main(int count, char** words) {
  Scene scene;
  for (const Call& call : CallsIn(scene)) {
    if (count == 4 && call.name == words[1]) {
      IsFinishedAfter(scene, call, IndexOf(words[2], kStreams), IndexOf(words[3], kSteps), 0);
      return 0;
    }
    if (count != 1) continue;
    IsFinishedAfter(scene, call, 0, 2, 0);  // a first call may load code, which waits
    std::printf("%-42s", call.name.c_str());
    for (size_t stream = 0; stream < kStreams.size(); ++stream)
      std::printf(" %-10s", FirstStepThatWaits(scene, call, stream).c_str());
    std::puts("");
  }
  return count == 1 ? 0 : 2;
}
