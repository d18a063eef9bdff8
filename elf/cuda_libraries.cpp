#include "elf/cuda_libraries.h"

#include <algorithm>

#include "base/text.h"
#include "elf/in_memory.h"

namespace cudacheck {
namespace {

// A star stands only where a product has an open-ended set of plug-ins.
constexpr std::pair<LibraryKind, std::string_view> kLibraries[] = {
    {LibraryKind::kRuntime, "libcudart"},
    {LibraryKind::kDriver, "libcuda"},
    {LibraryKind::kCompiler, "libnvrtc, libnvrtc.alt, libnvJitLink"},
    {LibraryKind::kMath,
     "libcublas, libcublasLt, libcublasmp, libcufft, libcufftw, libcufftMp, libcurand, libcusolver,"
     "libcusolverMg, libcusolverMp, libcusparse, libcusparseLt, libcutensor, libcutensorMg,"
     "libcutensorMp, libcutensornet, libcudnn, libcudnn_adv, libcudnn_cnn, libcudnn_ops,"
     "libcudnn_graph, libcudnn_heuristic, libcudnn_engines_*, libcudnn_adv_infer,"
     "libcudnn_adv_train, libcudnn_cnn_infer, libcudnn_cnn_train, libcudnn_ops_infer,"
     "libcudnn_ops_train"},
    {LibraryKind::kNvidia,
     "libnppc, libnppial, libnppicc, libnppidei, libnppif, libnppig, libnppim, libnppist, "
     "libnppisu,"
     "libnppitc, libnpps, libnvjpeg, libnvjpeg2k, libnccl, libnccl-net*, libcufile, libcufile_rdma,"
     "libcupti, libnvshmem, libnvshmem_host, libnvinfer, libnvinfer_plugin, libnvinfer_vc_plugin,"
     "libnvinfer_lean, libnvinfer_dispatch, libnvinfer_builder_resource*"},
    {LibraryKind::kFramework,
     "libmpi, libmpi_mpifh, libmpich, libmpichcxx, libmpichfort, libopen-pal, mca_*_*, libuct,"
     "libuct_*, libucm, libucm_*, libtorch, libtorch_cpu, libtorch_cuda, libtorch_cuda_cu,"
     "libtorch_cuda_cpp, libtorch_cuda_linalg, libtorch_nvshmem, libtorch_python, libtorchaudio,"
     "libtorchtrt, libtorchvision, libc10, libc10_cuda, libtensorflow, libtensorflow_cc,"
     "libtensorflow_framework, libonnxruntime, libonnxruntime_providers_*"},
};

// Wheels put a dash or a dot, and eight hexadecimal digits, behind a library's name.
std::string_view WithoutWheelHash(std::string_view name) {
  constexpr size_t kHashLength = 8;
  const size_t separator = name.find_last_not_of("0123456789abcdef");
  const bool has_hash = separator != name.npos && name.size() - separator - 1 == kHashLength &&
                        (name[separator] == '-' || name[separator] == '.');
  return has_hash ? WithoutWheelHash(name.substr(0, separator)) : name;
}

bool BelongsToRuntime(const ElfSymbol& function) {
  return function.name.starts_with("cuda") || function.name.starts_with("__cuda") ||
         function.name.starts_with("libcudart_static");
}

// The runtime is one object file, so its functions lie together, with private ones at both ends.
// That tells them from a user's own function with a name such as cudaScan.
std::vector<ElfSymbol> StaticRuntimeIn(const std::vector<ElfSymbol>& functions) {
  const auto anchor = std::ranges::find(functions, kRuntimeAnchor, &ElfSymbol::name);
  if (anchor == functions.end()) return {};
  auto first =
      std::find_if_not(std::make_reverse_iterator(anchor), functions.rend(), BelongsToRuntime)
          .base();
  auto last = std::find_if_not(anchor, functions.end(), BelongsToRuntime);
  while (first != anchor && first->name.starts_with("cuda")) ++first;
  while (last - 1 != anchor && last[-1].name.starts_with("cuda")) --last;
  return {first, last};
}

}  // namespace

LibraryKind KindOfLibrary(std::string_view soname) {
  const std::string_view name = WithoutWheelHash(soname.substr(0, soname.rfind(".so")));
  for (const auto& [kind, names] : kLibraries) {
    if (MatchesAny(names, name)) return kind;
  }
  return LibraryKind::kUnknown;
}

RuntimeLinkage FindRuntime(const ElfFile& file) {
  using enum RuntimeLinkage::Kind;
  constexpr auto kFull = ElfFile::SymbolTable::kFull;
  if (file.Mentions(kFull, kRuntimeAnchor)) {
    auto functions = StaticRuntimeIn(file.Symbols(kFull, ElfFile::SymbolKind::kFunction));
    // strip -x leaves just the functions that the program does not call.
    const bool is_whole =
        file.Section(kDeviceCodeSection).empty() ||
        std::ranges::count(functions, "__cudaRegisterFatBinary", &ElfSymbol::name) != 0;
    if (!functions.empty() && is_whole) return {kStatic, std::move(functions)};
  }
  const auto is_runtime = [](auto name) { return KindOfLibrary(name) == LibraryKind::kRuntime; };
  if (std::ranges::any_of(file.NeededLibraries(), is_runtime) ||
      file.Mentions(ElfFile::SymbolTable::kDynamic, "__cudaRegisterFatBinary")) {
    return {kShared};
  }
  // Device code is registered through a runtime, so there must be one inside.
  return {file.Section(kDeviceCodeSection).empty() ? kNone : kStaticButStripped};
}

}  // namespace cudacheck
