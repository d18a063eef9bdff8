#include "preload/stack_capture.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <span>
#include <type_traits>

#include "preload/modules.h"
#include "preload/python/frames.h"
#include "preload/running_test.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_init();

namespace cudacheck {
namespace {

static_assert(std::is_same_v<unw_context_t, ucontext_t>,
              "a signal's context is given to libunwind");

constexpr size_t kMostFrames = 48;
// Scalars are copied often and never overrun their frame, so they are spared the unwinding.
constexpr uint64_t kLargestUncheckedLocal = 16;

struct ThreadStack {
  Range extent;
  // The latest ranges that fitted their frame. Unwinding is slow, and loops repeat their copies.
  std::array<Range, 4> fitting;
  size_t next = 0;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadStack thread_stack;

StackId InternWithTest(StackDepot& stacks, std::span<const Address> frames) {
  const Address test = MarkOfRunningTest();
  if (test == 0) return stacks.InternHost(frames);
  std::vector<Address> marked(frames.begin(), frames.end());
  // A launch's site stays last.
  marked.insert(marked.end() - ((frames.back() & kLaunchSiteMark) != 0 ? 1 : 0), test);
  return stacks.InternHost(marked);
}

// A script's frames take the place of the interpreter's and the frameworks'.
StackId InternWithScript(StackDepot& stacks, std::span<const Address> frames) {
  const auto is_interpreters = [](Address frame) {
    return AuthorOf(frame) == Author::kInterpreter;
  };
  const auto interpreter = std::ranges::find_if(frames, is_interpreters);
  // A framework's own frames may be more than were captured.
  const bool may_have_script =
      interpreter != frames.end() || AuthorOf(frames.front()) == Author::kFramework;
  const std::vector<Frame> script =
      may_have_script ? python::Frames(kMostFrames) : std::vector<Frame>();
  if (script.empty()) return InternWithTest(stacks, frames);
  std::vector<Address> mixed;
  std::copy_if(frames.begin(), interpreter, std::back_inserter(mixed), [](Address frame) {
    return AuthorOf(frame) != Author::kFramework && (frame & kLaunchSiteMark) == 0;
  });
  for (const Frame& frame : script) mixed.push_back(stacks.InternScriptFrame(frame));
  if ((frames.back() & kLaunchSiteMark) != 0) mixed.push_back(frames.back());
  return InternWithTest(stacks, mixed);
}

StackId InternFrom(StackDepot& stacks, std::span<const Address> frames, Address caller) {
  const auto first = std::ranges::find(frames, caller);
  // Without unwind tables the direct caller is all that is known.
  return InternWithScript(
      stacks, first == frames.end() ? std::span(&caller, 1) : std::span(first, frames.end()));
}

Range ExtentOfThisStack() {
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t size = 0;
  // An empty range would make the caller ask again each time. This one holds no real address.
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {1, 1};
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {AddressOf(lowest), size};
}

}  // namespace

StackId CaptureStack(StackDepot& stacks, Address caller, Address launch_site) {
  // unw_backtrace keeps a cache for each thread, and frees it under a lock so late in the thread's
  // exit that ThreadSanitizer crashes.
  if (unw_context_t context; __tsan_init != nullptr && unw_getcontext(&context) == 0)
    return CaptureInterruptedStack(stacks, context, caller);
  std::array<void*, kMostFrames> pointers;
  std::array<Address, kMostFrames + 1> frames;
  int count = std::max(0, unw_backtrace(pointers.data(), pointers.size()));
  std::transform(pointers.begin(), pointers.begin() + count, frames.begin(), AddressOf);
  if (launch_site != 0) frames[count++] = launch_site | kLaunchSiteMark;
  return InternFrom(stacks, std::span(frames).first(count), caller);
}

StackId CaptureInterruptedStack(StackDepot& stacks, ucontext_t& context, Address caller) {
  std::array<Address, kMostFrames> frames;
  size_t count = 0;
  unw_cursor_t cursor;
  if (unw_init_local2(&cursor, &context, UNW_INIT_SIGNAL_FRAME) != 0) return StackId::kNone;
  do {
    unw_word_t address = 0;
    unw_get_reg(&cursor, UNW_REG_IP, &address);
    // The report takes every frame for a return address, and looks up the byte before it. The
    // first frame is the interrupted instruction itself, so it is moved on by one.
    frames[count] = count == 0 ? address + 1 : address;
  } while (++count < frames.size() && unw_step(&cursor) > 0);
  return InternFrom(stacks, std::span(frames).first(count), caller != 0 ? caller : frames[0]);
}

std::vector<HostFrame> FramesFrom(Address caller) {
  std::vector<HostFrame> frames;
  unw_context_t context;
  unw_cursor_t cursor;
  if (unw_getcontext(&context) != 0 || unw_init_local(&cursor, &context) != 0) return frames;
  HostFrame inner;
  while (frames.size() < kMostFrames && unw_step(&cursor) > 0) {
    HostFrame frame;
    unw_get_reg(&cursor, UNW_REG_IP, &frame.return_address);
    unw_get_reg(&cursor, UNW_REG_SP, &frame.stack_pointer);
    unw_get_reg(&cursor, UNW_X86_64_RBP, &frame.frame_pointer);
    inner.end = frame.stack_pointer;
    if (!frames.empty() || inner.return_address == caller) frames.push_back(inner);
    inner = frame;
  }
  return frames;
}

bool IsOnThisStack(Address address) {
  if (thread_stack.extent.size == 0) thread_stack.extent = ExtentOfThisStack();
  return thread_stack.extent.Contains(address);
}

std::optional<Range> FindOverrunFrame(Range range) {
  if (range.size <= kLargestUncheckedLocal) return std::nullopt;
  ThreadStack& stack = thread_stack;
  if (!IsOnThisStack(range.begin) ||
      std::ranges::find(stack.fitting, range) != stack.fitting.end()) {
    return std::nullopt;
  }
  unw_context_t context;
  unw_cursor_t cursor;
  unw_word_t lower = 0, upper = 0;
  if (unw_getcontext(&context) != 0 || unw_init_local(&cursor, &context) != 0) return std::nullopt;
  for (unw_get_reg(&cursor, UNW_REG_SP, &lower); unw_step(&cursor) > 0; lower = upper) {
    unw_get_reg(&cursor, UNW_REG_SP, &upper);
    // Coroutines and signal stacks break the order of frames.
    if (!stack.extent.Contains(lower) || range.begin < lower || !stack.extent.Contains(upper))
      break;
    if (range.begin >= upper) continue;
    if (range.size > upper - range.begin) return Range{range.begin, upper - range.begin};
    break;
  }
  stack.fitting[stack.next++ % stack.fitting.size()] = range;
  return std::nullopt;
}

}  // namespace cudacheck
