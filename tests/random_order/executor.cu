#include "executor.h"

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <utility>

namespace random_order {

struct Operand {
  char* start;
  unsigned width, pitch, rows;
  Mode mode;
};

// The loads are assembly, so that they stay although nothing uses their values.
__device__ void TouchOne(const Operand& operand, unsigned value) {
  const bool in_words =
      (reinterpret_cast<uintptr_t>(operand.start) | operand.width | operand.pitch) % 4 == 0;
  const unsigned unit = in_words ? 4 : 1;
  for (unsigned byte = (blockIdx.x * blockDim.x + threadIdx.x) * unit;
       byte < operand.width * operand.rows; byte += gridDim.x * blockDim.x * unit) {
    char* const address =
        operand.start + byte / operand.width * operand.pitch + byte % operand.width;
    if (operand.mode == Mode::kAtomic) {
      atomicAdd(reinterpret_cast<unsigned*>(address), 1);
    } else if (operand.mode == Mode::kWrite && in_words) {
      *reinterpret_cast<unsigned*>(address) = value + byte;
    } else if (operand.mode == Mode::kWrite) {
      *address = static_cast<char>(value + byte);
    } else if (in_words) {
      asm volatile("{ .reg .u32 unused; ld.u32 unused, [%0]; }" ::"l"(address));
    } else {
      asm volatile("{ .reg .u32 unused; ld.u8 unused, [%0]; }" ::"l"(address));
    }
  }
}

__global__ void Touch(Operand first, Operand second, unsigned value) {
  TouchOne(first, value);
  TouchOne(second, value);
}

// Where a step goes: into a stream, or else into a graph.
struct Target {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  std::vector<cudaGraphNode_t> after;
  cudaGraphNode_t node = nullptr;
};

// The arguments of a step that touches memory, in each form that CUDA takes.
struct Arguments {
  Arguments(const Step& step, char** buffers) : value(step.site + 1) {
    for (size_t index = 0; index < step.accesses.size(); ++index) {
      const Access& access = step.accesses[index];
      (index == 0 ? to : from) = {
          buffers[access.buffer] + access.offset, static_cast<unsigned>(access.width),
          static_cast<unsigned>(access.pitch), static_cast<unsigned>(access.rows), access.mode};
    }
    slot = reinterpret_cast<void**>(&buffers[step.accesses[0].buffer]);
    kernel = {reinterpret_cast<void*>(Touch), dim3(step.blocks), dim3(32), 0, pointers, nullptr};
    set = {to.start, to.pitch, value, 1, to.width, to.rows};
    copy.dstPtr = {to.start, to.pitch, to.width, to.rows};
    copy.srcPtr = {from.start, from.pitch, from.width, from.rows};
    copy.extent = {to.width, to.rows, 1};
    copy.kind = cudaMemcpyDefault;
  }

  Operand to{}, from{};
  unsigned value;
  void* pointers[3] = {&to, &from, &value};
  void** slot;
  cudaKernelNodeParams kernel;
  cudaMemsetParams set;
  cudaMemcpy3DParms copy{};
};

// Each step calls CUDA from an instance of its own. So a finding's function names the step, the
// checker takes no finding for a repeat, and a GPU's sampling sees every launch as a first one.
// That needs a build without line tables, in which a place is an address, and without tail calls.
template <int kNumber>
cudaError_t Site(const Step& step, Arguments& arguments, Target& target) {
  const Operand &to = arguments.to, &from = arguments.from;
  const cudaKernelNodeParams& kernel = arguments.kernel;
  const cudaStream_t stream = target.stream;
  const cudaMemcpyKind kind = cudaMemcpyDefault;
  const int value = static_cast<int>(arguments.value);
  const bool is_flat = to.rows == 1;
  if (target.graph != nullptr) {
    const cudaGraphNode_t* const after = target.after.data();
    const size_t count = target.after.size();
    if (step.kind == Kind::kKernel)
      return cudaGraphAddKernelNode(&target.node, target.graph, after, count, &kernel);
    if (step.kind == Kind::kSet)
      return cudaGraphAddMemsetNode(&target.node, target.graph, after, count, &arguments.set);
    return is_flat
               ? cudaGraphAddMemcpyNode1D(&target.node, target.graph, after, count, to.start,
                                          from.start, to.width, kind)
               : cudaGraphAddMemcpyNode(&target.node, target.graph, after, count, &arguments.copy);
  }
  switch (step.kind) {
    case Kind::kKernel:
      return ::cudaLaunchKernel(static_cast<const void*>(kernel.func), kernel.gridDim,
                                kernel.blockDim, kernel.kernelParams, 0, stream);
    case Kind::kCopy:
      if (is_flat) {
        return step.blocking ? cudaMemcpy(to.start, from.start, to.width, kind)
                             : cudaMemcpyAsync(to.start, from.start, to.width, kind, stream);
      }
      return step.blocking
                 ? cudaMemcpy2D(to.start, to.pitch, from.start, from.pitch, to.width, to.rows, kind)
                 : cudaMemcpy2DAsync(to.start, to.pitch, from.start, from.pitch, to.width, to.rows,
                                     kind, stream);
    case Kind::kSet:
      if (is_flat) {
        return step.blocking ? cudaMemset(to.start, value, to.width)
                             : cudaMemsetAsync(to.start, value, to.width, stream);
      }
      return step.blocking
                 ? cudaMemset2D(to.start, to.pitch, value, to.width, to.rows)
                 : cudaMemset2DAsync(to.start, to.pitch, value, to.width, to.rows, stream);
    case Kind::kAllocate:
      return cudaMallocAsync(arguments.slot, kBufferBytes, stream);
    case Kind::kFree:
      return cudaFreeAsync(std::exchange(*arguments.slot, nullptr), stream);
    default:
      volatile char* const byte = to.start;
      if (to.mode == Mode::kWrite) {
        *byte = static_cast<char>(value);
      } else {
        arguments.value = *byte;
      }
      return cudaSuccess;
  }
}

namespace {

template <int... kNumbers>
constexpr auto AllSites(std::integer_sequence<int, kNumbers...>) {
  return std::array{&Site<kNumbers>...};
}
constexpr auto kSites = AllSites(std::make_integer_sequence<int, kSiteCount>());

void DoNothing(void*) {}

class Executor {
 public:
  explicit Executor(const Program& program) : program_(program) {}

  void Run() {
    SetUp();
    for (const Step& step : program_.steps) {
      current_ = &step;
      Require(Take(step));
    }
    current_ = nullptr;
    TearDown();
  }

 private:
  void Require(cudaError_t status) const {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s in %s\n", cudaGetErrorName(status),
                 current_ != nullptr ? Describe(*current_, program_).c_str() : "the start or end");
    std::exit(2);
  }

  void* Allocate(Memory memory, size_t bytes) const {
    void* start = nullptr;
    Require(memory == Memory::kPinned    ? cudaMallocHost(&start, bytes)
            : memory == Memory::kManaged ? cudaMallocManaged(&start, bytes)
                                         : cudaMalloc(&start, bytes));
    return start;
  }

  static cudaError_t Free(Memory memory, void* start) {
    return memory == Memory::kPinned ? cudaFreeHost(start) : cudaFree(start);
  }

  cudaError_t CreateStream(int stream, bool blocking) {
    return cudaStreamCreateWithFlags(&streams_[stream],
                                     blocking ? cudaStreamDefault : cudaStreamNonBlocking);
  }

  // The oracle counts pages from a buffer's start, so that must be a page's start too.
  void SetUp() {
    for (int buffer = 0; buffer < kLastingBuffers; ++buffer) {
      allocations_[buffer] = Allocate(kBuffers[buffer], kBufferBytes + kPage);
      Require(cudaMemset(allocations_[buffer], 0, kBufferBytes + kPage));
      const uintptr_t start = reinterpret_cast<uintptr_t>(allocations_[buffer]);
      buffers_[buffer] = reinterpret_cast<char*>((start + kPage - 1) / kPage * kPage);
    }
    for (int stream = kFirstCreatedStream; stream < kStreamCount; ++stream)
      Require(CreateStream(stream, StartsBlocking(stream)));
    for (cudaEvent_t& event : events_) Require(cudaEventCreate(&event));
    Require(cudaDeviceSynchronize());
  }

  void TearDown() {
    Require(cudaDeviceSynchronize());
    for (const auto& entry : executables_) Require(cudaGraphExecDestroy(entry.second));
    for (const cudaGraph_t graph : graphs_) Require(cudaGraphDestroy(graph));
    for (int buffer = 0; buffer < kBufferCount; ++buffer)
      Require(Free(kBuffers[buffer],
                   buffer < kLastingBuffers ? allocations_[buffer] : buffers_[buffer]));
    for (int stream = kFirstCreatedStream; stream < kStreamCount; ++stream)
      Require(cudaStreamDestroy(streams_[stream]));
    for (const cudaEvent_t event : events_) Require(cudaEventDestroy(event));
  }

  cudaError_t TouchMemory(const Step& step, Target& target) {
    Arguments arguments(step, buffers_);
    return kSites.at(step.site)(step, arguments, target);
  }

  cudaError_t AddNode(const Step& step, Target& target) {
    if (!step.accesses.empty()) return TouchMemory(step, target);
    cudaGraphNode_t* const node = &target.node;
    const cudaGraphNode_t* const after = target.after.data();
    const size_t count = target.after.size();
    const cudaHostNodeParams function{DoNothing, nullptr};
    switch (step.kind) {
      case Kind::kRecord:
        return cudaGraphAddEventRecordNode(node, target.graph, after, count, events_[step.event]);
      case Kind::kWait:
        return cudaGraphAddEventWaitNode(node, target.graph, after, count, events_[step.event]);
      case Kind::kHostFunction:
        return cudaGraphAddHostNode(node, target.graph, after, count, &function);
      case Kind::kChildGraph:
        return cudaGraphAddChildGraphNode(node, target.graph, after, count,
                                          Build(program_.graphs[step.graph]));
      default:
        return cudaGraphAddEmptyNode(node, target.graph, after, count);
    }
  }

  cudaGraph_t Build(const Graph& description) {
    cudaGraph_t graph = nullptr;
    Require(cudaGraphCreate(&graph, 0));
    std::vector<cudaGraphNode_t> nodes;
    for (const Step& step : description.nodes) {
      Target target;
      target.graph = graph;
      for (const int dependency : step.dependencies) target.after.push_back(nodes[dependency]);
      Require(AddNode(step, target));
      nodes.push_back(target.node);
    }
    return graphs_.emplace_back(graph);
  }

  cudaGraph_t Capture(const Graph& description) {
    std::vector<cudaEvent_t> marks;
    const auto mark = [&](int stream) {
      Require(cudaEventCreateWithFlags(&marks.emplace_back(), cudaEventDisableTiming));
      Require(cudaEventRecord(marks.back(), streams_[stream]));
      return marks.back();
    };
    const int origin = description.captured_in.front();
    const std::vector<int> forks(description.captured_in.begin() + 1,
                                 description.captured_in.end());
    Require(cudaStreamBeginCapture(streams_[origin], cudaStreamCaptureModeGlobal));
    for (const int fork : forks) Require(cudaStreamWaitEvent(streams_[fork], mark(origin)));
    std::vector<cudaEvent_t> done;
    for (const Step& step : description.nodes) {
      const cudaStream_t stream = streams_[step.stream];
      for (const int dependency : step.dependencies) {
        if (description.nodes[dependency].stream != step.stream)
          Require(cudaStreamWaitEvent(stream, done[dependency]));
      }
      if (step.kind == Kind::kRecord) {
        Require(cudaEventRecordWithFlags(events_[step.event], stream, cudaEventRecordExternal));
      } else if (step.kind == Kind::kWait) {
        Require(cudaStreamWaitEvent(stream, events_[step.event], cudaEventWaitExternal));
      } else {
        Require(Take(step));
      }
      done.push_back(mark(step.stream));
    }
    for (const int fork : forks) Require(cudaStreamWaitEvent(streams_[origin], mark(fork)));
    cudaGraph_t graph = nullptr;
    Require(cudaStreamEndCapture(streams_[origin], &graph));
    for (const cudaEvent_t event : marks) Require(cudaEventDestroy(event));
    return graphs_.emplace_back(graph);
  }

  template <typename Query>
  static cudaError_t Poll(Query query) {
    cudaError_t status = cudaErrorNotReady;
    while (status == cudaErrorNotReady) status = query();
    return status;
  }

  cudaError_t Take(const Step& step) {
    const cudaStream_t stream = streams_[step.stream];
    cudaEvent_t& event = events_[step.event];
    switch (step.kind) {
      case Kind::kHostFunction:
        return cudaLaunchHostFunc(stream, DoNothing, nullptr);
      case Kind::kRecord:
        return cudaEventRecord(event, stream);
      case Kind::kWait:
        return cudaStreamWaitEvent(stream, event);
      case Kind::kInstantiate: {
        const Graph& graph = program_.graphs[step.graph];
        return cudaGraphInstantiateWithFlags(
            &executables_[step.graph], graph.captured_in.empty() ? Build(graph) : Capture(graph),
            0);
      }
      case Kind::kLaunchGraph:
        return cudaGraphLaunch(executables_.at(step.graph), stream);
      case Kind::kSyncStream:
        return cudaStreamSynchronize(stream);
      case Kind::kPollStream:
        return Poll([&] { return cudaStreamQuery(stream); });
      case Kind::kSyncEvent:
        return cudaEventSynchronize(event);
      case Kind::kPollEvent:
        return Poll([&] { return cudaEventQuery(event); });
      case Kind::kSyncDevice:
        return cudaDeviceSynchronize();
      case Kind::kMallocAndFree:
        return Free(step.memory, Allocate(step.memory, kPage));
      case Kind::kFreeNull:
        return cudaFree(nullptr);
      case Kind::kReplaceStream:
        Require(cudaStreamDestroy(stream));
        return CreateStream(step.stream, step.blocking);
      case Kind::kReplaceEvent:
        Require(cudaEventDestroy(event));
        return cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
      default:
        Target target;
        target.stream = stream;
        return TouchMemory(step, target);
    }
  }

  const Program& program_;
  const Step* current_ = nullptr;
  void* allocations_[kLastingBuffers] = {};
  char* buffers_[kBufferCount] = {};
  cudaStream_t streams_[kStreamCount] = {cudaStreamLegacy, cudaStreamPerThread};
  cudaEvent_t events_[kEventCount] = {};
  std::vector<cudaGraph_t> graphs_;
  std::map<int, cudaGraphExec_t> executables_;
};

}  // namespace

void Execute(const Program& program) { Executor(program).Run(); }

}  // namespace random_order
