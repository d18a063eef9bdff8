#include "device/gpu/jit.h"

#include <cstring>
#include <iterator>

#include "absl/strings/str_cat.h"

namespace cudacheck::gpu {

absl::StatusOr<CUmodule> Compile(const Driver& driver, const std::string& ptx,
                                 std::span<const std::byte> library) {
  char log[512] = {};
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};
  CUmodule module = nullptr;
  CUresult result = CUDA_SUCCESS;
  if (library.empty()) {
    result = driver.load_module(&module, ptx.c_str(), std::size(options), options, values);
  } else if (CUlinkState link = nullptr;
             (result = driver.create_link(std::size(options), options, values, &link)) ==
             CUDA_SUCCESS) {
    const auto add = [&](CUjitInputType type, const void* data, size_t size) {
      return driver.add_to_link(link, type, const_cast<void*>(data), size, "", 0, nullptr, nullptr);
    };
    void* cubin = nullptr;
    size_t size = 0;
    result = add(CU_JIT_INPUT_PTX, ptx.c_str(), ptx.size() + 1);
    if (result == CUDA_SUCCESS)
      result = add(CU_JIT_INPUT_FATBINARY, library.data(), library.size());
    if (result == CUDA_SUCCESS) result = driver.complete_link(link, &cubin, &size);
    if (result == CUDA_SUCCESS) result = driver.load_module(&module, cubin, 0, nullptr, nullptr);
    driver.destroy_link(link);
  }
  if (result == CUDA_SUCCESS) return module;
  log[std::strcspn(log, "\n")] = '\0';
  return absl::InternalError(
      absl::StrCat(driver.Check(result, "compiling it").message(), ": ", log));
}

}  // namespace cudacheck::gpu
