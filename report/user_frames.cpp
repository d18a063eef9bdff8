#include "report/user_frames.h"

#include <algorithm>
#include <filesystem>

#include "base/function_names.h"
#include "base/text.h"

namespace cudacheck::report {
namespace {

constexpr std::string_view kForeignModules =
    "libc.so*, libc-2.*, libpthread*, ld-linux*, libstdc++*, libgcc_s*, libgomp*, libasan*,"
    "libcudart*, libcuda.so*, libcudacheck.so*, libcudacheck_core.so, linux-vdso*,"
    "libboost_python*, libgtest*, libgmock*";

// These name the toolkit's own files and folders. A broader pattern would match a user's
// cuda/include/ or include/cuda_utils.h.
constexpr std::string_view kForeignFiles =
    "/usr/include/*, /usr/lib/*/include/*, */include/c++/*, */targets/*-linux/include/*,"
    "/usr/local/cuda*/include/*, */site-packages/nvidia/*, */include/cccl/*, */include/thrust/*,"
    "*/include/cub/*, */include/cuda/std/*, */include/cuda/__*, */include/crt/*,"
    "*/include/cooperative_groups*, */include/cuda_runtime.h, */include/cuda_fp*.hpp,"
    "*/include/cuda_bf16.hpp, */include/device_atomic_functions.hpp, */include/sm_*.hpp,"
    "*.cudafe1.stub.c,"
    // Python's own files, installed packages, and the headers that extensions are built with.
    "<frozen *, */lib*/python3*/*.py, *-packages/*.py, */bin/pytest, */include/pybind11/*,"
    "*-packages/torch/include/*, *-packages/cupy/*,"
    // GoogleTest's own, but not a project's tests in a folder of that name.
    "*/googletest/src/gtest*.cc, */googlemock/src/gmock*.cc, */include/gtest/*, */include/gmock/*";

// The wrappers of cuda_runtime.h are listed one by one, because users also call their own functions
// cudaSomething.
constexpr std::string_view kStubFunctions =
    "*__device_stub_*, __cuda*, __nv_*, __sti____cudaRegisterAll*, libcudart_static_*, _start,"
    "__libc_*, _GLOBAL__sub_I_*, cudaMalloc, cudaMallocHost, cudaMallocManaged, cudaMallocPitch,"
    "cudaMallocAsync, cudaMallocFromPoolAsync, cudaHostAlloc, cudaHostGetDevicePointer,"
    "cudaLaunchKernel*, cudaLaunchCooperativeKernel, cudaMemcpyToSymbol*, cudaMemcpyFromSymbol*,"
    "cudaGetSymbolAddress, cudaGetSymbolSize, cudaFuncSetAttribute, cudaFuncGetAttributes,"
    "cudaEventCreate, cudaStreamAttachMemAsync, cudaCGSynchronize";

constexpr std::string_view kLibraryFunctions =
    "std::*, __gnu_cxx::*, thrust::*, cub::*, cuda::*, cooperative_groups::*, pybind11::*,"
    "testing::Test::Run, testing::TestInfo::*, testing::TestSuite::*, testing::UnitTest::*, "
    "testing::internal::*";

bool IsForeign(const FrameRecord& frame) {
  if (MatchesAny(kForeignModules, frame.module) || frame.module == kFrameworksModule) return true;
  const std::string name = BareName(frame.function);
  if (MatchesAny(kStubFunctions, name)) return true;
  if (frame.file.empty()) return MatchesAny(kLibraryFunctions, name);
  return IsForeignFile(frame.file);
}

// The kernel that a function called __device_stub__Z6kernelPi launches.
std::string KernelOfStub(const std::string& function) {
  constexpr std::string_view kPrefix = "__device_stub_";
  const std::string name = BareName(function);
  return name.starts_with(kPrefix) ? Demangle(name.substr(kPrefix.size())) : "";
}

// Whether `function` is the host wrapper that nvcc makes for the kernel. A function of the user's
// may have the kernel's name too, but not its parameters.
bool IsWrapperOf(std::string_view kernel, const std::string& function) {
  if (kernel.empty()) return false;
  const bool has_parameters = function.find('(') != std::string::npos;
  return has_parameters ? function == kernel : BareName(function) == BareName(kernel);
}

}  // namespace

std::vector<FrameRecord> UserFrames(std::vector<FrameRecord> frames, std::string_view kernel) {
  std::string launched(kernel);
  std::vector<FrameRecord> kept;
  for (FrameRecord& frame : frames) {
    frame.file = std::filesystem::path(frame.file).lexically_normal();
    if (std::string stub_of = KernelOfStub(frame.function); !stub_of.empty()) launched = stub_of;
    frame.foreign = IsForeign(frame) || (kept.empty() && IsWrapperOf(launched, frame.function));
    if (frame.foreign) continue;
    kept.push_back(frame);
    if (frame.function == "main") break;
  }
  // A stripped program has no `main` to stop at. A last, nameless frame behind libc's is _start.
  const bool ends_in_start_up = frames.size() >= 2 && kept.size() >= 2 &&
                                kept.back().function.empty() && !frames.back().foreign &&
                                frames[frames.size() - 2].foreign;
  if (ends_in_start_up) kept.pop_back();
  return kept.empty() ? frames : kept;
}

bool IsForeignModule(std::string_view name) { return MatchesAny(kForeignModules, name); }

bool IsForeignFile(const std::string& path) {
  return MatchesAny(kForeignFiles, std::filesystem::path(path).lexically_normal().string());
}

std::vector<FrameRecord>::const_iterator FirstOfUser(const std::vector<FrameRecord>& frames) {
  const auto with_line = std::ranges::find_if(
      frames, [](const FrameRecord& frame) { return frame.line != 0 && !IsForeign(frame); });
  return with_line != frames.end() ? with_line : std::ranges::find_if_not(frames, IsForeign);
}

std::string DropLibraryFrames(std::vector<FrameRecord>& frames) {
  const auto user = FirstOfUser(frames);
  if (user == frames.end() || user == frames.begin() || user->line == 0) return "";
  const auto is_beside_user = [&](const FrameRecord& frame) {
    return frame.module == user->module;
  };
  if (std::any_of(frames.cbegin(), user, is_beside_user)) return "";
  std::string library = std::prev(user)->module;
  frames.erase(frames.begin(), user);
  return library;
}

bool IsLibraryPool(const std::vector<FrameRecord>& frames) {
  return std::ranges::any_of(frames, [](const FrameRecord& frame) {
    return MatchesAny("cub::*CachingDeviceAllocator::DeviceAllocate", BareName(frame.function));
  });
}

}  // namespace cudacheck::report
