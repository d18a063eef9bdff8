// The one registry of the program's modules, kernels and variables.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "operations/kernel_info.h"
#include "operations/library.h"

namespace cudacheck {

struct RegisteredKernel {
  const void* stub = nullptr;  // the host function that stands for the kernel
  const char* name = nullptr;
};

struct RegisteredVariable {
  // The host's symbol for the variable. For a managed one it is the host's pointer to the variable,
  // which __cudaInitModule fills in.
  void* stand_in = nullptr;
  const char* name = nullptr;
  uint64_t size = 0;
  MemoryKind kind = MemoryKind::kGlobalVariable;  // or kConstantVariable, or kManaged
};

// What a program has given to cuModuleLoad, cuLibraryLoadData or their kin.
struct LoadedCode {
  struct Source {
    std::string path, text;
  };

  std::vector<std::string> images;  // see ptx/images.h
  std::vector<Source> sources;      // that a Python program may have made it of
  void* handle = nullptr;           // the CUmodule or CUlibrary
  bool is_library = false;
  uint64_t context = 0;  // of a module, as the GPU device numbers them
};

// What a program's start-up code told its runtime about one fatbinary, or else a module that the
// program has loaded itself. It does not change once it is published, but the names, the wrapper
// and the images go when the module is unloaded.
struct Registration {
  const Library* runtime = nullptr;  // null if the program has loaded it
  const void* wrapper = nullptr;     // the __fatBinC_Wrapper_t
  std::string binary;                // the executable or library that holds the fatbinary
  std::vector<RegisteredKernel> kernels;
  std::vector<RegisteredVariable> variables;
  LoadedCode code;  // if the program has loaded it
  std::atomic<bool> loaded = false;
};

// A kernel that the program has used.
struct KnownKernel {
  const Registration* module = nullptr;
  const void* stub = nullptr;  // in a module that the program has loaded, this struct's own address
  // It has only its name until the device has filled it in, which then sets `described`.
  KernelInfo info;
  std::atomic<bool> described = false;
};

// Thread-safe. Its lock is a leaf. Registrations and kernels live as long as the process, so that
// devices can key their own state by them.
class ModuleRegistry {
 public:
  struct Variable {
    const Registration* module = nullptr;
    const RegisteredVariable* registered = nullptr;
  };

  // By the handle that the runtime gave for the fatbinary; made if it is new. Only the thread that
  // registers a module may change it, and only before it is published.
  Registration& Module(void** handle);
  void Publish(Registration& module);
  // Null if the handle is not known.
  Registration* Remove(const void* handle);

  // For a module that the program has loaded. It displaces any other with that handle.
  void AddLoaded(LoadedCode code, std::string binary);
  // The driver has given out another handle for the module.
  void AddModuleHandle(const void* handle, const void* known);
  // Null unless the program has loaded it, and not unloaded it.
  const Registration* FindLoaded(const void* handle);
  // Whether the module has such a kernel is for the caller to know.
  KnownKernel& KernelIn(const Registration& loaded, std::string_view name);

  // `handle` is a cudaKernel_t or a CUfunction for `stub`, which may be such a handle itself.
  void AddKernelHandle(const void* handle, const void* stub);
  // By stub or handle; null for any other pointer.
  KnownKernel* FindKernel(const void* function);
  // Both members are null for a pointer that is no stand-in.
  Variable FindVariable(const void* stand_in);

  // Hold it across a fork, so that the child does not inherit it locked.
  Mutex& mutex() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }

 private:
  struct Stub {
    const Registration* module = nullptr;
    const char* name = nullptr;
    KnownKernel* kernel = nullptr;  // null until it is used
  };

  void Index() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::deque<Registration> registrations_ ABSL_GUARDED_BY(mutex_);
  std::deque<KnownKernel> kernels_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<const void*, Registration*> by_handle_ ABSL_GUARDED_BY(mutex_);
  // Frameworks register tens of thousands of kernels and may launch none, so the first look-up
  // after a change builds the index.
  std::vector<const Registration*> published_ ABSL_GUARDED_BY(mutex_);
  size_t indexed_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<const void*, Stub> stubs_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<const void*, Variable> stand_ins_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<const void*, const void*> kernel_handles_ ABSL_GUARDED_BY(mutex_);
  // The kernels of modules that the program has loaded: by their stubs and handles, and by name.
  absl::flat_hash_map<const void*, KnownKernel*> loaded_kernels_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::pair<const Registration*, std::string>, KnownKernel*> loaded_names_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck
