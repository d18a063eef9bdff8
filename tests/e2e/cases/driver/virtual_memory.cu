// A buffer grows in place, and its memory keeps its contents at another address.
// libraries: cuda
#include "parts/driver.h"

int main() {
  UsePrimaryContext();
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page = 0;
  DRIVER(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CUdeviceptr buffer = 0, other = 0;
  CUmemGenericAllocationHandle parts[2];
  const size_t reserved = size_t(32) << 30;
  DRIVER(cuMemAddressReserve(&buffer, reserved, 0, 0, 0));
  for (int i = 0; i < 2; i++) {
    DRIVER(cuMemCreate(&parts[i], page, &properties, 0));
    DRIVER(cuMemMap(buffer + i * page, page, 0, parts[i], 0));
    DRIVER(cuMemSetAccess(buffer + i * page, page, &access, 1));
  }
  DRIVER(cuMemRelease(parts[0]));
  DRIVER(LaunchRamp(LoadKernel(kRampPtx, "ramp"), buffer + page - 4 * sizeof(int), 8, 0));
  DRIVER(cuCtxSynchronize());
  DRIVER(cuMemUnmap(buffer, 2 * page));
  DRIVER(cuMemAddressReserve(&other, page, 0, 0, 0));
  DRIVER(cuMemMap(other, page, 0, parts[1], 0));
  DRIVER(cuMemSetAccess(other, page, &access, 1));
  MUST(IntAt(other, 3) == 7);
  DRIVER(cuMemUnmap(other, page));
  DRIVER(cuMemRelease(parts[1]));
  DRIVER(cuMemAddressFree(other, page));
  DRIVER(cuMemAddressFree(buffer, reserved));
  puts("ok");
}
