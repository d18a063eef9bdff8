#include "device/gpu/driver.h"

#include <dlfcn.h>

#include <thread>

#include <iterator>

#include "absl/strings/str_cat.h"
#include "options/stand_in_driver.h"

namespace cudacheck::gpu {

Driver::Symbol Driver::Optional(const char* name) const { return {dlsym(library_, name)}; }

Driver::Symbol Driver::Required(const char* name) {
  const Symbol symbol = Optional(name);
  if (symbol.address == nullptr) missing_ = name;
  return symbol;
}

absl::StatusOr<Driver> Driver::Open() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr || dlsym(library, CUDACHECK_STAND_IN_SYMBOL) != nullptr) {
    dlerror();  // the program must not find our error
    return absl::NotFoundError("NVIDIA's driver (libcuda.so.1) is not installed");
  }
  Driver driver(library);
  dlerror();
  if (!driver.missing_.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the driver is older than CUDA 11.8: it has no ", driver.missing_));
  }
  if (absl::Status status = driver.Check(driver.init(0), "starting the driver"); !status.ok()) {
    return status;
  }
  int count = 0;
  driver.device_count(&count);
  if (count == 0) return absl::NotFoundError("the driver sees no GPU");
  return driver;
}

absl::Status Driver::Check(CUresult result, const char* doing) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  error_name(result, &name);
  return absl::UnavailableError(absl::StrCat(doing, " gave ", name != nullptr ? name : "an error"));
}

uint64_t CurrentContextId(const Driver& driver) {
  unsigned long long id = 0;
  if (driver.context_id != nullptr)
    return driver.context_id(nullptr, &id) == CUDA_SUCCESS ? id + 1 : 0;
  CUcontext context = nullptr;
  driver.current_context(&context);
  return reinterpret_cast<uint64_t>(context);
}

bool AwaitContext(const Driver& driver, uint64_t id, CUcontext context) {
  if (id == CurrentContextId(driver)) return driver.synchronize() == CUDA_SUCCESS;
  const ContextScope scope(driver, context);
  return id == CurrentContextId(driver) && driver.synchronize() == CUDA_SUCCESS;
}

bool SucceedsWithin(std::chrono::nanoseconds time, absl::FunctionRef<CUresult()> query) {
  const auto deadline = std::chrono::steady_clock::now() + time;
  CUresult result = query();
  for (; result == CUDA_ERROR_NOT_READY && std::chrono::steady_clock::now() < deadline;
       result = query()) {
    std::this_thread::yield();
  }
  return result == CUDA_SUCCESS;
}

// A query of the stream would not take in what the legacy stream puts before the launch.
bool DrainsWithin(const Driver& driver, CUstream stream, std::chrono::nanoseconds time) {
  CUevent event = nullptr;
  if (driver.create_event(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return false;
  const bool drained = driver.record_event(event, stream) == CUDA_SUCCESS &&
                       SucceedsWithin(time, [&] { return driver.query_event(event); });
  driver.destroy_event(event);
  return drained;
}

bool IsCapturing(const Driver& driver, CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver.is_capturing(stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUdevice CurrentDevice(const Driver& driver) {
  CUdevice device = 0;
  driver.context_device(&device);
  return device;
}

int DeviceAttribute(const Driver& driver, CUdevice_attribute attribute) {
  int value = 0;
  driver.device_attribute(&value, attribute, CurrentDevice(driver));
  return value;
}

uint32_t CurrentArchitecture(const Driver& driver) {
  return DeviceAttribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
         DeviceAttribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

int FunctionAttribute(const Driver& driver, CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  driver.function_attribute(&value, attribute, function);
  return value;
}

int CountDevices(const Driver& driver) {
  int count = 0;
  driver.device_count(&count);
  return count;
}

std::optional<int> DeviceOf(const Driver& driver, Address address) {
  int device = -1;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
  void* value = &device;
  const bool is_known = driver.pointer_attributes(1, &attribute, &value, address) == CUDA_SUCCESS;
  return is_known && device >= 0 ? std::optional(device) : std::nullopt;
}

absl::StatusOr<Range> VariableIn(const Driver& driver, CUmodule module, const std::string& name) {
  CUdeviceptr address = 0;
  size_t size = 0;
  if (driver.module_variable(&address, &size, module, name.c_str()) != CUDA_SUCCESS)
    return absl::NotFoundError("the driver does not show its variable " + name);
  return Range{address, size};
}

std::optional<MemoryKind> AskAbout(const Driver& driver, Address address) {
  unsigned type = 0, managed = 0;
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void* values[] = {&type, &managed};
  if (driver.pointer_attributes(std::size(attributes), attributes, values, address) !=
          CUDA_SUCCESS ||
      type == 0) {
    return std::nullopt;
  }
  if (managed != 0) return MemoryKind::kManaged;
  return type == CU_MEMORYTYPE_HOST ? MemoryKind::kPinned : MemoryKind::kDevice;
}

}  // namespace cudacheck::gpu
