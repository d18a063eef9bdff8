// Seeded random sequences of calls. They keep away from what is undefined on a GPU: destroyed
// handles, overlapping copies, overruns of pageable memory, and races between streams.
//
// They also keep away from three things in which the CPU device is stricter or simpler on purpose:
// - 3D copies on stream-ordered memory, whose bounds a GPU does not check;
// - bad sets and launches during a capture, which a GPU refuses only later;
// - which of two faults in one symbol copy is named.
#include <cstdint>
#include <random>
#include <sstream>
#include <vector>

#include "transcript.h"

namespace {

constexpr int kSteps = 100;
constexpr size_t kMaxSize = 4000;
constexpr size_t kRoom = 1 << 20;  // more than any copy below can span

__device__ unsigned char variable[300];
__constant__ unsigned char table[200];
alignas(4096) unsigned char host_memory[4][kRoom];

__global__ void __launch_bounds__(512) Scramble(unsigned char* bytes, size_t size) {
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z != 0) return;
  for (size_t i = 0; i < size; ++i) bytes[i] += table[i % 200] ^ variable[i % 300];
}

template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream text;
  const char* space = "";
  ((text << space << parts, space = " "), ...);
  return text.str();
}

enum Kind { kDevice, kPool, kManaged, kPinned, kRegistered, kPageable, kKinds };
const char* const kKindNames[] = {"device", "pool", "managed", "pinned", "registered", "pageable"};

struct Buffer {
  Kind kind;
  unsigned char* base;
  size_t size;
};

// A pointer into a buffer, or null.
struct Place {
  unsigned char* pointer = nullptr;
  size_t left = 0;
  const Buffer* buffer = nullptr;
  std::string name = "null";
};

class Sequence {
 public:
  explicit Sequence(unsigned seed) : random_(seed) {}

  void Run() {
    cudaStreamCreate(&streams_[2]);
    cudaStreamCreateWithFlags(&streams_[3], cudaStreamNonBlocking);
    cudaMemcpyToSymbol(variable, Noise(sizeof variable).data(), sizeof variable);
    cudaMemcpyToSymbol(table, Noise(sizeof table).data(), sizeof table);
    for (int i = 0; i < 2 * kKinds; ++i) buffers_.push_back(Allocate(Kind(i % kKinds), i / kKinds));
    for (int step = 1; step <= kSteps; ++step) {
      Step();
      cudaDeviceSynchronize();
      if (step % 10 == 0) LogValue("bytes", Checksum());
    }
    for (const Buffer& buffer : buffers_) Release(buffer.kind, buffer.base);
    cudaStreamDestroy(streams_[2]);
    cudaStreamDestroy(streams_[3]);
    CALL(cudaGetLastError());
  }

 private:
  size_t Below(size_t limit) { return random_() % limit; }
  bool OneIn(size_t n) { return Below(n) == 0; }

  std::vector<unsigned char> Noise(size_t size) {
    std::vector<unsigned char> bytes(size);
    for (unsigned char& byte : bytes) byte = random_();
    return bytes;
  }

  Buffer Allocate(Kind kind, int copy) {
    Buffer buffer{kind, nullptr, 64 + Below(kMaxSize - 64)};
    if (kind == kDevice) cudaMalloc(&buffer.base, buffer.size);
    if (kind == kPool) cudaMallocAsync(&buffer.base, buffer.size, nullptr);
    if (kind == kManaged) cudaMallocManaged(&buffer.base, buffer.size);
    if (kind == kPinned) cudaMallocHost(&buffer.base, buffer.size);
    if (kind >= kRegistered) buffer.base = host_memory[2 * (kind - kRegistered) + copy];
    if (kind == kRegistered) cudaHostRegister(buffer.base, buffer.size, cudaHostRegisterDefault);
    size_t filled = kind == kPageable ? kRoom : buffer.size;
    cudaMemcpy(buffer.base, Noise(filled).data(), filled, cudaMemcpyDefault);
    cudaDeviceSynchronize();
    return buffer;
  }

  static cudaError_t Release(Kind kind, void* pointer) {
    if (kind == kPinned) return cudaFreeHost(pointer);
    if (kind == kRegistered) return cudaHostUnregister(pointer);
    if (kind == kPool) return cudaFreeAsync(pointer, nullptr);
    return kind == kPageable ? cudaSuccess : cudaFree(pointer);
  }

  uint32_t Checksum() {
    uint32_t sum = 0;
    unsigned char bytes[kMaxSize];
    auto add = [&](size_t size) {
      for (size_t i = 0; i < size; ++i) sum = sum * 31 + bytes[i];
    };
    for (const Buffer& buffer : buffers_) {
      cudaMemcpy(bytes, buffer.base, buffer.size, cudaMemcpyDefault);
      add(buffer.size);
    }
    cudaMemcpyFromSymbol(bytes, variable, sizeof variable);
    add(sizeof variable);
    return sum;
  }

  Place Pick(const Buffer* other_than = nullptr) {
    const Buffer* buffer = other_than;
    while (buffer == other_than) buffer = &buffers_[Below(buffers_.size())];
    size_t offset = OneIn(2) ? 0 : Below(buffer->size / 2);
    return {buffer->base + offset, buffer->size - offset, buffer,
            Text(kKindNames[buffer->kind]) + "[" + Text(buffer->size - offset) + "]"};
  }

  Place PickOrNull() { return OneIn(25) ? Place{} : Pick(); }

  // Mostly one that fits, often at the edge.
  size_t SizeFor(size_t room) {
    size_t choice = Below(10);
    if (choice < 3) return choice == 0 ? 0 : room + choice - 1;
    return choice == 3 ? room + Below(2000) : Below(room + 1);
  }

  static bool OnDevice(const Place& place) {
    return place.buffer && place.buffer->kind <= kManaged;
  }

  cudaMemcpyKind KindFor(const Place& to, const Place& from) {
    if (OneIn(3)) return cudaMemcpyKind(Below(6));
    return cudaMemcpyKind(2 * OnDevice(from) + OnDevice(to));
  }

  // Every call has a plain form and one with a stream. A capture takes the second.
  template <typename Plain, typename Async, typename... Arguments>
  void Either(const std::string& name, const std::string& details, Plain plain, Async async,
              Arguments... arguments) {
    if (!captured_ && OneIn(2)) {
      Log(Text(name, details), plain(arguments...));
    } else {
      Log(Text(name + "Async", details), async(arguments..., Stream()));
    }
  }

  cudaStream_t Stream() { return captured_ ? captured_ : streams_[Below(4)]; }

  void Copy() {
    Place to = PickOrNull(), from = Pick(to.buffer);
    size_t size = SizeFor(to.buffer ? std::min(to.left, from.left) : from.left);
    cudaMemcpyKind kind = KindFor(to, from);
    Either("cudaMemcpy", Text(to.name, from.name, size, "kind", kind), cudaMemcpy, cudaMemcpyAsync,
           to.pointer, from.pointer, size, kind);
  }

  size_t PitchFor(size_t width) { return OneIn(8) ? Below(width + 1) : width + Below(40); }

  void Copy2D() {
    Place to = PickOrNull(), from = Pick(to.buffer);
    size_t width = Below(60), height = Below(OneIn(2) ? 4 : 24);
    size_t to_pitch = PitchFor(width), from_pitch = PitchFor(width);
    cudaMemcpyKind kind = KindFor(to, from);
    Either("cudaMemcpy2D",
           Text(to.name, to_pitch, from.name, from_pitch, width, height, "kind", kind),
           cudaMemcpy2D, cudaMemcpy2DAsync, to.pointer, to_pitch, from.pointer, from_pitch, width,
           height, kind);
  }

  cudaExtent Box() { return {Below(40), Below(5), Below(4)}; }

  cudaPitchedPtr Pitched(const Place& place, const cudaExtent& box) {
    return {place.pointer, PitchFor(box.width), box.width,
            OneIn(8) ? Below(box.height + 1) : box.height + Below(3)};
  }

  cudaPos Position() { return OneIn(2) ? cudaPos{} : cudaPos{Below(8), Below(2), Below(2)}; }

  static std::string Describe(const Place& place, const cudaPitchedPtr& rows, const cudaPos& at) {
    return Text(place.name, rows.pitch, rows.ysize, "at", at.x, at.y, at.z);
  }

  void Copy3D() {
    Place to = Pick(), from = Pick(to.buffer);
    cudaExtent box = Box();
    if (to.buffer->kind == kPool || from.buffer->kind == kPool) return;

    cudaMemcpy3DParms copy{nullptr,          Position(), Pitched(from, box), nullptr, Position(),
                           Pitched(to, box), box,        KindFor(to, from)};
    Either("cudaMemcpy3D",
           Text(Describe(to, copy.dstPtr, copy.dstPos), Describe(from, copy.srcPtr, copy.srcPos),
                "box", box.width, box.height, box.depth, "kind", copy.kind),
           cudaMemcpy3D, cudaMemcpy3DAsync, &copy);
  }

  void Set() {
    Place to = PickOrNull();
    int value = Below(1000);
    size_t size = SizeFor(to.left);
    if (captured_ && (!to.buffer || to.buffer->kind == kPageable || size > to.left)) return;
    Either("cudaMemset", Text(to.name, size), cudaMemset, cudaMemsetAsync, to.pointer, value, size);
  }

  void Set2D() {
    Place to = PickOrNull();
    int value = Below(256);
    size_t width = Below(60), height = Below(OneIn(2) ? 4 : 24), pitch = PitchFor(width);
    Either("cudaMemset2D", Text(to.name, pitch, width, height), cudaMemset2D, cudaMemset2DAsync,
           to.pointer, pitch, value, width, height);
  }

  void Set3D() {
    Place to = Pick();
    int value = Below(256);
    cudaExtent box = Box();
    cudaPitchedPtr rows = Pitched(to, box);
    Either("cudaMemset3D",
           Text(to.name, rows.pitch, rows.ysize, "box", box.width, box.height, box.depth),
           cudaMemset3D, cudaMemset3DAsync, rows, value, box);
  }

  void CopySymbol() {
    const void* symbols[] = {variable, table, variable, table, host_memory[3] + kRoom / 2};
    size_t which = Below(5), offset = OneIn(2) ? 0 : Below(220);
    size_t room = which % 2 == 0 ? sizeof variable : sizeof table;
    Place other = Pick(), symbol{nullptr, 0, &buffers_[kDevice]};
    size_t size = SizeFor(room - std::min(room, offset));
    bool uploads = OneIn(2);
    cudaMemcpyKind kind = uploads ? KindFor(symbol, other) : KindFor(other, symbol);
    if (offset + size > room || size > other.left) kind = cudaMemcpyDefault;
    if (captured_ && offset >= room) return;  // a GPU accepts that, and crashes later
    std::string details = Text("symbol", which, other.name, size, "at", offset, "kind", kind);
    if (uploads) {
      Either(
          "cudaMemcpyToSymbol", details, [](auto... a) { return cudaMemcpyToSymbol(a...); },
          [](auto... a) { return cudaMemcpyToSymbolAsync(a...); }, symbols[which],
          static_cast<const void*>(other.pointer), size, offset, kind);
    } else {
      Either(
          "cudaMemcpyFromSymbol", details, [](auto... a) { return cudaMemcpyFromSymbol(a...); },
          [](auto... a) { return cudaMemcpyFromSymbolAsync(a...); },
          static_cast<void*>(other.pointer), symbols[which], size, offset, kind);
    }
  }

  void Launch() {
    const dim3 grids[] = {1, {2, 2, 2}, 3, 1, 1, 1, 1, 0, {1, 65536}, {1, 1, 0}, 1u << 31};
    const dim3 blocks[] = {1, 32, {4, 4, 4}, 512, 33, 1, 1, 513, 1025, 0, {1, 1, 65}, {64, 32}};
    const size_t shared_sizes[] = {0, 0, 0, 0, 0, 100, 49152, 49153};
    dim3 grid = grids[Below(std::size(grids))], block = blocks[Below(std::size(blocks))];
    size_t shared = shared_sizes[Below(std::size(shared_sizes))];
    if (captured_) grid = 2, block = 32, shared = 0;
    Place place = Pick();
    size_t size = place.buffer->kind == kPageable ? 0 : Below(place.left);
    void* arguments[] = {&place.pointer, &size};
    std::string details =
        Text(grid.x, grid.y, grid.z, "by", block.x, block.y, block.z, shared, place.name, size);
    cudaStream_t stream = Stream();
    if (OneIn(2)) {
      Log(Text("cudaLaunchKernel", details),
          cudaLaunchKernel(reinterpret_cast<const void*>(Scramble), grid, block, arguments, shared,
                           stream));
    } else {
      Scramble<<<grid, block, shared, stream>>>(place.pointer, size);
      Log(Text("<<<>>>", details), cudaPeekAtLastError());
    }
  }

  // Frees with any of the four calls, and allocates anew if that worked.
  void Free() {
    size_t index = Below(buffers_.size());
    Buffer& buffer = buffers_[index];
    const Kind ways[] = {kDevice, kPool, kPinned, kRegistered};
    Kind way = ways[Below(4)];
    if (buffer.kind == kManaged && way == kPool) return;
    size_t offset = OneIn(5) ? 1 + Below(32) : 0;
    std::string call = Text("free", kKindNames[buffer.kind], "+", offset, "as", kKindNames[way]);
    if (!Log(call, Release(way, buffer.base + offset))) return;
    cudaDeviceSynchronize();
    if (OneIn(3)) Log(Text(call, "again"), Release(way, buffer.base));
    buffer = Allocate(buffer.kind, index / kKinds);
  }

  void Ask() {
    Place place = PickOrNull();
    cudaPointerAttributes attributes{};
    cudaError_t status = cudaPointerGetAttributes(&attributes, place.pointer);
    Log(Text("cudaPointerGetAttributes", place.name, "type", attributes.type, "device",
             attributes.device, attributes.devicePointer == place.pointer,
             attributes.hostPointer == place.pointer),
        status);
    void* alias = nullptr;
    Log(Text("cudaHostGetDevicePointer", place.name),
        cudaHostGetDevicePointer(&alias, place.pointer, 0));
  }

  void Work() {
    using Method = void (Sequence::*)();
    const Method methods[] = {&Sequence::Copy,   &Sequence::Copy,   &Sequence::Copy2D,
                              &Sequence::Copy3D, &Sequence::Launch, &Sequence::CopySymbol,
                              &Sequence::Set,    &Sequence::Set2D,  &Sequence::Set3D};
    (this->*methods[Below(std::size(methods) - (captured_ ? 2 : 0))])();
  }

  void Capture() {
    size_t which = 1 + Below(3), mode = Below(3);
    captured_ = streams_[which];
    Log(Text("cudaStreamBeginCapture stream", which, "mode", mode),
        cudaStreamBeginCapture(captured_, cudaStreamCaptureMode(mode)));
    for (size_t left = 1 + Below(3); left != 0; --left) Work();
    cudaGraph_t graph = nullptr;
    bool ended = CALL(cudaStreamEndCapture(captured_, &graph));
    captured_ = nullptr;
    cudaDeviceSynchronize();
    if (!ended) return;
    cudaGraphExec_t executable = nullptr;
    if (CALL(cudaGraphInstantiateWithFlags(&executable, graph, 0))) {
      CALL(cudaGraphLaunch(executable, Stream()));
      cudaDeviceSynchronize();
      cudaGraphExecDestroy(executable);
    }
    cudaGraphDestroy(graph);
  }

  void Step() {
    size_t choice = Below(20);
    if (choice < 2) return Free();
    if (choice == 2) return Ask();
    if (choice == 3) return Capture();
    if (choice == 4) return void(CALL(cudaGetLastError()));
    Work();
  }

  std::mt19937 random_;
  std::vector<Buffer> buffers_;
  cudaStream_t streams_[4] = {cudaStreamLegacy, cudaStreamPerThread};
  cudaStream_t captured_ = nullptr;
};

}  // namespace

void RunSequence(unsigned seed) { Sequence(seed).Run(); }
