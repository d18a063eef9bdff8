#include "preload/front/driver_loading.h"

#include <cerrno>
#include <cstring>

#include "options/stand_in_driver.h"
#include "preload/front/own_files.h"

namespace cudacheck::front {

const char* PrepareToOpen(const char* path, int flags, decltype(&dlopen) open) {
  static constexpr char kDriver[] = "libcuda.so.1";
  const bool is_driver =
      path != nullptr && (std::strcmp(path, kDriver) == 0 || std::strcmp(path, "libcuda.so") == 0);
  if (!is_driver || (flags & RTLD_NOLOAD) != 0) return path;
  const int programs_errno = errno;
  // Once the stand-in is loaded, the loader knows it by the driver's name. Where only the other
  // name is missing, the call fails as it would unchecked.
  void* driver = open(kDriver, flags);
  if (driver == nullptr)
    driver = open(PathBesideFront("cudacheck/driver/libcuda.so.1").data(), flags);
  const bool is_stand_in = driver != nullptr && dlsym(driver, CUDACHECK_STAND_IN_SYMBOL) != nullptr;
  errno = programs_errno;
  return is_stand_in ? kDriver : path;
}

}  // namespace cudacheck::front
