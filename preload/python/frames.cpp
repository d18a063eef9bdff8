// CUDA is mostly called without the interpreter's lock, and taking that could deadlock. But a
// thread's frames, and the code and names that they hold, cannot change while it is in C code. So
// they are read in place, with only such functions as neither allocate nor count references.
#include "preload/python/frames.h"

#include <dlfcn.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace cudacheck::python {
namespace {

// Offsets in CPython's private structs.
struct Layout {
  int minor_version;
  size_t state_frame;             // in PyThreadState
  std::optional<size_t> c_frame;  // in the _PyCFrame, where the state holds one of those
  size_t code, previous;          // in a frame
  std::optional<size_t>
      instruction;  // there too. In 3.10 a frame is an object that knows its line.
};

constexpr Layout kLayouts[] = {
    {10, 24, std::nullopt, 32, 24, std::nullopt},
    {11, 56, 8, 32, 48, 56},
    {12, 56, 0, 0, 8, 56},
    {13, 72, std::nullopt, 0, 8, 56},
    {14, 72, std::nullopt, 0, 8, 56},
};

constexpr size_t kTypeOfObject = 8, kBasicSizeOfType = 32;
constexpr Address kTagBits = 3;  // of a frame's references, from 3.14 on

Address WordAt(Address address) { return *static_cast<const Address*>(PointerTo(address)); }

template <typename Function>
bool Find(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  return function != nullptr;
}

class Interpreter {
 public:
  bool Load() {
    const char* (*version)() = nullptr;
    void* (*slot_of)(void*, int) = nullptr;
    int minor = 0;
    code_type_ = dlsym(RTLD_DEFAULT, "PyCode_Type");
    if (code_type_ == nullptr || !Find(version, "Py_GetVersion") ||
        !Find(slot_of, "PyType_GetSlot") || !Find(thread_state_, "PyGILState_GetThisThreadState") ||
        !Find(line_at_, "PyCode_Addr2Line") || !Find(line_of_frame_, "PyFrame_GetLineNumber") ||
        !Find(read_text_, "PyUnicode_AsWideChar")) {
      return false;
    }
    // A build without the interpreter's lock has other objects, and only it has this function.
    if (dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") != nullptr) return false;
    std::sscanf(version(), "3.%d", &minor);
    layout_ = std::ranges::find(kLayouts, minor, &Layout::minor_version);
    if (layout_ == std::end(kLayouts)) return false;

    struct Member {  // PyMemberDef
      const char* name;
      int type;
      ssize_t offset;
      int flags;
      const char* documentation;
    };
    constexpr int kMembersSlot = 72;
    for (auto* member = static_cast<const Member*>(slot_of(code_type_, kMembersSlot));
         member->name != nullptr; ++member) {
      if (std::string_view(member->name) == "co_filename") file_ = member->offset;
      if (std::string_view(member->name) == "co_name") name_ = member->offset;
    }
    return file_ != 0 && name_ != 0;
  }

  std::vector<Frame> Frames(size_t most) const {
    std::vector<Frame> frames;
    const Address state = thread_state_();
    Address frame = state != 0 ? WordAt(state + layout_->state_frame) : 0;
    if (frame != 0 && layout_->c_frame) frame = WordAt(frame + *layout_->c_frame);
    for (; frame != 0 && frames.size() < most; frame = WordAt(frame + layout_->previous)) {
      // Where C code has entered the interpreter there is a frame without code, or in 3.12 a shim.
      const Address code = WordAt(frame + layout_->code) & ~kTagBits;
      if (code == 0 || WordAt(code + kTypeOfObject) != AddressOf(code_type_)) continue;
      std::string file = Text(WordAt(code + file_));
      if (file != "<shim>")
        frames.push_back(
            {Text(WordAt(code + name_)), std::move(file), LineOf(frame, code), "python"});
    }
    return frames;
  }

 private:
  uint32_t LineOf(Address frame, Address code) const {
    if (!layout_->instruction) return std::max(line_of_frame_(frame), 0);
    // The instructions follow the code object's fixed part.
    const Address start = code + WordAt(AddressOf(code_type_) + kBasicSizeOfType);
    return std::max(line_at_(code, static_cast<int>(WordAt(frame + *layout_->instruction) - start)),
                    0);
  }

  std::string Text(Address object) const {
    std::array<wchar_t, 1024> letters;
    const ssize_t count = std::max<ssize_t>(read_text_(object, letters.data(), letters.size()), 0);
    std::u32string text(letters.begin(), letters.begin() + count);
    // These stand for the bytes of a file's name that are no UTF-8.
    std::ranges::replace_if(
        text, [](char32_t letter) { return letter >= 0xD800 && letter <= 0xDFFF; }, U'\uFFFD');
    return std::filesystem::path(text).string();
  }

  const Layout* layout_ = nullptr;
  void* code_type_ = nullptr;
  size_t file_ = 0, name_ = 0;  // in a code object
  Address (*thread_state_)() = nullptr;
  int (*line_at_)(Address, int) = nullptr;
  int (*line_of_frame_)(Address) = nullptr;
  ssize_t (*read_text_)(Address, wchar_t*, ssize_t) = nullptr;
};

constinit std::atomic<const Interpreter*> the_interpreter = nullptr;

}  // namespace

void FindInterpreter() {
  if (Interpreter found; the_interpreter == nullptr && found.Load())
    the_interpreter = new Interpreter(found);
  dlerror();  // the program must not find our error
}

std::vector<Frame> Frames(size_t most) {
  const Interpreter* interpreter = the_interpreter;
  return interpreter != nullptr ? interpreter->Frames(most) : std::vector<Frame>();
}

}  // namespace cudacheck::python
