// NVRTC and nvJitLink. Their calls reach no device: they get line information, and what goes into
// their machine code is kept.
#include <algorithm>
#include <span>

#include "base/text.h"
#include "preload/decoders/forms.h"

namespace cudacheck {
namespace {

template <typename Signature, auto kHook>
struct CompilerEntrance;

// A status of 0 is success. One function may call another that is hooked too.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_in_compiler = false;

template <typename... Values, auto kHook>
struct CompilerEntrance<int(Values...), kHook> {
  static int Enter(Values... values) {
    const EntryPoint& entry = entered_binding->entry;
    auto* original = reinterpret_cast<int (*)(Values...)>(entry.original);
    if (is_in_compiler || InsideChecker::IsInside() || Session::Prepared()->is_forked_child() ||
        AuthorOf(AddressOf(__builtin_return_address(0))) == Author::kLibrary) {
      return original(values...);
    }
    is_in_compiler = true;
    const int status = kHook(*entry.library, original, values...);
    is_in_compiler = false;
    return status;
  }
};

template <typename... Values>
auto CompilerSignatureOf(int (*)(const Library&, int (*)(Values...), Values...))
    -> int (*)(Values...);

template <auto kHook>
HookRow CompilerRow(std::string_view names) {
  using Signature = std::remove_pointer_t<decltype(CompilerSignatureOf(kHook))>;
  return {names, reinterpret_cast<void*>(&CompilerEntrance<Signature, kHook>::Enter)};
}

ImageOrigins& Origins() { return Session::Prepared()->origins(); }

class CompilerOptions {
 public:
  CompilerOptions(int count, const char** given) {
    if (given != nullptr && count > 0) words_.assign(given, given + count);
    if (Session::TheOptions().line_info &&
        !Has("-lineinfo,--generate-line-info,-g,-G,--device-debug"))
      words_.push_back("-lineinfo");
  }

  bool Has(std::string_view patterns) const {
    return std::ranges::any_of(
        words_, [&](const char* word) { return word != nullptr && MatchesAny(patterns, word); });
  }
  int count() const { return static_cast<int>(words_.size()); }
  const char** words() { return words_.data(); }

 private:
  std::vector<const char*> words_;
};

int CompileProgram(const Library&, int (*original)(void*, int, const char**), void* program,
                   int count, const char** given) {
  CompilerOptions options(count, given);
  return original(program, options.count(), options.words());
}

int GetCubin(const Library& nvrtc, int (*original)(void*, char*), void* program, char* cubin) {
  const int status = original(program, cubin);
  const InsideChecker inside;
  const auto size_of = [&](const char* function) {
    size_t size = 0;
    reinterpret_cast<int (*)(void*, size_t*)>(nvrtc.Original(function))(program, &size);
    return size;
  };
  // A program that was compiled for a virtual architecture has no cubin, and nothing was written.
  if (status != 0 || size_of("nvrtcGetCUBINSize") == 0) return status;
  std::string ptx(size_of("nvrtcGetPTXSize"), '\0');
  if (ptx.size() > 1 &&
      reinterpret_cast<decltype(original)>(nvrtc.Original("nvrtcGetPTX"))(program, ptx.data()) == 0)
    Origins().Add(cubin, {std::move(ptx)});
  return status;
}

int CreateJitLink(const Library&, int (*original)(void**, int, const char**), void** link,
                  int count, const char** given) {
  CompilerOptions options(count, given);
  const int status = original(link, options.count(), options.words());
  const InsideChecker inside;
  // Optimising at link time makes new PTX, which the machine code then carries.
  if (status == 0 && !options.Has("-lto")) Origins().StartLink(*link);
  return status;
}

int AddJitData(const Library&, int (*original)(void*, int, const char*, size_t, const char*),
               void* link, int type, const char* data, size_t size, const char* name) {
  const int status = original(link, type, data, size, name);
  const InsideChecker inside;
  if (status == 0) Origins().AddToLink(link, Origins().ResolveBytes({data, size}));
  return status;
}

int AddJitFile(const Library&, int (*original)(void*, int, const char*), void* link, int type,
               const char* path) {
  const int status = original(link, type, path);
  const InsideChecker inside;
  if (status == 0) Origins().AddToLink(link, Origins().ResolveFile(path));
  return status;
}

int GetLinkedCubin(const Library&, int (*original)(void*, void*), void* link, void* cubin) {
  const int status = original(link, cubin);
  const InsideChecker inside;
  if (status == 0) Origins().Add(cubin, Origins().InputsOf(link));
  return status;
}

int DestroyJitLink(const Library&, int (*original)(void**), void** link) {
  if (const InsideChecker inside; link != nullptr) Origins().EndLink(*link);
  return original(link);
}

}  // namespace

// nvJitLink has each function once more for each version, as in __nvJitLinkCreate_12_8.
HookRows CompilerHooks() {
  return {
      CompilerRow<CompileProgram>("nvrtcCompileProgram"),
      CompilerRow<GetCubin>("nvrtcGetCUBIN"),
      CompilerRow<CreateJitLink>("nvJitLinkCreate,__nvJitLinkCreate_*"),
      CompilerRow<AddJitData>("nvJitLinkAddData,__nvJitLinkAddData_*"),
      CompilerRow<AddJitFile>("nvJitLinkAddFile,__nvJitLinkAddFile_*"),
      CompilerRow<GetLinkedCubin>("nvJitLinkGetLinkedCubin,__nvJitLinkGetLinkedCubin_*"),
      CompilerRow<DestroyJitLink>("nvJitLinkDestroy,__nvJitLinkDestroy_*"),
  };
}

}  // namespace cudacheck
