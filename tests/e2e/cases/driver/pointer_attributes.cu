// What the driver tells of device, managed, pinned and pageable memory.
// libraries: cuda
#include "parts/driver.h"

// Attributes differ in size.
unsigned long long Attribute(CUpointer_attribute attribute, CUdeviceptr pointer) {
  unsigned long long value = 0;
  DRIVER(cuPointerGetAttribute(&value, attribute, pointer));
  return value;
}

int main() {
  CUcontext context = UsePrimaryContext();
  CUdeviceptr device = 0, managed = 0, pinned = 0, base = 0;
  size_t pitch = 0, size = 0;
  DRIVER(cuMemAllocPitch(&device, &pitch, 40, 3, 4));
  DRIVER(cuMemAllocManaged(&managed, 100, CU_MEM_ATTACH_GLOBAL));
  DRIVER(cuMemAllocHost((void**)&pinned, 100));
  MUST(Attribute(CU_POINTER_ATTRIBUTE_CONTEXT, device) == (unsigned long long)context);
  MUST(Attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device + 1) == CU_MEMORYTYPE_DEVICE);
  MUST(Attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, managed) == CU_MEMORYTYPE_DEVICE);
  MUST(Attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pinned) == CU_MEMORYTYPE_HOST);
  MUST(Attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, pinned + 4) == pinned + 4);
  MUST(Attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, managed) == 1);
  MUST(Attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, device) == 0);
  DRIVER(cuMemGetAddressRange(&base, &size, managed + 50));
  MUST(base == managed && size == 100);
  unsigned type = 7;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  void* result = &type;
  GIVES(CUDA_ERROR_INVALID_VALUE, cuPointerGetAttribute(&type, attribute, (CUdeviceptr)&size));
  DRIVER(cuPointerGetAttributes(1, &attribute, &result, (CUdeviceptr)&size));
  MUST(type == 0);
  DRIVER(cuMemsetD2D32(device, pitch, 8, 10, 3));
  MUST(IntAt(device + 2 * pitch, 9) == 8);
  DRIVER(cuMemFree(device));
  DRIVER(cuMemFree(managed));
  DRIVER(cuMemFreeHost((void*)pinned));
  puts("ok");
}
