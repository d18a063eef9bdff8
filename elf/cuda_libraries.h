// Recognises CUDA in a module: NVIDIA's libraries by their sonames, and the runtime by its symbols.
#pragma once

#include "elf/elf_file.h"

namespace cudacheck {

enum class LibraryKind : uint8_t {
  kUnknown,    // the user's, or one that has nothing to do with CUDA
  kRuntime,    // libcudart
  kDriver,     // libcuda
  kCompiler,   // libnvrtc
  kMath,       // cuBLAS and its like, whose entry points are patched
  kNvidia,     // NVIDIA's other libraries that work on the GPU
  kFramework,  // PyTorch, MPI and others that manage CUDA memory themselves
};

// Goes by the whole name, so libcublas_wrapper.so is unknown. Versions do not matter, and neither
// does the hash in a Python wheel's copy, as in libcublas-3d8f1c2a.so.12.
LibraryKind KindOfLibrary(std::string_view soname);

// How a program or library comes by the CUDA runtime.
struct RuntimeLinkage {
  enum class Kind : uint8_t { kNone, kShared, kStatic, kStaticButStripped };
  Kind kind = Kind::kNone;
  std::vector<ElfSymbol> functions;  // of a static runtime, by address
};
RuntimeLinkage FindRuntime(const ElfFile& file);

}  // namespace cudacheck
