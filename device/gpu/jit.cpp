#include "device/gpu/jit.h"

#include <cstring>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/assertion.h"
#include "base/function_names.h"
#include "base/own_threads.h"

namespace cudacheck::gpu {
namespace {

using Cubin = std::vector<std::byte>;

// The options that have the driver write down why it failed.
struct ErrorLog {
  static constexpr unsigned kOptions = 2;

  absl::Status StatusOf(const Driver& driver, CUresult result) const {
    return absl::InternalError(absl::StrCat(driver.Check(result, "compiling it").message(), ": ",
                                            std::string(text, std::strcspn(text, "\n"))));
  }

  char text[512] = {};
  CUjit_option options[kOptions] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[kOptions] = {text, reinterpret_cast<void*>(sizeof text - 1)};
};

absl::StatusOr<CUmodule> LoadImage(const Driver& driver, const void* ptx_or_cubin) {
  ErrorLog log;
  CUmodule module = nullptr;
  const CUresult result =
      driver.load_module(&module, ptx_or_cubin, ErrorLog::kOptions, log.options, log.values);
  if (result != CUDA_SUCCESS) return log.StatusOf(driver, result);
  return module;
}

absl::StatusOr<CUmodule> LoadCubin(const Driver& driver, const absl::StatusOr<Cubin>& cubin) {
  return cubin.ok() ? LoadImage(driver, cubin->data()) : cubin.status();
}

absl::StatusOr<Cubin> LinkToCubin(const Driver& driver, const std::string& ptx,
                                  std::span<const std::byte> library) {
  ErrorLog log;
  CUlinkState link = nullptr;
  CUresult result = driver.create_link(ErrorLog::kOptions, log.options, log.values, &link);
  if (result != CUDA_SUCCESS) return log.StatusOf(driver, result);
  const auto add = [&](CUjitInputType type, const void* data, size_t size) {
    return driver.add_to_link(link, type, const_cast<void*>(data), size, "", 0, nullptr, nullptr);
  };
  void* image = nullptr;
  size_t size = 0;
  result = add(CU_JIT_INPUT_PTX, ptx.c_str(), ptx.size() + 1);
  if (result == CUDA_SUCCESS && !library.empty())
    result = add(CU_JIT_INPUT_FATBINARY, library.data(), library.size());
  if (result == CUDA_SUCCESS) result = driver.complete_link(link, &image, &size);
  Cubin cubin;
  if (result == CUDA_SUCCESS)
    cubin.assign(static_cast<std::byte*>(image), static_cast<std::byte*>(image) + size);
  driver.destroy_link(link);
  if (result != CUDA_SUCCESS) return log.StatusOf(driver, result);
  return cubin;
}

}  // namespace

absl::StatusOr<CUmodule> Compiler::Load(const std::string& ptx, std::span<const std::byte> library,
                                        std::string_view kernel,
                                        std::unique_ptr<BackgroundCompile> ahead) {
  // Many short waits are told once, when they have added up to a long one.
  const bool is_told = waited_ >= WaitNotice::kPatience;
  const WaitNotice notice(
      sink_,
      absl::StrCat("compiling the checks into your kernels, now into ", KernelName(kernel),
                   "; the driver keeps the result for the next run"),
      is_told ? WaitNotice::kPatience : WaitNotice::kPatience - waited_);
  const auto start = std::chrono::steady_clock::now();
  if (ahead != nullptr) ahead->Join();
  absl::StatusOr<CUmodule> module = ahead != nullptr && ahead->HasCompiled(ptx) ? ahead->Load()
                                    : library.empty()
                                        ? LoadImage(driver_, ptx.c_str())
                                        : LoadCubin(driver_, LinkToCubin(driver_, ptx, library));
  waited_ += std::chrono::steady_clock::now() - start;
  return module;
}

void Compiler::Await(std::unique_ptr<BackgroundCompile> compile) {
  const WaitNotice notice(sink_, "waiting for the driver to finish compiling a kernel's checks");
  compile.reset();
}

BackgroundCompile::BackgroundCompile(const Driver& driver,
                                     std::function<InstrumentedModule()> instrument)
    : driver_(driver) {
  CUcontext context = nullptr;
  driver.current_context(&context);
  thread_ = TryStartThread("cudacheck-jit", StackSize::kUsual,
                           [this, context, instrument = std::move(instrument)] {
                             const ContextScope scope(driver_, context);
                             const RelaxedCapture relaxed(driver_);
                             code_ = instrument();
                             if (!code_.ptx.empty()) cubin_ = LinkToCubin(driver_, code_.ptx, {});
                             done_ = true;
                           });
  if (!thread_) done_ = true;  // with the error that a StatusOr starts as
}

void BackgroundCompile::Join() {
  if (const std::optional<pthread_t> thread = std::exchange(thread_, std::nullopt))
    pthread_join(*thread, nullptr);
}

bool BackgroundCompile::HasCompiled(std::string_view ptx) const {
  CHECK(IsDone());
  return cubin_.ok() && ptx == code_.ptx;
}

InstrumentedModule BackgroundCompile::TakeCode() {
  CHECK(IsDone());
  code_.ptx = {};
  return std::move(code_);
}

absl::StatusOr<CUmodule> BackgroundCompile::Load() const {
  CHECK(IsDone());
  return LoadCubin(driver_, cubin_);
}

}  // namespace cudacheck::gpu
